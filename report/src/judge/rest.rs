//! What to call a site that does not grow.

use super::site::Site;
use super::survivors::has_turned_over;
use super::thresholds::{FEWEST_REPEATS, TURNOVERS};
use crate::model::Reason;

impl Site<'_> {
    pub(super) fn has_come_back(&self) -> bool {
        let counters = self.evidence.counters;
        let fall = counters.peak.saturating_sub(counters.kept());
        counters.new_peaks >= 3
            && fall > 0
            && fall.saturating_mul(2) >= counters.peak.saturating_sub(counters.first_level)
    }

    pub(super) fn at_rest(&self) -> Reason {
        let counters = self.evidence.counters;
        let keeps_emptying = u64::from(counters.streak) * TURNOVERS <= counters.calls;
        let is_dense = 2 * u64::from(counters.new_peaks)
            > counters.peak_call.saturating_sub(counters.first_call).saturating_add(1);
        if f64::from(counters.new_peaks) < FEWEST_REPEATS && !(counters.new_peaks >= 3 && is_dense)
        {
            if self.has_come_back() { Reason::CameBack } else { Reason::Once }
        } else if has_turned_over(&self.cohorts, self.evidence)
            && !(keeps_emptying && self.has_come_back())
        {
            Reason::Stopped
        } else if self.has_come_back() {
            Reason::CameBack
        } else if 2.0 * self.survivors.repeated().steps() < self.survivors.steps() {
            Reason::FirstTimes
        } else {
            Reason::Stopped
        }
    }
}
