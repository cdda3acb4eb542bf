//! The private memory of forked workers that make no GPU call.

use crate::harness::{Lab, Outcome, source};
use crate::tool::{assert_has, assert_lacks, has, json_of, near};
use gputrack_stubs::CUDA_LOSING_ONCE;
use serde_json::Value;

/// Of both workers, over 20,000 GPU calls.
const GROWTH: f64 = (100 << 20) as f64;

fn lab() -> Lab {
    let lab = Lab::new();
    lab.program("outside/forked_workers.c", &format!("-rdynamic -L{CUDA_LOSING_ONCE} -lcudart"));
    lab
}

/// Its reports go to a folder of the shape's name.
fn run(lab: &Lab, shape: &str) -> (Outcome, Value) {
    let outcome = lab.gputrack(&format!("run -o {shape} ./forked_workers {shape}")).succeeded();
    lab.gputrack(&format!("report {shape} --format json -o {shape}.json")).exits(0);
    (outcome, json_of(&lab.path(&format!("{shape}.json"))))
}

#[test]
fn pages_that_workers_copy_or_allocate_are_growth() {
    let lab = lab();
    for (shape, cause) in
        [("copies", "copies of the parent's pages"), ("allocates", "newly allocated")]
    {
        let (outcome, report) = run(&lab, shape);
        outcome.says("GROWING forked workers").says("2 forked processes").says(cause);
        assert_eq!(has(&outcome.stderr, "NumPy arrays"), shape == "copies");
        let finding = &report["outside"][0];
        assert_eq!(finding["in_workers"], true);
        assert!(near(&finding["bytes"], GROWTH, 0.1), "{finding}");
        assert!(near(&finding["per_call"], GROWTH / 20_000.0, 0.1), "{finding}");
        assert!(near(&report["account"]["workers"], GROWTH, 0.1), "{}", outcome.stderr);
    }
}

#[test]
fn healthy_workers_pass() {
    let lab = lab();
    for shape in
        "only_reads reads_shared_memory starts_slowly fills_its_queue is_replaced".split(' ')
    {
        let (outcome, report) = run(&lab, shape);
        outcome.says("nothing grows");
        assert!(report["account"]["workers"].is_u64(), "{shape}");
        lab.gputrack(&format!("check --strict {shape}")).exits(0);
    }
}

#[test]
fn workers_that_python_spawns_are_measured_too() {
    let lab = Lab::new();
    for (variant, answer) in [("keep", "GROWING forked workers"), ("drop", "nothing grows")] {
        let run = lab.command("run python3 -B").arg(source("outside/spawned_workers.py"));
        let run = run.arg(lab.path(CUDA_LOSING_ONCE).join("libcudart.so")).arg(variant);
        run.native().succeeded().says(answer).says("of private memory in forked workers");
    }
}

#[test]
fn a_fork_that_calls_the_gpu_is_reported_once() {
    let (outcome, _) = run(&lab(), "uses_the_gpu");
    assert_lacks(&outcome.says("GROWING outside GPU calls").stderr, "forked workers");
}

#[test]
fn every_command_knows_the_workers_growth() {
    let lab = lab();
    run(&lab, "only_reads");
    run(&lab, "copies");
    lab.gputrack("check copies").exits(1).prints("GROWING forked workers");
    lab.gputrack("check copies --allow outside").exits(0);
    lab.gputrack("check copies --baseline copies").exits(0);
    lab.gputrack("check copies --baseline only_reads").exits(1);
    lab.gputrack("diff only_reads copies").exits(1).prints("new forked workers");
    lab.gputrack("diff copies only_reads").exits(0).prints("fixed forked workers");
    lab.gputrack("run -o copies ./forked_workers only_reads").exits(0);
    for format in ["text", "markdown", "html"] {
        let page = lab.gputrack(&format!("report copies --format {format}")).succeeded().stdout;
        ["forked workers", "Only in pid", "NumPy"].iter().for_each(|part| assert_has(&page, part));
    }
    lab.gputrack("bundle copies -o leak.tar.gz").exits(0);
    crate::bundle_privacy::archive(&lab);
    lab.gputrack("check gputrack-report/report.json").exits(1).prints("GROWING forked workers");
}
