//! Objects that a library asks for, and not the application: who is named, and where.

use crate::harness::{FindingChecks, Lab, ReportChecks, Run};
use gputrack_ledger::options;
use gputrack_report::Resource::{Device, Handle};
use gputrack_report::text::frames;
use gputrack_report::{Finding, Owner};
use gputrack_stubs::CUDA_LOSING_ONCE;

/// A program whose library forgets an event in `function`.
fn layered(lab: &Lab, library: &str, function: &str, flags: &str) -> Run {
    let flags = format!("-DFUNCTION={function} {flags} -L{CUDA_LOSING_ONCE} -lcudart");
    lab.library(&format!("lib{library}.so"), "stand_ins/layer.c", &flags);
    lab.run(lab.program("stand_ins/layer_user.c", &format!("-l{library} {flags}")))
}

#[track_caller]
fn assert_says(finding: &Finding, owner: Owner, words: &str) {
    let evidence = finding.assert_owner(owner).evidence.as_deref().unwrap();
    assert!(evidence.contains(words), "{evidence}");
}

#[test]
fn a_listed_library_is_blamed_for_what_it_keeps_for_each_thread() {
    let report = layered(&Lab::new(), "nppial", "nppiAdd_8u_C1R_Ctx", "").report();
    let events = report.finding("nppiAdd_8u_C1R_Ctx", Handle).assert_grows_about(1.0, 1e-9);
    assert_says(events, Owner::Library, "100 events made inside the call are held by libnppial");
}

#[test]
fn an_unlisted_library_is_named_with_the_option_that_watches_it() {
    let lab = Lab::new();
    let run = layered(&lab, "magma", "magma_sgetrf", "-s");
    let report = run.report();
    assert_eq!(report.growing().count(), 2, "{}", report.listing());
    for finding in report.growing() {
        assert_says(finding, Owner::Unknown, "--library libmagma:magma watches it");
    }
    let watched = run.env(options::LIBRARY, "libmagma:magma").report();
    watched.finding("magma_sgetrf", Handle).assert_grows_about(1.0, 1e-9);
}

#[test]
fn a_library_that_is_linked_statically_is_named() {
    for (function, debug, owner, words) in [
        ("nvjpegDecode", "-g0", Owner::Unknown, "nvJPEG asked for them in nvjpegDecode"),
        ("cublasLtMatmul", "-g0", Owner::Unknown, "cuBLASLt asked for them"),
        ("cublasHelper", "-g", Owner::Application, "100 events created at layer.c:"),
    ] {
        let lab = Lab::new();
        let flags = format!("-DFUNCTION={function} {debug} -L{CUDA_LOSING_ONCE} -lcudart");
        let report = lab.run(lab.program("stand_ins/layer_user.c stand_ins/layer.c", &flags));
        assert_says(report.report().finding("cudaEventCreate", Handle), owner, words);
    }
}

#[test]
fn nobody_is_blamed_beneath_a_virtual_function() {
    let lab = Lab::new();
    let report = layered(&lab, "nvinfer", "createInferRuntime_INTERNAL", "-DINDIRECT").report();
    assert_eq!(report.growing().count(), 2, "{}", report.listing());
    for finding in report.growing() {
        assert_says(finding, Owner::Unknown, "TensorRT made these calls");
    }
}

#[test]
fn the_place_is_the_users_line_and_not_a_template_in_a_header() {
    for level in ["-O0", "-O2"] {
        let lab = Lab::new();
        let flags = format!("{level} -L{CUDA_LOSING_ONCE} -lcudart");
        let report = lab.run(lab.program("stand_ins/templates.cpp", &flags)).report();
        let memory = report.finding("cudaMalloc", Device);
        assert_says(memory, Owner::Application, "made at templates.cpp:12,");
        assert_eq!(frames::outline(&memory.stacks[0]), "cudaMalloc < main (templates.cpp:12)");
    }
}
