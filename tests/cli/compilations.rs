//! A program that compiles again and again: with the real NVRTC and PoCL, and stand-ins for frameworks.

use crate::harness::{Lab, Outcome, ReportChecks, available, source, wheels};
use crate::tool::line_marked;
use gputrack_report::{Finding, Owner, Report, Resource, Verdict};
use std::fs;

const STEPS: &str = "compilers/steps.py";
const POCL: &str = "/etc/OpenCL/vendors/pocl.icd";
const INDUCTOR: &str = "torch._inductor.compile_fx";

/// None where Python is missing.
fn run(compiler: &str, arguments: &str) -> Option<(Outcome, Report)> {
    let python = Some(wheels("pyopencl").join("bin/python")).filter(|python| available(python))?;
    let lab = Lab::new();
    lab.library("libcuda.so.1", "compilers/driver.c", "");
    if compiler != "opencl" && !compiler.contains('/') {
        let file = lab.path(&format!("site-packages/{}.py", compiler.replace('.', "/")));
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::copy(source("compilers/jit.py"), file).unwrap();
    }
    let run = lab.command("run --").arg(python).arg(source(STEPS)).arg(compiler).args(arguments);
    let run = run.env("PYTHONPATH", lab.path("site-packages")).env("OCL_ICD_VENDORS", POCL);
    let outcome = run.env("XDG_CACHE_HOME", lab.path("cache")).native().succeeded();
    let report = serde_json::from_slice(&fs::read(&outcome.files()[0]).unwrap()).unwrap();
    Some((outcome, report))
}

fn causes(report: &Report) -> Vec<(Option<&str>, Resource, Owner)> {
    let causes = report.growing().filter(|finding| finding.caused_by.is_none());
    causes.map(|it: &Finding| (it.compiler.as_deref(), it.key.resource, it.owner)).collect()
}

fn again(name: &str, mark: &str) -> String {
    format!("{name} compiles again and again at steps.py:{}", line_marked(STEPS, mark))
}

fn assert_twins_are_clean(compiler: &str, option: &str) {
    for shapes in ["warm_up", "buckets"] {
        let (_, report) = run(compiler, &format!("{shapes} {option}")).unwrap();
        report.assert_clean();
        let is_doubted = |it: &Finding| it.key.is_code() && it.verdict == Verdict::Inconclusive;
        assert!(!report.findings.iter().any(is_doubted), "{}", report.listing());
    }
}

#[test]
fn a_frameworks_compilations_are_one_finding_with_all_that_they_keep() {
    for (module, name, advice) in [
        (INDUCTOR, "torch.compile", "dynamic=True"),
        ("jax._src.compiler", "JAX", "Pad inputs"),
        ("triton.compiler.compiler", "Triton", "tl.constexpr"),
        ("numba_cuda.numba.cuda.core.compiler_lock", "Numba", "Define each kernel once"),
    ] {
        let Some((outcome, report)) = run(module, "ever_new") else { return };
        assert_eq!(causes(&report), [(Some(name), Resource::Handle, Owner::Application)]);
        outcome
            .says(&format!("{}: 200 modules for 2,000 launches.", again(name, "jit")))
            .says(advice);
        outcome
            .says("Each module keeps about 1.0 MiB of host memory and 4,096 B of device memory.");
        assert!(report.host("cuLaunchKernel").caused_by.is_some(), "{}", report.listing());
    }
    assert_twins_are_clean(INDUCTOR, "");
}

#[test]
fn so_are_compilations_that_load_no_new_code() {
    let Some((outcome, report)) = run(INDUCTOR, "ever_new host_only") else { return };
    assert_eq!(causes(&report), [(Some("torch.compile"), Resource::Host, Owner::Application)]);
    outcome.says(&again("torch.compile", "jit"));
    assert_twins_are_clean(INDUCTOR, "host_only");
}

#[test]
fn other_growth_is_not_put_on_a_compiler() {
    let Some((_, report)) = run(INDUCTOR, "ever_new keep_results") else { return };
    let heap = (None, Resource::Host, Owner::Unknown);
    let modules = (Some("torch.compile"), Resource::Handle, Owner::Application);
    assert_eq!(causes(&report), [modules, heap]);
    assert_eq!(causes(&run(INDUCTOR, "warm_up keep_results").unwrap().1), [heap]);

    let (_, report) = run("plugins.loader", "ever_new").unwrap();
    assert_eq!(causes(&report).len(), 3, "{}", report.listing());
    assert!(report.findings.iter().all(|finding| finding.compiler.is_none()));
}

#[test]
fn the_real_nvrtc_compiles_again_and_again() {
    let nvrtc = wheels("nvrtc");
    if !available(&nvrtc) {
        return;
    }
    let nvrtc = crate::regions::packages_of(&nvrtc).join("nvidia/cu13/lib/libnvrtc.so.13");
    let nvrtc = nvrtc.to_str().unwrap();
    let Some((outcome, report)) = run(nvrtc, "ever_new") else { return };
    assert_eq!(causes(&report), [(Some("NVRTC"), Resource::Handle, Owner::Application)]);
    outcome.says(&again("NVRTC", "nvrtc")).says("Compile each source once");
    assert_twins_are_clean(nvrtc, "");
}

#[test]
fn so_does_pocl_under_pyopencl() {
    let Some((outcome, report)) = available(POCL).then(|| run("opencl", "ever_new")).flatten()
    else {
        return;
    };
    assert_eq!(causes(&report), [(Some("OpenCL"), Resource::Handle, Owner::Application)]);
    outcome.says(&again("OpenCL", "opencl"));
    assert_twins_are_clean("opencl", "");
}
