//! The text view.
use crate::report::Report;

/// The summary that fits a screen. `report_path` is the JSON file, where there is one.
pub fn summary(_report: &Report, _report_path: Option<&str>, _colour: bool) -> String {
    String::new()
}
