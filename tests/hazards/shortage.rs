//! When the shim can't have what it needs, the program runs on and one line says what happened.

use crate::harness::{Lab, Outcome, Run, available, permitted, shim, unless_emulated};
use crate::subject::{Counts, report_of};
use gputrack_ledger::options;
use gputrack_ledger::{Header, Site, Stored};
use gputrack_report::Warning;
use std::fs;

#[track_caller]
fn runs_on(run: Run, cycles: &str) -> Outcome {
    run.args(cycles).same_as_native().succeeded()
}

#[test]
fn a_full_disk() {
    if !available("/usr/bin/unshare") {
        return;
    }
    let lab = Lab::with_libfoo();
    lab.linked("shortage.c");
    let unshare = lab.watch("/usr/bin/unshare").args("--map-root-user --mount sh -ec");
    let mount = "mkdir -p disk; mount -t tmpfs -o size=$1 disk disk";
    if !permitted(unshare.clone().arg(mount).args("sh 1m")) {
        return;
    }
    let script = format!(
        "{mount}; if [ $2 = full ]; then cat /dev/zero >disk/filler 2>&- || :; fi
        GPUTRACK_OUT=disk LD_PRELOAD=$0 ./shortage leak:100; ls disk"
    );
    let on_disk = |size| unshare.clone().arg(&script).arg(shim()).args(size).native().succeeded();
    let nearly_full = on_disk("64k empty");
    nearly_full.assert_says("gputrack: no ledger could be kept");
    assert!(nearly_full.stdout.trim().ends_with(".json"), "{nearly_full:#?}");
    let full = on_disk("1m full");
    full.assert_says("could not write the report");
    full.assert_says("GROWING");
    assert_eq!(full.stdout, "filler\n");
}

#[test]
fn a_limit_on_file_size() {
    let lab = Lab::with_libfoo();
    let outcome = runs_on(lab.linked("shortage.c"), "small_files:1 leak:100 done:1");
    outcome.report().assert_leaks(100).assert_warns(Warning::NO_LEDGER, "too large");
    assert_eq!(outcome.files().len(), 1);
    let outcome = runs_on(lab.watch("./shortage"), "leak:100 tiny_files:1 done:1");
    outcome.ledgers()[0].assert_leaks(100);
}

#[test]
fn an_unwritable_folder_still_gives_the_summary() {
    let lab = Lab::with_libfoo();
    let outcome = runs_on(lab.linked("shortage.c").env(options::OUT, "libfoo.so/x"), "leak:100");
    outcome.assert_says("could not write the report");
    outcome.assert_says("GROWING");
}

#[test]
fn no_descriptor_to_spare() {
    let lab = Lab::with_libfoo();
    let outcome = runs_on(lab.linked("shortage.c"), "leak:50 no_descriptors:1 leak:50");
    outcome.assert_says("`gputrack report` reads");
    outcome.ledgers()[0].assert_leaks(100);
    runs_on(lab.watch("./shortage"), "no_descriptors:1 leak:100").assert_says("GROWING");
}

#[test]
fn the_shims_descriptors_are_out_of_the_way_and_may_be_closed() {
    let cycles = "leak:50 print_next_descriptor:1 done:1 close_descriptors:1 leak:50";
    report_of("shortage.c", cycles).assert_leaks(100);
    report_of("shortage.c", "close_descriptors:1 leak:100").assert_leaks(100);
}

#[test]
fn a_file_that_has_taken_the_place_of_one_of_the_shims_is_left_alone() {
    let lab = Lab::with_libfoo();
    let cycles = "leak:100 take_all_descriptors:1 work:1 bare_exit:1";
    let outcome = runs_on(lab.linked("shortage.c"), cycles);
    outcome.ledgers()[0].assert_leaks(100).assert_counts("foo_call_back", 20_000, 20_000 * 64);
    assert_eq!(fs::read(lab.path("data")).unwrap(), b"");
}

/// It would take the number that another thread has closed in order to open a file under it.
#[test]
fn no_file_is_opened_between_the_first_call_and_the_exit() {
    if !available("/usr/bin/strace") || !unless_emulated("strace would follow the emulator") {
        return;
    }
    let lab = Lab::with_libfoo();
    lab.linked("shortage.c");
    let strace = lab.watch("/usr/bin/strace").args("-f -o calls -e trace=%file,write ./shortage");
    let run = strace.args("leak_on_a_thread:1 done:1 leak:98 work:1 leak_on_a_thread:1 done:1");
    run.report().assert_leaks(100);
    let calls = fs::read_to_string(lab.path("calls")).unwrap();
    let between = calls.split(r#""done\n""#).nth(1).unwrap();
    assert!(!between.contains("open"), "{between}");
}

#[test]
fn a_worker_that_leaves_no_ledger_fails_the_check() {
    if !unless_emulated("a program that is started with exec is not emulated") {
        return;
    }
    let lab = Lab::with_libfoo();
    lab.linked("shortage.c");
    let gputrack = lab.watch(env!("CARGO_BIN_EXE_gputrack"));
    let gputrack = gputrack.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    for (worker, code) in [
        ("churn:100", 0),
        ("small_files:1 churn:100", 2),
        ("no_descriptors:1 churn:100", 2),
        ("churn:100 delete_ledger:1", 2),
    ] {
        let cycles = format!("churn:100 in_a_worker:1 {worker} bare_exit:1");
        let outcome = gputrack.clone().args("run --check ./shortage").args(&cycles).native();
        assert_eq!(outcome.status.code(), Some(code), "{worker}: {outcome:#?}");
        assert_eq!(outcome.stderr.contains("could not be written or was deleted"), code != 0);
        let later = gputrack.clone().arg("check").arg(&outcome.folder).native();
        assert_eq!(later.status.code(), Some(code), "{worker}: {later:#?}");
    }
}

#[test]
fn a_file_that_has_taken_the_place_of_stderr_gets_no_summary() {
    let lab = Lab::with_libfoo();
    runs_on(lab.linked("shortage.c"), "reuse_stderr:1 leak:100").report().assert_leaks(100);
    assert_eq!(fs::read(lab.path("data")).unwrap(), b"");
}

#[test]
fn a_limit_on_address_space() {
    if !unless_emulated("qemu ignores the limit") {
        return;
    }
    let lab = Lab::with_libfoo();
    let run = lab.linked("shortage.c");
    for spare in [0, 300, 1000, 2500, 3000, 4000, 8000, 24_000] {
        for cycles in ["little_memory:1 leak:100", "leak:50 little_memory:1 leak:50"] {
            let outcome = runs_on(run.clone().env("SPARE", spare.to_string()), cycles);
            let reports = outcome.all_reports();
            let is_whole = reports.iter().any(|report| report.kept("foo_leak") == 2400);
            assert!(is_whole || outcome.stderr.contains(" memory"), "{spare}: {outcome:#?}");
            assert!(!reports.is_empty() || !outcome.stderr.contains(".ledger"), "{outcome:#?}");
            assert!(is_whole || spare < 24_000, "{outcome:#?}");
        }
    }
    let outcome =
        runs_on(run.env("SPARE", "2000"), "leak:100 grow_heap:1 little_memory:1 many_blocks:1");
    let report = &outcome.all_reports()[0];
    assert_eq!(report.assert_warns(Warning::INCOMPLETE, "out of memory").kept("foo_leak"), 2400);
}

#[test]
fn a_bad_value_is_named_and_ignored() {
    let lab = Lab::with_libfoo();
    let outcome = runs_on(lab.linked("shortage.c").env(options::QUIET, "maybe"), "leak:100");
    outcome.assert_says(options::QUIET);
    outcome.report().assert_leaks(100).assert_warns(Warning::BAD_OPTION, "maybe");
    let run = lab.run("./shortage").env(options::LIBRARY, "libfoo");
    runs_on(run, "leak:100").assert_says(options::LIBRARY);
}

#[test]
fn a_panic_in_the_shim_stops_only_the_recording() {
    let lab = Lab::with_libfoo();
    let sites = Header::empty().0.tables[Site::TABLE].extents[0] as usize;
    let run = lab.linked("shortage.c").env("FROM", sites.to_string());
    let run = run.env("TO", (sites + 8 * size_of::<Site>()).to_string());
    let outcome = runs_on(run, "leak:50 scribble:1 leak:50 done:1");
    outcome.assert_says("please report it");
    outcome.report().assert_warns(Warning::INCOMPLETE, "internal error");
}

#[test]
fn files_are_never_written_through_a_link() {
    let lab = Lab::with_libfoo();
    fs::write(lab.path("precious"), "untouched").unwrap();
    let outcome = runs_on(lab.linked("shortage.c"), "plant_links:1 leak:100");
    assert_eq!(fs::read_to_string(lab.path("precious")).unwrap(), "untouched");
    assert!(!lab.path("absent").exists());
    let (links, files): (Vec<_>, _) = outcome.files().into_iter().partition(|f| f.is_symlink());
    assert_eq!((links.len(), files.len()), (3, 1));
    gputrack_cli::input::load(&files[0]).unwrap().assert_leaks(100);
}
