//! The views that only the command needs. The text of a single report is in `gputrack_report`.

pub(crate) mod check;
pub mod diff;
pub mod html;
pub mod markdown;
pub(crate) mod metrics;
pub mod pprof;
pub(crate) mod top;
pub mod vendor;

mod cycle;
mod draft;

use gputrack_report::Process;
use gputrack_report::text::printable;

/// The command as a shell would take it, after its variables.
fn command_line(process: &Process) -> String {
    let quote = |word: &str| {
        let word = printable(word);
        let is_plain = |c: char| c.is_alphanumeric() || "~=,:/._+@%-".contains(c);
        if !word.is_empty() && word.chars().all(is_plain) {
            return word.into_owned();
        }
        shlex::try_quote(&word).unwrap_or_default().into_owned()
    };
    let variables = process.environment.iter();
    let variables =
        variables.map(|(name, value)| format!("{}={} \\\n", printable(name), quote(value)));
    let words: Vec<String> = process.command.iter().map(|word| quote(word)).collect();
    variables.collect::<String>() + &words.join(" ")
}
