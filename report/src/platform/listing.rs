//! Processes that only ask which GPUs there are, as `nvidia-smi` does.
//!
//! They inherit the shim from a script that reads their output. A report of theirs would also let
//! `check` pass a run whose real work was never seen.

use crate::model::{Api, Report, Warning};

/// A listing asks each question a few times for each GPU. A monitor goes on asking.
const FEWEST_CALLS_OF_A_MONITOR: u64 = 100;

/// Whether the process is not worth a report.
pub fn only_listed_gpus(report: &Report) -> bool {
    let is_question = |api: &Api| api.library == "nvml" && api.calls < FEWEST_CALLS_OF_A_MONITOR;
    !report.apis.is_empty()
        && report.apis.iter().all(is_question)
        && report.growing().next().is_none()
        && !report.warnings.iter().any(Warning::leaves_a_gap)
}
