//! Words warnings anew for a bundle, since their messages quote paths, values and damaged files.

use super::redactor::Redactor;
use super::variables;
use gputrack_report::{Report, Warning};

/// Codes whose messages have only gputrack's words, figures and libraries' versions.
const QUOTE_NOTHING: [&str; 6] = [
    Warning::DETAIL_LOST,
    Warning::SEARCH_CUT_SHORT,
    Warning::DRIVER_NAMES,
    Warning::OUTSIDE_GROWTH,
    Warning::UNKNOWN_PYTHON,
    crate::input::VERSIONS_DIFFER,
];

pub fn copy(report: &Report, redactor: &mut Redactor) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for warning in &report.warnings {
        let message = if QUOTE_NOTHING.contains(&&*warning.code) {
            redactor.name(&warning.message)
        } else {
            reword(warning, report, redactor)
        };
        let copy = Warning::new(&warning.code, message);
        if !warnings.contains(&copy) {
            warnings.push(copy);
        }
    }
    warnings
}

/// What the code means, and which of the bundle's libraries and variables the message names.
fn reword(warning: &Warning, report: &Report, redactor: &mut Redactor) -> String {
    let meaning = match &*warning.code {
        Warning::HOST_NOT_MEASURED => "host memory was not measured",
        Warning::INCOMPLETE => "part of the run was not recorded, or could not be read",
        Warning::CALLS_NOT_SEEN => "some GPU calls were not seen",
        Warning::MIXED_INSTALL => "libraries that belong together come from two installs",
        Warning::NO_LEDGER => "no ledger could be kept",
        Warning::BAD_OPTION => "the value of one of gputrack's variables was ignored",
        Warning::UNKNOWN_PYTORCH => "tensors are not seen inside this PyTorch's pool",
        Warning::UNKNOWN_POOL => "arrays are not seen inside a framework's pool",
        Warning::REGIONS_MERGED => "regions with different names were counted together",
        Warning::REGIONS_UNBALANCED => "the ends of regions did not match their beginnings",
        _ => "the message is left out",
    };
    let is_named = |name: &&str| !name.is_empty() && warning.message.contains(name);
    let libraries = report.libraries.iter().map(|library| library.path.as_str()).filter(is_named);
    let mut named: Vec<String> = libraries.map(|path| redactor.file(path)).collect();
    named.extend(variables::PATHS.split(' ').filter(is_named).map(str::to_owned));
    if named.is_empty() {
        meaning.to_owned()
    } else {
        format!("{meaning}: see {}", named.join(", "))
    }
}
