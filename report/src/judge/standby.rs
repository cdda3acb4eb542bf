//! Whether growth that was seen in a stretch of standby's recording is borne out by its total.
//!
//! A stretch is a short look. A cache that was full before it seems to fill, as unrecorded entries
//! make way for recorded ones, and a rise that it saw may have stopped since. So the total's lowest
//! level has the last word.

use super::thresholds::MARGIN;
use crate::model::Reason;

/// A total agrees with a site whose rate is within this factor of its own, since load comes and goes.
const AGREEMENT: f64 = MARGIN * MARGIN;

/// Amounts are bytes or objects, rates are for each second, and times are seconds.
#[derive(Clone, Copy, Debug)]
pub struct Glimpse {
    /// What the site was seen to keep, and how much of the recording that took.
    pub grown: f64,
    pub took: f64,
    /// Whether it held more than ever meanwhile.
    pub has_new_peak: bool,
    /// How long the process has stood by since the growth began.
    pub unrecorded: f64,
    /// How fast the last stretch that saw it also saw older memory freed.
    pub freed: f64,
    /// Whether some of that memory is known only by samples.
    pub is_sampled: bool,
    /// How fast the total is rising now, and the least rise that it would show.
    pub rising: f64,
    pub least_rise: f64,
    /// Whether that rise had begun by the time of the stretch.
    pub is_same_rise: bool,
}

/// None if the site is growing.
pub fn objection(seen: Glimpse) -> Option<Reason> {
    let rate = seen.grown / seen.took;
    if MARGIN * seen.freed >= rate {
        return Some(Reason::Unconfirmed);
    }
    let is_new_memory = !seen.is_sampled || seen.grown >= seen.least_rise;
    let is_in_total = seen.is_same_rise && seen.has_new_peak && AGREEMENT * seen.rising >= rate;
    let would_show = rate * seen.unrecorded >= MARGIN * seen.least_rise;
    if is_in_total && (is_new_memory || AGREEMENT * rate >= seen.rising) {
        None
    } else if would_show && AGREEMENT * AGREEMENT * seen.rising < rate {
        Some(Reason::Stopped)
    } else {
        Some(Reason::Unconfirmed)
    }
}
