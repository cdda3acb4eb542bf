//! However the program ends, its ledger gives the verdicts as they stood.

use crate::harness::{FindingChecks, Lab, ReportChecks, unless_emulated};
use crate::subject::Counts;
use gputrack_report::{Ended, Report};

const GPUTRACK: &str = env!("CARGO_BIN_EXE_gputrack");
const ENDINGS: [&str; 6] =
    ["killed", "fault", "fault_in_call", "aborted", "bare_exit", "interrupted"];

#[track_caller]
fn assert_as_it_stood(report: &Report) {
    report.assert_leaks(100).host("foo_leak").assert_grows(24.0, 1.0);
    assert_eq!(report.processes[0].ended, Ended::Abnormal);
}

#[test]
fn after_a_bare_preload_the_command_reads_what_is_left() {
    let lab = Lab::with_libfoo();
    let run = lab.linked("endings.c").arg("leak:100");
    for ending in ENDINGS {
        let outcome = run.clone().arg(format!("{ending}:1")).same_as_native();
        assert!(!outcome.status.success(), "{ending}");
        let read = lab.run(GPUTRACK).args("report --format json").arg(&outcome.folder);
        assert_as_it_stood(&serde_json::from_str(&read.native().succeeded().stdout).unwrap());
    }
}

#[test]
fn no_ending_loses_the_blocks_of_the_last_calls() {
    let lab = Lab::with_libfoo();
    for ending in ["bare_exit", "killed"] {
        let run = lab.linked("endings.c").args(&format!("begin_to_keep_late:1 {ending}:1"));
        run.same_as_native().ledgers()[0].assert_counts("foo_give", 1010, 640);
    }
}

#[test]
fn run_prints_the_report_and_ends_as_the_program_did() {
    if !unless_emulated("a program that is started with exec is not emulated") {
        return;
    }
    let lab = Lab::with_libfoo();
    let run = lab.linked("endings.c");
    for ending in ENDINGS {
        let cycles = format!("leak:100 {ending}:1");
        let command = lab.watch(GPUTRACK).env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        let outcome = command.args("run ./endings").args(&cycles).native();
        assert_eq!(outcome.status, run.clone().args(&cycles).native().status);
        outcome.assert_says("GROWING");
        assert_as_it_stood(&outcome.report());
    }
}
