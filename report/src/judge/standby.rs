//! Whether growth that was seen in a stretch of standby's recording is borne out by its total.
//!
//! A stretch is a short look. A cache that was full before it seems to fill, as unrecorded entries
//! make way for recorded ones, and a rise that it saw may have stopped since. So the total's lowest
//! level has the last word.

use super::thresholds::{AGREEMENT, MARGIN};
use crate::model::Reason;

/// Amounts are bytes or objects, rates are for each second, and times are seconds.
#[derive(Clone, Copy, Debug)]
pub struct Glimpse {
    /// What the site was seen to keep, and how much of the recording that took.
    pub grown: f64,
    pub took: f64,
    /// Whether it still reached new heights near the end of the last stretch that saw it.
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

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: f64 = (1 << 20) as f64;
    /// 1 MiB a second, which its total has shown for a minute since.
    const LEAK: Glimpse = Glimpse {
        grown: 12.0 * MIB,
        took: 12.0,
        has_new_peak: true,
        unrecorded: 60.0,
        freed: 0.0,
        is_sampled: true,
        rising: MIB,
        least_rise: 3.0 * MIB,
        is_same_rise: true,
    };

    #[test]
    fn a_leak_stands_while_its_total_rises_at_about_its_rate() {
        let objections =
            [4.0, 1.0, 0.3, 0.1, 0.0].map(|it| objection(Glimpse { rising: it * MIB, ..LEAK }));
        assert_eq!(
            objections,
            [None, None, None, Some(Reason::Unconfirmed), Some(Reason::Stopped)]
        );
    }

    #[test]
    fn anothers_leak_bears_out_no_cache() {
        for cache in [
            Glimpse { freed: MIB, ..LEAK },
            Glimpse { has_new_peak: false, ..LEAK },
            Glimpse { is_same_rise: false, ..LEAK },
            // Its samples are too few to show that as much is freed.
            Glimpse { grown: MIB / 10.0, ..LEAK },
        ] {
            assert_eq!(objection(cache), Some(Reason::Unconfirmed), "{cache:?}");
        }
    }

    #[test]
    fn a_small_leak_stands_if_it_is_the_totals_rise_and_is_never_called_over() {
        let small = Glimpse { grown: 12_000.0, ..LEAK };
        assert_eq!(objection(Glimpse { rising: 1000.0, ..small }), None);
        assert_eq!(objection(Glimpse { rising: 0.0, ..small }), Some(Reason::Unconfirmed));
    }
}
