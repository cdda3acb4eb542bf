//! What a call can keep besides the heap, and what is kept outside calls.

use crate::harness::{FindingChecks, Lab, ReportChecks, unless_emulated};
use crate::subjects::foo_report;
use gputrack_report::Resource::{Fd, Host, Mapped, Thread};
use gputrack_report::{Kind, Verdict, Warning};

const RESOURCES: &str = "foo/resources.c";
const UNIT: f64 = 65_536.0;

#[test]
fn mappings() {
    let report = foo_report(RESOURCES, 100, "attaches maps unmaps_the_middle remaps maps_over");
    report.finding("foo_attaches", Mapped).assert_grows(UNIT, 1.0);
    report.finding("foo_maps", Mapped).assert_grows(UNIT, 1.0);
    report.finding("foo_unmaps_the_middle", Mapped).assert_grows_about(2.0 * UNIT, 1e-9);
    report.finding("foo_remaps", Mapped).assert_grows_about(UNIT, 1e-9);
    assert_eq!(report.finding("foo_maps_over", Mapped).per_call, 0.0);
}

#[test]
fn a_library_loaded_inside_a_call() {
    let lab = Lab::new();
    lab.library("libplugin.so", "foo/allocators.c", "");
    let report = lab.repeat(RESOURCES).args("1 100 loads_a_library").report();
    let finding = report.finding("foo_loads_a_library", Mapped);
    assert!(finding.assert_verdict(Verdict::OneTime).one_time >= 4096);
}

#[test]
fn descriptors() {
    let counts = [
        ("opens", 1.0),
        ("opens_a_stream", 1.0),
        ("opens_a_temporary_stream", 1.0),
        ("opens_a_temporary_file", 1.0),
        ("opens_fortified", 1.0),
        ("receives", 3.0),
        ("duplicates", 1.0),
        ("makes_an_eventfd", 1.0),
        ("makes_a_pipe", 2.0),
        ("makes_sockets", 2.0),
    ];
    let report = foo_report(RESOURCES, 50, &counts.map(|(name, _)| name).join(" "));
    for (name, count) in counts {
        report.finding(&format!("foo_{name}"), Fd).assert_grows_about(count, 1e-9);
    }
}

#[test]
fn threads() {
    let names = ["starts_a_thread", "never_joins"];
    let report = foo_report(RESOURCES, 50, &names.join(" "));
    for name in names {
        report.finding(&format!("foo_{name}"), Thread).assert_grows_about(1.0, 1e-9);
    }
}

#[test]
fn glibcs_c11_threads() {
    let report = foo_report(RESOURCES, 50, "starts_a_c11_thread joins_a_c11_thread");
    report.finding("foo_starts_a_c11_thread", Thread).assert_grows_about(1.0, 1e-9);
    assert_eq!(report.find("foo_joins_a_c11_thread", Kind::Call, Thread), None);
}

#[test]
fn a_librarys_own_c11_threads() {
    for linking in ["-Wl,--no-as-needed -lfoo", ""] {
        let lab = Lab::new();
        let run = lab.with_foo("foo/own_threads.c", "foo/repeat.c", linking);
        let report = run.args("1 200 works_on_a_thread").same_as_native().succeeded().report();
        let worker = report.find("foo_works_on_a_thread", Kind::Thread, Host).expect("its row");
        worker.assert_grows_about(80.0, 0.01);
        assert_eq!(report.find("foo_works_on_a_thread", Kind::Call, Thread), None);
    }
}

#[test]
fn what_is_given_back_leaves_no_finding() {
    let report = foo_report(RESOURCES, 100, "gives_all_back");
    report.assert_clean();
    for resource in [Mapped, Fd, Thread] {
        assert_eq!(report.find("foo_gives_all_back", Kind::Call, resource), None);
    }
    if unless_emulated("qemu itself keeps memory for each thread that has ended") {
        assert_eq!(report.warning(Warning::OUTSIDE_GROWTH), None);
    }
}

#[test]
fn a_worker_thread_is_named_after_the_call_that_started_it() {
    let report = foo_report(RESOURCES, 200, "submits");
    let worker = report.find("foo_submits", Kind::Thread, Host).expect("a row for the worker");
    worker.assert_grows_about(80.0, 0.01);
    assert_eq!(report.growing().count(), 1, "{}", report.listing());
}

#[test]
fn a_constructor_has_a_row_of_its_own() {
    let report = foo_report(RESOURCES, 20, "gives_all_back");
    let load = report.find("libfoo", Kind::Load, Host).expect("a row for loading");
    assert_eq!(load.assert_one_time(5000).key.library, "foo");
}

#[test]
fn growth_outside_calls_is_mentioned_and_charged_to_none() {
    let report = Lab::new().with_foo("foo/allocators.c", "foo/grow_outside.c", "-lfoo").report();
    assert_eq!(Vec::from_iter(report.growing().map(|it| it.key.kind)), [Kind::Heap]);
    if unless_emulated("emulation uses up the time that sampling is allowed") {
        let totals = &report.processes[0].totals;
        assert!(report.warning(Warning::OUTSIDE_GROWTH).is_some(), "{totals:?}");
    }
}

#[test]
fn what_functions_keep_on_their_only_call_is_not_growth_outside() {
    let each_keeps_megabytes = "one_byte steady random_sizes every_tenth from_mid_run doubling \
        doubling_by_copy freed_at_exit flushed filling_cache evicting_cache noisy_cache scattered \
        early_phase steady_and_noisy_cache steady_and_flushed steady_and_scattered";
    let report = foo_report("foo/shapes.c", 1, &("nothing ".repeat(5) + each_keeps_megabytes));
    assert_eq!(report.warning(Warning::OUTSIDE_GROWTH), None);
}
