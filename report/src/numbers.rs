//! Amounts as people read them.

use thousands::Separable;

/// `1,200`.
pub fn grouped(number: u64) -> String {
    number.separate_with_commas()
}

/// A rate, with as many decimals as its size deserves: `1,200`, `2.5`, `0.004`.
pub fn decimal(number: f64) -> String {
    if !(number > 0.0 && number < 100.0) {
        return grouped(number.round() as u64);
    }
    let places = (1.0 - number.log10().floor()).clamp(1.0, 9.0) as usize;
    format!("{number:.places$}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// Exact while that is short, as in `68,056 B`; then `21.5 MiB`.
pub fn size(bytes: u64) -> String {
    if bytes < 100_000 {
        return format!("{} B", grouped(bytes));
    }
    let units = ["KiB", "MiB", "GiB", "TiB"];
    // What would round to 1024.0 has the next unit.
    let power = (bytes.saturating_add(bytes / 20_000).ilog(1024) as usize).min(units.len());
    format!("{:.1} {}", bytes as f64 / 1024f64.powi(power as i32), units[power - 1])
}

/// As `size`, with the decimals of a rate: `2.5 B`, `1,200 B`, `2.8 MiB`.
pub fn fractional_size(bytes: f64) -> String {
    if bytes < 100.0 { format!("{} B", decimal(bytes)) } else { size(bytes.round() as u64) }
}

/// `0.4 s`, `26 s`, `14 min`, `3.5 h`, `12 days`.
pub fn duration(seconds: f64) -> String {
    let units = [(86_400.0 * 365.0, "years"), (86_400.0, "days"), (3600.0, "h"), (60.0, "min")];
    let (length, unit) =
        units.into_iter().find(|unit| seconds >= 2.0 * unit.0).unwrap_or((1.0, "s"));
    let number = seconds / length;
    format!("{} {unit}", decimal(if number >= 10.0 { number.round() } else { number }))
}

/// `1 plan`, `2.5 plans`, `3 libraries`, from a number that is already text.
pub fn with_noun(number: &str, noun: &str) -> String {
    if number == "1" {
        format!("1 {noun}")
    } else if noun.ends_with('s') || noun.ends_with("ch") {
        format!("{number} {noun}es")
    } else if let Some(stem) = noun.strip_suffix("ry") {
        format!("{number} {stem}ries")
    } else {
        format!("{number} {noun}s")
    }
}

pub fn count(number: usize, noun: &str) -> String {
    with_noun(&grouped(number as u64), noun)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rates_keep_their_significant_digits() {
        let shown = [1200.0, 16.0, 10.0, 2.54, 0.004, 99.99, 0.0].map(decimal);
        assert_eq!(shown, ["1,200", "16", "10", "2.5", "0.004", "100", "0"]);
    }

    #[test]
    fn a_duration_has_the_unit_that_suits_it() {
        let shown = [0.0042, 26.4, 119.0, 840.0, 12_600.0, 1e6].map(duration);
        assert_eq!(shown, ["0.0042 s", "26 s", "119 s", "14 min", "3.5 h", "12 days"]);
    }

    #[test]
    fn small_sizes_are_exact() {
        assert_eq!([68_056, 102_400, 22_544_384].map(size), ["68,056 B", "100.0 KiB", "21.5 MiB"]);
        let rates = [0.25, 99_999.0, 2_916_768.0].map(fractional_size);
        assert_eq!(rates, ["0.25 B", "99,999 B", "2.8 MiB"]);
    }
}
