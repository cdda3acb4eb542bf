//! Duties other than destroying a handle, on a stand-in. `tests/gpu` has them on a driver.

use crate::harness::{FindingChecks, Lab, ReportChecks};
use gputrack_report::Resource::{Device, Fd, Handle};
use gputrack_report::{Owner, Report};

fn report(cycles: &str) -> Report {
    let lab = Lab::new();
    lab.library("libcuda.so", "stand_ins/duties.c", "-DDRIVER");
    lab.library("libcudart.so", "stand_ins/duties.c", "-DRUNTIME -lcuda");
    lab.library("libnccl.so", "stand_ins/duties.c", "");
    lab.run(lab.program("stand_ins/duties_user.c", "-lcudart -lcuda -lnccl")).args(cycles).report()
}

#[test]
fn a_duty_that_is_left_undone_is_the_applications() {
    for (cycle, api, resource, rate, what, fate) in [
        ("graph_memory", "cuGraphLaunch", Device, 8 << 20, "device allocations made", "freed"),
        (
            "runtimes_graph_memory",
            "cuGraphLaunch",
            Device,
            8 << 20,
            "device allocations made",
            "freed",
        ),
        ("node", "cuGraphAddEmptyNode", Handle, 1, "nodes added to a graph", "destroyed"),
        ("export", "cuMemExportToShareableHandle", Fd, 1, "descriptors exported", "closed"),
        ("split", "ncclCommSplit", Handle, 1, "communicators created", "destroyed"),
    ] {
        let report = report(&format!("forget_{cycle}:100"));
        let finding = report.finding(api, resource).assert_grows_about(rate.into(), 1e-9);
        let evidence = finding.evidence.as_deref().unwrap();
        assert!(evidence.starts_with(&format!("100 {what} at duties_user.c:")), "{evidence}");
        assert!(evidence.ends_with(&format!("none {fate}")), "{evidence}");
        for finding in report.growing() {
            finding.assert_owner(Owner::Application);
        }
    }
}

#[test]
fn graphs_that_have_always_died_young_hide_no_memory_of_later_ones() {
    let report = report("empty_graph:500 graph_memory:500 forget_graph_memory:100 empty_graph:500");
    let level = report.finding("cuGraphLaunch", Device).curve.last().unwrap().1;
    assert_eq!(level, 100 * (8 << 20));
    assert!(report.growing().all(|finding| finding.key.resource != Handle));
}

#[test]
fn a_duty_that_is_met_leaves_nothing() {
    report("graph_memory:100 node:100 export:100 split:100").assert_clean();
}

#[test]
fn a_library_is_not_blamed_while_groups_are_left_open() {
    let report = report("forget_group_end:100");
    let finding = report.host("ncclGroupStart").assert_grows(64.0, 1.0);
    let evidence = finding.assert_owner(Owner::Unknown).evidence.as_deref().unwrap();
    assert!(evidence.contains("called 100 times and undone 0 times"), "{evidence}");
}
