//! Every way to allocate and free is counted exactly.

use crate::harness::{FindingChecks, Lab, ReportChecks};
use crate::subjects::foo_report;
use gputrack_report::{Kind, Resource};

const C: &str = "foo/allocators.c";
const CPP: &str = "foo/operators.cpp";

#[track_caller]
fn assert_each_keeps_one_block(library: &str, sizes: &[(&str, u32)]) {
    let names: Vec<_> = sizes.iter().map(|(name, _)| *name).collect();
    let report = foo_report(library, 100, &names.join(" "));
    for (name, size) in sizes {
        let finding = report.host(&format!("foo_{name}")).assert_grows(f64::from(*size), 1.0);
        assert_eq!(finding.one_time, 0, "{name}");
        assert_eq!(finding.curve.last(), Some(&(100, u64::from(100 * size))), "{name}");
    }
}

#[track_caller]
fn assert_keep_nothing(library: &str, names: &str) {
    let report = foo_report(library, 100, names);
    for api in names.split(' ').map(|name| format!("foo_{name}")) {
        assert_eq!(report.calls(&api), 100);
        assert_eq!(report.find(&api, Kind::Call, Resource::Host), None);
    }
}

#[test]
fn the_c_allocator_in_requested_bytes() {
    let sizes = [
        ("malloc", 24),
        ("calloc", 51),
        ("large", 300_000),
        ("strdup", 12),
        ("realloc_null", 33),
        ("realloc_larger", 5000),
        ("realloc_smaller", 10),
        ("failed_realloc", 32),
        ("reallocarray", 63),
        ("aligned_alloc", 192),
        ("memalign", 70),
        ("posix_memalign", 41),
        ("valloc", 90),
        ("pvalloc", 65_536),
    ];
    assert_each_keeps_one_block(C, &sizes);
}

#[test]
fn every_operator_new() {
    let sizes = [
        ("new", 24),
        ("new_array", 40),
        ("new_nothrow", 56),
        ("new_array_nothrow", 72),
        ("new_aligned", 128),
        ("new_array_aligned", 192),
        ("new_aligned_nothrow", 256),
        ("new_array_aligned_nothrow", 320),
    ];
    assert_each_keeps_one_block(CPP, &sizes);
}

#[test]
fn freed_blocks_and_failed_allocations_leave_no_finding() {
    assert_keep_nothing(C, "frees_everything fails");
    assert_keep_nothing(CPP, "deletes");
}

#[test]
fn a_failed_new_still_throws() {
    foo_report(CPP, 100, "bad_alloc").assert_clean();
}

#[test]
fn a_block_that_three_apis_make_enlarge_and_free_leaves_no_finding() {
    assert_keep_nothing(C, "makes enlarges frees");
}

#[test]
fn the_increase_of_a_realloc_belongs_to_the_call_that_made_it() {
    foo_report(C, 200, "extends").host("foo_extends").assert_grows_about(10.0, 1e-9);
}

#[test]
fn blocks_freed_by_other_threads_outside_any_call() {
    let report = Lab::new().with_foo(C, "foo/free_elsewhere.c", "-lfoo").report();
    assert_eq!(report.calls("foo_give"), 1000);
    report.host("foo_give").assert_one_time(777);
}

#[test]
fn totals_are_exact_from_many_threads() {
    let report = Lab::new().repeat(C).args("8 40000 malloc frees_everything").report();
    assert_eq!((report.calls("foo_malloc"), report.calls("foo_frees_everything")), (40000, 40000));
    let finding = report.host("foo_malloc").assert_grows_about(24.0, 0.02);
    assert_eq!(finding.curve.last(), Some(&(40000, 24 * 40000)));
    assert_eq!(report.find("foo_frees_everything", Kind::Call, Resource::Host), None);
}
