//! A known cache is recognised by its library and within its bound, and a remedy needs its evidence.

use crate::harness::{FindingChecks, Lab, ReportChecks};
use crate::reachability::assert_nothing_lost;
use crate::subjects::cuda_report;
use gputrack_report::Resource::Handle;
use gputrack_report::{Finding, Owner, Report, Verdict};
use gputrack_stubs::CUDA_LOSING_ONCE;
use std::fs;

/// The report on cycles of stand_ins/pool_user.c, whose objects the file at this path makes.
fn pool_report(path: &str, cycles: &str) -> Report {
    let (lab, cuda) = (Lab::new(), format!("-L{CUDA_LOSING_ONCE} -lcudart -lcufft"));
    fs::create_dir_all(lab.path(path).parent().unwrap()).unwrap();
    lab.library(path, "stand_ins/event_pool.c", &format!("-Wl,-soname,./{path} {cuda}"));
    lab.library("libnccl.so", "stand_ins/collectives.c", "");
    let program = lab.program("stand_ins/pool_user.c", &format!("{path} -lnccl {cuda}"));
    lab.run(program).args(cycles).report()
}

#[track_caller]
fn assert_cache(finding: &Finding, words: Option<&str>) {
    finding.assert_verdict(if words.is_some() { Verdict::Inconclusive } else { Verdict::Growing });
    let remedy = finding.remedy.as_deref();
    assert!(words.map_or(remedy.is_none(), |it| remedy.unwrap().contains(it)), "{remedy:?}");
}

/// The events of PyTorch's all_reduce come back to their pool every 100 ms.
#[test]
fn pytorchs_events_are_nccls_pool_only_in_a_program_that_calls_nccl() {
    for (path, cycles, words) in [
        ("lib/libtorch_cuda.so", "collective:500", Some("TORCH_NCCL_CUDA_EVENT_CACHE")),
        ("lib/libtorch_cuda.so", "event:500", None),
        ("libtorch_cuda/libother.so", "collective:500", None),
    ] {
        let report = pool_report(path, cycles);
        let events = report.finding("cudaEventCreate", Handle);
        assert_cache(events, words);
        report.host("cudaEventCreate").assert_verdict(events.verdict);
    }
}

#[test]
fn plans_are_cupys_cache_only_if_cupy_made_them_and_they_fit() {
    let cupy = "site-packages/cupy/cuda/cufft.abi3.so";
    for (path, cycles, words) in [
        (cupy, "plan:16", Some("get_plan_cache")),
        (cupy, "plan:3000", None),
        ("cupy-bench/libfft.so", "plan:16", None),
        ("cupy-bench/fft.abi3.so", "plan:3000", None),
    ] {
        assert_cache(pool_report(path, cycles).finding("cufftCreate", Handle), words);
    }
}

#[test]
fn a_plan_that_was_overwritten_has_a_remedy() {
    let report = cuda_report("overwrite_plan:100");
    let remedy = report.finding("cufftCreate", Handle).remedy.as_deref();
    assert!(remedy.is_some_and(|it| it.contains("cufftMakePlanMany")), "{remedy:?}");
}

#[test]
fn the_events_in_a_cublas_handle_are_not_the_applications() {
    let (lab, cuda) = (Lab::new(), format!("-L{CUDA_LOSING_ONCE} -lcudart"));
    lab.library("libcublas.so", "stand_ins/blas.c", &cuda);
    let run = lab.run(lab.program("stand_ins/blas_user.c", &format!("-lcublas {cuda}")));
    assert_nothing_lost(&run.clone().args("work:1 hold:20 work:2000").report());

    let report = run.args("work:1 forget:100").report();
    let handles = report.growing().find(|it| it.key.handle_type.as_deref() == Some("handle"));
    handles.unwrap().assert_owner(Owner::Application);
}
