//! Callers that share a helper are told apart, and the stack that is shown is the guilty one's.

use crate::harness::{Lab, ReportChecks, source};
use crate::pools::Framework;
use crate::python::installs;
use crate::tool::assert_has;
use gputrack_report::text::frames;
use gputrack_report::{Finding, Report, Resource, Stack};
use gputrack_stubs::CUDA_LOSING_ONCE;

const SEEDS: usize = 100;
const SIZE: u64 = 500_000;

fn lab_with(program: &str) -> Lab {
    let lab = Lab::new();
    lab.program(&format!("callers/{program}.c"), &format!("-L{CUDA_LOSING_ONCE} -lcudart"));
    lab
}

fn goes_through(stack: &Stack, function: &str) -> bool {
    stack.frames.iter().any(|frame| frame.function.as_deref() == Some(function))
}

/// The first leak has 100 turns' worth, and only stacks of the guilty caller, whose shares add up.
#[track_caller]
fn assert_guilty(report: &Report, each: u64) {
    let command = &report.processes[0].command;
    let leak: &Finding = report.growing().next().unwrap_or_else(|| panic!("none in {command:?}"));
    assert_has(&frames::outline(&leak.stacks[0]), " < guilty (shared_helper.");
    assert!(!leak.stacks.iter().any(|stack| goes_through(stack, "innocent")), "{command:?}");
    assert!(leak.total().abs_diff(100 * each) <= 10 * each, "{command:?}: {}", leak.total());
    let shares: f64 = leak.stacks.iter().map(|stack| stack.per_call).sum();
    assert!(
        (shares / leak.per_call - 1.0).abs() <= 0.1,
        "{command:?}: {shares} of {}",
        leak.per_call
    );
}

#[test]
fn in_c_the_first_stack_is_the_guilty_callers() {
    let lab = lab_with("shared_helper");
    for kind in ["device", "heap"] {
        for seed in 1..=SEEDS {
            let run = lab.run(lab.path("shared_helper")).args(&format!("{kind} {seed}"));
            assert_guilty(&run.report(), SIZE);
        }
    }
}

#[test]
fn in_python_the_first_stack_is_the_guilty_callers() {
    let Some(install) = installs().pop() else { return };
    let Framework { lab, pool, .. } = Framework::pytorch("");
    // Reading the interpreter's source lines would take most of each report's time.
    lab.run("strip").args("-o python3").arg(install.join("bin/python3")).native().succeeded();
    for (kind, seeds) in [("device", SEEDS), ("heap", SEEDS), ("tensors", SEEDS / 4)] {
        let run = lab.run(lab.path("python3")).env("PYTHONHOME", &install);
        let run = run.arg(source("callers/shared_helper.py"));
        let run = run.arg(lab.path(CUDA_LOSING_ONCE).join("libcudart.so"));
        let run = run.args(&format!("{kind} {seeds}")).env("POOL", &pool);
        let reports =
            run.env("PYTHONPATH", lab.path("site-packages")).watched().succeeded().reports();
        let played: Vec<_> = reports.iter().filter(|report| report.gpu_calls() > 100).collect();
        assert_eq!(played.len(), seeds);
        played.iter().for_each(|report| assert_guilty(report, SIZE));
    }
}

#[test]
fn the_librarys_memory_for_lost_objects_has_the_stack_of_one_that_stayed() {
    let lab = lab_with("shared_helper");
    for seed in 1..=20 {
        let report = lab.run(lab.path("shared_helper")).args(&format!("events {seed}")).report();
        assert_guilty(&report, 1);
        assert!(goes_through(&report.host("cudaEventCreate").stacks[0], "guilty"), "seed {seed}");
    }
}

#[test]
fn a_rare_guilty_caller_is_found_and_the_innocent_one_never_shown() {
    let lab = lab_with("many_callers");
    let report = lab.run(lab.path("many_callers")).arg("rarely").report();
    let events = report.finding("cudaEventCreate", Resource::Handle);
    assert!(events.total() == 50 && goes_through(&events.stacks[0], "guilty"), "{events:#?}");
    let mut stacks = report.growing().flat_map(|finding| &finding.stacks);
    assert!(!stacks.any(|stack| goes_through(stack, "innocent")));
}

#[test]
fn a_leak_through_many_callers_is_one_leak() {
    let lab = lab_with("many_callers");
    for (shape, blocks, most_stacks) in [("once", 64, 8), ("recursion", 4096, 5)] {
        let report = lab.run(lab.path("many_callers")).arg(shape).report();
        let leak = report.finding("cudaMalloc", Resource::Device);
        assert!((leak.per_call / 4096.0 - 1.0).abs() < 0.1, "{shape}: {leak:#?}");
        assert!(leak.total().abs_diff(blocks * 4096) <= 2 * 4096, "{shape}: {}", leak.total());
        assert!(leak.stacks.len() <= most_stacks && goes_through(&leak.stacks[0], "lose"));
        assert!(
            leak.stacks.iter().all(|stack| stack.per_call > 0.0 && goes_through(stack, "main"))
        );
    }
}
