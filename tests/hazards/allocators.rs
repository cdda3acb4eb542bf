//! Other allocators, and sanitizers: counts are exact, or the report says that they are missing.

use crate::harness::{Lab, Outcome, ReportChecks, available, shim, unless_emulated};
use crate::subject::{Counts, undisturbed};
use gputrack_report::{Report, Warning};
use std::env::consts::ARCH;
use std::path::PathBuf;

const OPERATORS: &str = "hazards/operators.cpp";

fn system_library(name: &str) -> PathBuf {
    format!("/usr/lib/{ARCH}-linux-gnu/{name}").into()
}

#[track_caller]
fn assert_not_measured(report: &Report, remedy: &str) {
    report.assert_warns(Warning::HOST_NOT_MEASURED, remedy);
    assert_eq!((report.calls("foo_leak"), report.kept("foo_leak")), (100, 0));
}

fn every_order(name: &str) {
    let allocator = system_library(name);
    if !available(&allocator) {
        return;
    }
    let lab = Lab::new();
    lab.library("libfoo.so", OPERATORS, "");
    let plain = lab.watch(lab.program("hazards/loading.c", "")).arg("foo:100");
    plain.preloading(&[shim(), &allocator]).succeeded().report().assert_leaks(100);
    let behind = plain.preloading(&[&allocator, shim()]).succeeded();
    assert_not_measured(&behind.report(), "first in LD_PRELOAD");

    let command = lab.watch(env!("CARGO_BIN_EXE_gputrack")).args("run ./loading foo:100");
    let command = command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    command.preloading(&[&allocator]).succeeded().report().assert_leaks(100);

    let linked = lab.program("hazards/loading.c", &format!("-Wl,--no-as-needed -l:{name} -lfoo"));
    undisturbed(&lab.watch(linked).arg("foo:100")).assert_leaks(100);
}

#[test]
fn jemalloc() {
    every_order("libjemalloc.so.2");
}

#[test]
fn tcmalloc() {
    every_order("libtcmalloc_minimal.so.4");
}

#[test]
fn mimalloc() {
    every_order("libmimalloc.so.2");
}

#[test]
fn an_allocator_inside_the_program() {
    if available(system_library("libjemalloc_pic.a")) {
        let lab = Lab::with_libfoo();
        let program = lab.program("hazards/threads.c", "-lfoo -ljemalloc_pic -lm");
        assert_not_measured(&undisturbed(&lab.watch(program).arg("leak:100")), "shared library");
    }
}

/// The sanitizer must find the same with the shim as without.
#[track_caller]
fn sanitized(flags: &str, mistake: &str, found: Option<&str>) -> Outcome {
    let summaries = |outcome: &Outcome| -> Vec<String> {
        let lines = outcome.stderr.lines().filter(|line| line.starts_with("SUMMARY"));
        lines.map(str::to_owned).collect()
    };
    let lab = Lab::with_libfoo();
    // Stale words on a stack or in a register would hide a leak or two, by chance.
    let run = lab.watch(lab.program("hazards/faulty.c", &format!("-lfoo {flags}")));
    let run = run.env("LSAN_OPTIONS", "use_stacks=0:use_registers=0").arg(mistake);
    let (native, watched) = (run.native(), run.watched());
    assert_eq!(summaries(&native).len(), found.iter().count(), "{native:#?}");
    assert!(found.is_none_or(|words| summaries(&native)[0].contains(words)), "{native:#?}");
    assert_eq!((watched.status, summaries(&watched)), (native.status, summaries(&native)));
    let reports = watched.all_reports();
    match &reports[..] {
        [report] if flags.contains("-static-lib") => assert_not_measured(report, "shared library"),
        [report] => drop(report.assert_leaks(100)),
        _ => panic!("expected one report: {watched:#?}"),
    }
    watched
}

const SANITIZERS_NEED: &str = "sanitizers need ptrace and a real address space";

#[test]
fn address_sanitizer() {
    if unless_emulated(SANITIZERS_NEED) {
        sanitized("-fsanitize=address", "overflow", Some("heap-buffer-overflow"));
        sanitized("-fsanitize=address", "none", Some("2400 byte(s) leaked in 100"));
        sanitized("-fsanitize=address -static-libasan", "none", Some("2400 byte(s) leaked in 100"));
    }
}

#[test]
fn leak_sanitizer() {
    if unless_emulated(SANITIZERS_NEED) {
        let outcome = sanitized("-fsanitize=leak", "none", Some("2400 byte(s) leaked in 100"));
        assert!(outcome.stderr.contains("in foo_leak"), "{outcome:#?}");
    }
}

#[test]
fn thread_sanitizer() {
    if unless_emulated(SANITIZERS_NEED) {
        sanitized("-fsanitize=thread", "race", Some("data race"));
        sanitized("-fsanitize=thread", "none", None);
    }
}
