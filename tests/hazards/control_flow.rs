//! Exceptions, jumps, fibers, signals, and threads that end.

use crate::harness::{Lab, ReportChecks, unless_emulated};
use crate::subject::{Counts, report_of, undisturbed};
use gputrack_report::Warning;

#[test]
fn exceptions_longjmp_and_cancellation_end_the_call() {
    let lab = Lab::with_libfoo();
    let run = lab.linked("escapes.cpp");
    for (way, leaks, kept) in [
        ("exception", 100, 40),
        ("longjmp", 100, 40),
        ("cancellation", 100, 40),
        ("within_the_call", 100, 48),
    ] {
        eprintln!("{way}");
        let report = undisturbed(&run.clone().arg(way));
        report.assert_leaks(leaks).assert_counts("foo_call_back", 100, 100 * kept);
    }
}

#[test]
fn the_first_jump_that_nothing_tells_of_is_warned_of_and_what_follows_is_not_the_calls() {
    let lab = Lab::with_libfoo();
    let run = lab.linked("escapes.cpp");
    for (way, leaks) in [("own_jump", 200), ("and_deeper", 100)] {
        let report = undisturbed(&run.clone().arg(way));
        report.assert_warns(Warning::INCOMPLETE, "left by a jump");
        let counts = ["foo_call_back", "foo_leak"].map(|api| (report.calls(api), report.kept(api)));
        // With aarch64's frames, the first call from deeper down leaves the return address as it was.
        let leaks = leaks - u64::from(cfg!(target_arch = "aarch64") && way == "and_deeper");
        assert_eq!(counts, [(100, 99 * 40), (leaks, leaks * 24)], "{way}");
    }
}

#[test]
fn callbacks_that_call_again_are_part_of_the_outermost_call() {
    let report = report_of("threads.c", "reenter:20");
    report.assert_leaks(0).assert_counts("foo_call_back", 20, 20 * (100 * 48 + 24));
}

#[test]
fn errno_survives_the_first_call_and_those_that_take_a_stack() {
    report_of("threads.c", "errno_stays:100").assert_leaks(100);
}

#[test]
fn fibers_that_yield_inside_a_call() {
    for cycle in ["yield_in_call:50", "yield_on_own_stack:50"] {
        let report = report_of("stacks.c", cycle);
        report.assert_leaks(50).assert_counts("foo_call_back", 100, 100 * 48);
    }
}

#[test]
fn a_fiber_that_changes_thread_inside_a_call_is_warned_of() {
    let report = report_of("stacks.c", "migrate_in_call:100");
    assert_eq!((report.calls("foo_call_back"), report.kept("foo_leak")), (100, 2400));
    report.assert_warns(Warning::INCOMPLETE, "fiber");
}

#[test]
fn a_call_at_the_very_top_of_a_fibers_stack() {
    report_of("stacks.c", "call_at_top:100").assert_leaks(100);
}

#[test]
fn small_stacks() {
    report_of("stacks.c", "tiny_fiber:100").assert_leaks(100);
    report_of("stacks.c", "smallest_thread:1").assert_leaks(100);
}

#[test]
fn calls_from_a_signal_handler_on_its_own_stack() {
    report_of("signals.c", "on_another_stack:100 print_dispositions:1").assert_leaks(100);
}

#[test]
fn a_signal_handler_inside_a_call() {
    report_of("signals.c", "inside_a_call:100").assert_counts("foo_call_back", 100, 100 * 48);
    let report = report_of("signals.c", "jump_out_of_a_call:100");
    report.assert_counts("foo_call_back", 100, 100 * 40);
}

#[test]
fn signals_that_interrupt_the_shim() {
    report_of("signals.c", "leak:50 storm_of_signals:1 leak:50").assert_leaks(100);
}

#[test]
fn a_handler_that_calls_or_jumps_while_it_interrupts_the_shim_is_warned_of() {
    for cycle in ["storm_of_calls:1", "storm_of_jumps:1"] {
        let report = report_of("signals.c", &format!("leak:100 {cycle}"));
        assert_eq!(
            report.assert_warns(Warning::INCOMPLETE, "signal handler").kept("foo_leak"),
            2400
        );
    }
}

#[test]
fn pthread_exit_in_a_handler_and_asynchronous_cancellation_unwind_through_the_shim() {
    if !unless_emulated("a native run loses some threads' destructors there too") {
        return;
    }
    let lab = Lab::with_libfoo();
    let flags = concat!("-lfoo -I", env!("CARGO_MANIFEST_DIR"), "/include");
    let run = lab.watch(lab.program("hazards/interrupted.cpp", flags));
    for way in ["pthread_exit", "pthread_cancel"] {
        let report = undisturbed(&run.clone().arg(way));
        assert_eq!(report.assert_warns(Warning::INCOMPLETE, "cancellation").kept("foo_leak"), 2400);
    }
}

#[test]
fn a_thread_suspended_inside_the_shim_ends_the_recording_and_hangs_nothing() {
    let report = report_of("signals.c", "leak:100 stop_the_world:1");
    assert_eq!(report.assert_warns(Warning::INCOMPLETE, "suspended").kept("foo_leak"), 2400);
}

#[test]
fn exit_from_a_signal_handler() {
    let lab = Lab::with_libfoo();
    let run = lab.linked("signals.c").args("leak:100 exit_from_handler:1");
    for _ in 0..10 {
        run.same_as_native().report().assert_leaks(100);
    }
}

#[test]
fn exit_inside_a_call() {
    let lab = Lab::with_libfoo();
    let outcome = lab.linked("threads.c").args("leak:100 exit_in_call:1").same_as_native();
    assert_eq!(outcome.status.code(), Some(7));
    outcome.report().assert_leaks(100).assert_counts("foo_call_back", 1, 40);
}

#[test]
fn exit_while_threads_are_in_calls() {
    let lab = Lab::with_libfoo();
    let run = lab.linked("threads.c").args("leak:100 busy_thread:3");
    for _ in 0..5 {
        assert_eq!(undisturbed(&run).assert_leaks(100).growing().count(), 1);
    }
}

#[test]
fn calls_after_the_main_thread_or_main_has_ended() {
    report_of("threads.c", "leak_at_exit:100").assert_leaks(100);
    if unless_emulated("qemu's /proc/self/cmdline crashes once the main thread has ended") {
        let report = report_of("threads.c", "main_thread_ends_first:1");
        assert!(report.assert_leaks(100).processes[0].program().ends_with("threads"));
    }
}

#[test]
fn calls_and_frees_in_thread_local_destructors() {
    let report = report_of("threads.c", "make_key:1 destructor:100");
    report.assert_leaks(400).assert_counts("foo_give", 400, 0);
}

#[test]
fn a_hundred_thousand_short_lived_threads() {
    let threads = if crate::harness::is_emulated() { 2000 } else { 100_000 };
    let lab = Lab::with_libfoo();
    let report =
        lab.linked("threads.c").args(&format!("hundred_threads:{}", threads / 100)).report();
    report.assert_leaks(threads);
}
