//! Tells the user what went into a bundle, and what was left out.

use super::fields::Arguments;
use super::identity::{HOST, USER};
use super::paths::PRIVATE_FOLDER;
use super::secrets::MASK;
use gputrack_report::Report;
use std::collections::BTreeSet;

pub const ARGUMENTS_CAUTION: &str = "The program's arguments are included. Only secrets with a \
    telling name or form are masked, and not one like `-p hunter2`: read the command in \
    report.md, and every process's in report.json.";

/// A sentence each.
pub fn describe(bundled: &Report, arguments: Arguments) -> Vec<String> {
    let names = bundled.processes.iter().flat_map(|process| process.environment.keys());
    let names = Vec::from_iter(names.map(String::as_str).collect::<BTreeSet<_>>());
    let variables = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
    let (included, left_out) = match arguments {
        Arguments::Included => (" and arguments", ""),
        Arguments::LeftOut => ("", "the program's arguments (--with-arguments adds them), "),
    };
    vec![
        "Files: report.md (the text to paste), report.json (every figure), report.html (the curves)."
            .to_owned(),
        format!(
            "Included: the program's name{included}, the platform, libraries with their versions, API \
             call counts, findings, times, memory totals, and stacks with the program's function and file names."
        ),
        format!("Variables included: {variables}."),
        format!(
            "Left out: {left_out}all other variables, the working directory, the run's ID, the \
             folders of your source files, the names of regions, and what warnings quote."
        ),
        format!(
            "Folders that are not a system's, a vendor's or a wheel's read {PRIVATE_FOLDER}1, \
             {PRIVATE_FOLDER}2 and so on. User and host names read {USER} and {HOST}, and values \
             that may be secret read {MASK}."
        ),
    ]
}
