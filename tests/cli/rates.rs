//! Rates are in the user's own units, and a rate times its span is the rise.

use crate::harness::{Lab, ReportChecks, source};
use crate::pools::Framework;
use crate::python::installs;
use crate::tool::{assert_has, assert_lacks};
use gputrack_report::text::phrases;
use gputrack_report::{Finding, Report, Resource, Unit};
use gputrack_stubs::CUDA_LOSING_ONCE;
use std::path::Path;

const KIB: f64 = 1024.0;
const MIB: f64 = KIB * KIB;

fn run_loop(Framework { lab, pool, .. }: &Framework, install: &Path, job: &str) -> Report {
    let run = lab.run(install.join("bin/python3")).arg(source("pools/loops.py")).arg(job);
    run.env("POOL", pool).env("PYTHONPATH", lab.path("site-packages")).report()
}

#[track_caller]
fn assert_near(figure: f64, expected: f64, tolerance: f64, leak: &Finding) {
    let seen = phrases::observation(leak);
    assert!((figure / expected - 1.0).abs() <= tolerance, "{figure} for {expected}: {seen}");
}

#[test]
fn a_step_is_a_turn_of_the_loop_or_of_the_optimiser() {
    let torch = Framework::pytorch("");
    let Some(install) = installs().pop() else { return };
    for (job, per_step, steps) in [
        ("own_layers", 2.0 * KIB, 40.0),
        ("trainer", 2.0 * KIB, 40.0),
        ("accumulating_trainer", 6.0 * KIB, 40.0),
        ("folds", 320.0 * KIB, 24.0),
        ("epochs", MIB, 160.0),
        ("training_then_evaluation", MIB, 200.0),
        ("threads", MIB, 160.0),
    ] {
        let report = run_loop(&torch, &install, job);
        let leak = report.growing().find(|it| it.key.api == "torch.Tensor").expect(job);
        assert_eq!((leak.unit, leak.per_step), (Some(Unit::Step), Some(leak.per_call)), "{job}");
        assert_near(leak.per_call, per_step, 0.03, leak);
        assert_near(leak.calls as f64, steps, 0.1, leak);
        assert_near(leak.per_call * leak.calls as f64, leak.total() as f64, 0.1, leak);
        assert_near(leak.stacks.iter().map(|it| it.per_call).sum(), leak.per_call, 1e-6, leak);
        assert!(leak.evidence.as_ref().unwrap().contains(" made at loops.py:"), "{job}");
        assert_has(&leak.detail, &format!("step {}", leak.calls));
    }
}

#[test]
fn a_loop_that_cannot_be_seen_has_a_rate_per_allocation() {
    let Some(install) = installs().pop() else { return };
    let report = run_loop(&Framework::pytorch(""), &install, "one_operation");
    let leak = report.growing().next().unwrap();
    assert_eq!((leak.unit, leak.per_step, leak.per_call), (Some(Unit::Allocation), None, MIB));
    assert_has(
        &phrases::observation(leak),
        "per allocation (1 tensor), still growing at allocation 100",
    );
    assert_lacks(&phrases::observation(leak), "step");
    assert!(leak.timing.per_hour > 0.0);
}

#[test]
fn growth_between_calls_has_a_rate_per_step() {
    let torch = Framework::pytorch("");
    let Some(install) = installs().pop() else { return };
    for (job, per_step) in [("requests_on_the_host", MIB), ("small_things_on_the_host", 8.0 * KIB)]
    {
        let report = run_loop(&torch, &install, job);
        let leak = report.growing().next().expect(job);
        assert_near(leak.per_step.expect(job), per_step, 0.1, leak);
        assert_has(&phrases::amount(leak), "B per step");
    }
}

#[test]
fn callers_that_began_at_different_times_have_their_mean_rate() {
    let lab = Lab::new();
    let program = lab.program("callers/stretches.c", &format!("-L{CUDA_LOSING_ONCE} -lcudart"));
    let report = lab.run(program).report();
    let leak = report.finding("cudaMalloc", Resource::Device);
    assert_eq!((leak.total(), leak.calls), (400 * 1024 + 200 * 8192, 800));
    assert_near(leak.per_call * 800.0, leak.total() as f64, 0.01, leak);
    assert_near(leak.stacks[0].per_call * 800.0, 200.0 * 8192.0, 0.01, leak);
    assert_lacks(&leak.detail, "steady from");
}

#[test]
fn diff_is_not_misled_by_healthy_calls() {
    let lab = Lab::new();
    lab.program("callers/shared_helper.c", &format!("-L{CUDA_LOSING_ONCE} -lcudart"));
    for kind in ["device", "events", "heap"] {
        for (folder, rest) in [("few", "1"), ("many", "5"), ("larger", "3 1000000")] {
            lab.gputrack(&format!("run -o {kind}-{folder} ./shared_helper {kind} 1 {rest}"))
                .exits(0);
        }
        for sides in [["few", "many"], ["many", "few"]] {
            let diff = lab.gputrack(&format!("diff {kind}-{} {kind}-{}", sides[0], sides[1]));
            diff.exits(0).prints("same ").prints("per allocation");
            assert_lacks(diff.stdout.split("Not growing").next().unwrap(), "better");
        }
        lab.gputrack(&format!("check {kind}-few --baseline {kind}-many")).exits(0);
        // Twice the size among twice the calls is the same per call.
        let is_worse = kind != "events";
        lab.gputrack(&format!("diff {kind}-few {kind}-larger")).exits(is_worse.into());
    }
}
