//! Finds the loop in a process's last calls.

/// The search is quadratic, and a report may come from anywhere.
const CALLS_SEARCHED: usize = 1024;

/// One round of the longest repetition that includes `api`, with runs of one call counted.
pub fn repeating<'a>(calls: &'a [String], api: &str) -> Option<Vec<(&'a str, usize)>> {
    let calls = &calls[calls.len().saturating_sub(CALLS_SEARCHED)..];
    let mut best: Option<(usize, &[String])> = None;
    for period in 1..=calls.len() / 2 {
        let mut matched = 0;
        for end in period..calls.len() {
            matched = if calls[end] == calls[end - period] { matched + 1 } else { 0 };
            // The record starts anywhere in a round, but the loop ends with a whole one.
            let round = &calls[end + 1 - period..=end];
            let is_longest = matched >= period && best.is_none_or(|(most, _)| matched > most);
            if is_longest && round.iter().any(|call| call == api) {
                best = Some((matched, round));
            }
        }
    }
    Some(best?.1.chunk_by(|a, b| a == b).map(|run| (&*run[0], run.len())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_round_is_found_between_set_up_and_teardown() {
        let calls = "set set free make set set free make set set free make set set free end";
        let calls: Vec<String> = calls.split(' ').map(str::to_owned).collect();
        assert_eq!(repeating(&calls, "make").unwrap(), [("make", 1), ("set", 2), ("free", 1)]);
        assert_eq!(repeating(&calls, "end"), None);
    }
}
