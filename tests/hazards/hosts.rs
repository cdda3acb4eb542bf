//! Language runtimes, with their own threads, signals and loaders; a debugger; and valgrind.

use crate::harness::{Lab, ReportChecks, available, shim, source};
use crate::subject::{Counts, undisturbed};
use gputrack_report::Warning;

#[test]
fn a_jvm() {
    if available("/usr/bin/javac") {
        let lab = Lab::with_libfoo();
        lab.run("/usr/bin/javac")
            .args("-d .")
            .arg(source("hazards/Host.java"))
            .native()
            .succeeded();
        let addon = lab.library("libaddon.so", "hazards/addon.c", "-lfoo");
        undisturbed(&lab.watch("/usr/bin/java").args("-cp . Host").arg(addon)).assert_leaks(100);
    }
}

#[test]
fn node() {
    if available("/usr/bin/node") {
        let lab = Lab::with_libfoo();
        lab.library("addon.node", "hazards/addon.c", "-lfoo");
        let run = lab.watch("/usr/bin/node").args("-p require('./addon.node')");
        undisturbed(&run).assert_leaks(100);
    }
}

#[test]
fn go_with_cgo() {
    if available("/usr/bin/go") {
        let lab = Lab::with_libfoo();
        let build = lab.run("/usr/bin/go").args("build -o host").arg(source("hazards/host.go"));
        let build = build.env("GOCACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/go"));
        build
            .env("CGO_LDFLAGS", format!("-L{} -lfoo", lab.path("").display()))
            .native()
            .succeeded();
        // Go runs no exit handlers.
        let outcome = lab.watch("./host").env("LD_LIBRARY_PATH", ".").same_as_native().succeeded();
        outcome.ledgers()[0].assert_leaks(100).assert_counts("foo_churn", 100, 0);
    }
}

#[test]
fn gdb_stops_in_a_wrapped_function_and_sees_its_callers() {
    if available("/usr/bin/gdb") {
        let lab = Lab::with_libfoo();
        lab.linked("threads.c");
        let preload = format!("set environment LD_PRELOAD={}", shim().display());
        let commands = [&*preload, "tbreak foo_leak", "run leak:100", "backtrace", "continue"];
        let gdb = lab.watch("/usr/bin/gdb").args("-nx -batch ./threads");
        let outcome =
            commands.iter().fold(gdb, |gdb, command| gdb.arg("-ex").arg(command)).native();
        let frames: Vec<_> = outcome.stdout.lines().filter(|line| line.starts_with('#')).collect();
        assert!(frames[0].contains("foo_leak"), "{outcome:#?}");
        assert!(frames.last().unwrap().contains(" main "), "{outcome:#?}");
        outcome.report().assert_leaks(100);
    }
}

#[test]
fn valgrind_which_hides_the_kernels_vdso() {
    if available("/usr/bin/valgrind") {
        let lab = Lab::with_libfoo();
        lab.linked("threads.c");
        let under = |tool| {
            undisturbed(&lab.watch("/usr/bin/valgrind").arg(tool).args("-q ./threads leak:100"))
        };
        under("--tool=none").assert_leaks(100);
        let report = under("--tool=memcheck");
        assert_eq!(
            report.assert_warns(Warning::HOST_NOT_MEASURED, "valgrind").calls("foo_leak"),
            100
        );
    }
}
