//! Libraries that come and go, or are built in unusual ways.

use crate::harness::{FindingChecks, Lab, ReportChecks, Run, available, shim, unless_emulated};
use crate::subject::{Counts, LIBFOO, undisturbed};
use gputrack_report::{FrameRole, Report, Warning};
use gputrack_stubs::{CUDA_LOSING_ONCE, DRIVER};
use std::fs;

/// Without crti.o a library has no `_init`.
const NO_INIT: &str = "-nostartfiles";
/// The program exports a `__gmon_start__` of its own.
const PROFILED: &str = "-pg -rdynamic";

fn loader(lab: &Lab, flags: &str) -> Run {
    lab.watch(lab.program("hazards/loading.c", flags))
}

#[track_caller]
fn loading(library: &str, flags: &str, cycles: &str) -> Report {
    let lab = Lab::new();
    lab.library("libfoo.so", library, flags);
    undisturbed(&loader(&lab, "").args(cycles))
}

#[test]
fn another_library_at_a_freed_address_is_not_taken_for_the_first() {
    let lab = Lab::with_libfoo();
    lab.library("libbar.so", LIBFOO, "");
    undisturbed(&loader(&lab, "").arg("foo_then_bar:100")).assert_leaks(100);
}

#[test]
fn runpath_origin_and_rtld_next_are_the_callers() {
    let lab = Lab::with_libfoo();
    fs::create_dir(lab.path("private")).unwrap();
    fs::rename(lab.path("libfoo.so"), lab.path("private/libfoo.so")).unwrap();
    let flags = "-O0 -Wl,-Bsymbolic,--enable-new-dtags,-rpath,$ORIGIN/private";
    lab.library("libplugin.so", "hazards/finder.c", flags);
    let outcome = loader(&lab, "").arg("plugin:100").same_as_native().succeeded();
    assert_eq!(outcome.stdout, "42\n".repeat(100));
    outcome.report().assert_leaks(100);
}

#[test]
fn dlerror_keeps_its_message() {
    loading(LIBFOO, "", "errors:100").assert_leaks(100);
}

#[test]
fn the_loaders_own_frees_are_seen() {
    loading(LIBFOO, "", "probe:100").assert_counts("foo_probe", 100, 0);
}

#[test]
fn a_library_without_init() {
    loading(LIBFOO, NO_INIT, "foo:100").assert_leaks(100);
    let versioned = format!("{NO_INIT} -Wl,--default-symver");
    loading(LIBFOO, &versioned, "versioned:100").assert_leaks(100);
}

#[test]
fn a_constructor_that_calls_before_the_shim_can_know_is_warned_of() {
    for (library, program) in [(NO_INIT, ""), ("", PROFILED)] {
        let lab = Lab::new();
        lab.library("libfoo.so", LIBFOO, library);
        lab.plugin(&format!("{library} -DAT_LOAD"));
        let run = loader(&lab, program);
        undisturbed(&run.clone().arg("plugin:1"))
            .assert_warns(Warning::CALLS_NOT_SEEN, "libplugin");
        run.arg("only_load_plugin:1").same_as_native().assert_says("libplugin");
    }
}

#[test]
fn a_program_built_for_gprof() {
    let lab = Lab::with_libfoo();
    undisturbed(&loader(&lab, PROFILED).arg("foo:100")).assert_leaks(100);
    fs::remove_file(lab.path("gmon.out")).unwrap();
    let linked = lab.watch(lab.program("hazards/threads.c", "-pg -lfoo"));
    linked.arg("leak:100").report().assert_leaks(100);
    assert!(lab.path("gmon.out").exists());
}

#[test]
fn a_read_only_dynamic_section() {
    if available("/usr/bin/ld.lld") {
        loading(LIBFOO, "-fuse-ld=lld -Wl,-z,rodynamic", "foo:100").assert_leaks(100);
    }
}

#[test]
fn where_no_memory_may_become_executable() {
    if !unless_emulated("qemu itself needs executable memory") {
        return;
    }
    let lab = Lab::new();
    // The symbol table shares a segment with code, as in NVIDIA's libraries.
    lab.library("libfoo.so", LIBFOO, "-Wl,-z,noseparate-code");
    lab.program("hazards/threads.c", "-lfoo -Wl,-z,now");
    lab.program(
        "stand_ins/cuda.c",
        &format!("-L{CUDA_LOSING_ONCE} -L{DRIVER} -lcufft -lcudart_static"),
    );
    let confined = lab.watch(lab.program("hazards/no_new_code.c", ""));
    undisturbed(&confined.clone().args("./threads leak:100")).assert_leaks(100);
    let report = undisturbed(&confined.args("./cuda free_null:100"));
    assert!(report.calls("cudaFree") == 100 || report.warning(Warning::DRIVER_NAMES).is_some());
}

#[test]
fn the_shim_preloaded_twice() {
    let lab = Lab::with_libfoo();
    let copy = lab.path("libcopy.so");
    fs::copy(shim(), &copy).unwrap();
    let outcome = loader(&lab, "").arg("foo:100").preloading(&[shim(), &copy]).succeeded();
    outcome.assert_says("GROWING");
    outcome.report().assert_leaks(100);
}

#[test]
fn missing_or_bad_unwind_tables_cost_only_the_vendors_frames() {
    let without = "-fno-asynchronous-unwind-tables -fno-unwind-tables -Wl,--no-eh-frame-hdr";
    for (library, flags) in [(LIBFOO, without), ("hazards/bad_tables.c", "")] {
        // It stays loaded, since qemu would give it a new address every time.
        let report = loading(library, &format!("{flags} -Wl,-z,nodelete"), "foo:100");
        let finding = report.assert_leaks(100).host("foo_leak").assert_grows(24.0, 1.0);
        let mut users = finding.stacks[0].frames.iter().filter(|f| f.role == FrameRole::User);
        assert!(users.any(|frame| frame.function.as_deref() == Some("main")), "{finding:#?}");
    }
}

#[test]
fn dlmopen_is_warned_of() {
    let lab = Lab::with_libfoo();
    let run = loader(&lab, "").arg("other_namespace:10");
    run.same_as_native().succeeded().assert_says("dlmopen");
    undisturbed(&run.arg("foo:10")).assert_warns(Warning::CALLS_NOT_SEEN, "dlmopen");
}

#[test]
fn more_functions_than_the_tables_hold_are_warned_of() {
    let report = loading("hazards/numbered.c", "", "next_numbered:2200");
    report.assert_warns(Warning::CALLS_NOT_SEEN, "GPU functions were loaded");
    report.assert_warns(Warning::INCOMPLETE, "table of APIs is full at 2,048");
    assert!(report.apis.len() > 2000 && report.apis.iter().all(|api| api.calls == 1));
}

#[test]
fn an_api_that_is_an_ifunc_is_seen() {
    let report = loading(&format!("{LIBFOO} hazards/indirect.c"), "", "indirect:10");
    report.assert_counts("foo_indirect", 10, 240);

    let lab = Lab::new();
    lab.library("libfoo.so", &format!("{LIBFOO} hazards/indirect.c"), "");
    for binding in ["now", "lazy"] {
        let flags = format!("-Dfoo_leak=foo_indirect -lfoo -Wl,-z,{binding}");
        let run = lab.watch(lab.program("hazards/endings.c", &flags)).arg("leak:10");
        undisturbed(&run).assert_counts("foo_indirect", 10, 240);
    }
}
