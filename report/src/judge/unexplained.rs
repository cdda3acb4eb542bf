//! A total of the whole process, such as its resident memory. It has no blocks whose ages could be
//! judged, so only its slope is left, and that gives a warning and no finding.

use super::thresholds::{FEWEST_READINGS, LEAST_SLOPE};

/// How much readings of (time, level) rose, if they did so between every two of them. One step
/// may be an object that was alive at the time, such as a device.
pub fn steady_rise(readings: &[(f64, u64)]) -> Option<u64> {
    let slope =
        |from: &(f64, u64), to: &(f64, u64)| (to.1 as f64 - from.1 as f64) / (to.0 - from.0);
    let (first, last) = (readings.first()?, readings.last()?);
    let least = (LEAST_SLOPE * slope(first, last)).max(0.0);
    let is_steady = readings.windows(2).all(|pair| slope(&pair[0], &pair[1]) > least);
    (is_steady && readings.len() >= FEWEST_READINGS).then(|| last.1.saturating_sub(first.1))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_slope_is_growth_and_one_step_is_not() {
        let rise = |levels: [u64; 4]| {
            super::steady_rise(&Vec::from_iter([50.0, 60.0, 75.0, 90.0].into_iter().zip(levels)))
        };
        assert_eq!(rise([500_000, 600_000, 750_000, 900_000]), Some(400_000));
        assert_eq!(rise([2_198_592, 2_212_240, 5_527_568, 5_529_616]), None);
    }
}
