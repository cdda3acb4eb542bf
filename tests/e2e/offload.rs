//! OpenMP offload and SYCL's Unified Runtime, with the processor for a device.

use crate::harness::{FindingChecks, Lab, ReportChecks, Run, available, source, wheels};
use gputrack_ledger::options;
use gputrack_report::Resource::{Device, Handle};
use gputrack_report::{Owner, Report, Warning};

const CLANG: &str = "/usr/bin/clang-14";
const LLVM_LIBRARIES: &str = "/usr/lib/llvm-14/lib";

/// The run must print what it does without the shim.
fn report(run: &Run, cycles: &str) -> Report {
    run.clone().args(cycles).same_as_native().succeeded().report()
}

#[test]
fn openmp() {
    if !available(CLANG) || !available(format!("{LLVM_LIBRARIES}/libomptarget.so")) {
        return;
    }
    let lab = Lab::new();
    let device = format!("-fopenmp-targets={}-pc-linux-gnu", std::env::consts::ARCH);
    let flags = format!("-g -Wall -Wextra -Werror -fopenmp {device} -L{LLVM_LIBRARIES} -o openmp");
    let compiler = lab.run(CLANG).args(&flags).arg("-I").arg(source(""));
    compiler.arg(source("real/openmp.c")).native().succeeded();
    let run = lab.run(lab.path("openmp")).env("LD_LIBRARY_PATH", LLVM_LIBRARIES);

    let clean = report(&run, "allocation:100 data:100");
    clean.assert_clean();
    assert_eq!(clean.calls("__tgt_target_mapper"), 100);

    let forgotten = report(&run, "forget_allocation:100");
    let allocations = forgotten.finding("omp_target_alloc", Handle).assert_grows_about(1.0, 1e-9);
    allocations.assert_owner(Owner::Application);
    forgotten.host("omp_target_alloc").assert_grows(4096.0, 1.0).assert_owner(Owner::Application);

    let entered = report(&run, "forget_data:100");
    let data = entered.host("__tgt_target_data_begin_mapper").assert_owner(Owner::Unknown);
    assert!(data.evidence.as_ref().unwrap().contains("called 100 times and undone 0 times"));
}

#[test]
fn unified_runtime() {
    let install = wheels("sycl");
    let (headers, libraries) = (install.join("include"), install.join("lib"));
    if !available(libraries.join("libur_loader.so")) {
        return;
    }
    let lab = Lab::new();
    let flags = format!("-isystem{} -L{} -lur_loader", headers.display(), libraries.display());
    let run = lab.run(lab.program("real/unified_runtime.c", &flags));
    let run = run.env("UR_ADAPTERS_FORCE_LOAD", libraries.join("libur_adapter_opencl.so"));
    let run = run.env("OCL_ICD_VENDORS", lab.path("include"));
    let run = run.env("OCL_ICD_FILENAMES", libraries.join("libintelocl.so"));

    let clean = report(&run, "start:1 buffer:100");
    clean.assert_clean();
    assert_eq!((clean.calls("urMemRelease"), clean.calls("clReleaseMemObject")), (100, 0));

    let forgotten = report(&run, "start:1 forget_buffer:100");
    forgotten.finding("urMemBufferCreate", Device).assert_grows(4096.0, 1.0);
    for finding in forgotten.growing() {
        finding.assert_owner(Owner::Application);
    }

    report(&run, "start:1 rectangles:100").assert_clean();
    let forgotten = report(&run, "start:1 forget_rectangles:100");
    for verb in ["Write", "Copy", "Read"] {
        let events = forgotten.finding(&format!("urEnqueueMemBuffer{verb}Rect"), Handle);
        events.assert_grows_about(1.0, 1e-9).assert_owner(Owner::Application);
    }
    let leaks = forgotten.growing().filter(|finding| finding.caused_by.is_none());
    let types = Vec::from_iter(leaks.map(|finding| finding.key.handle_type.as_deref()));
    assert_eq!(types, [Some("UR event"); 3]);
}

#[test]
fn sycl_with_the_unified_runtime_linked_in() {
    let (install, driver) = (wheels("sycl-newest"), wheels("sycl").join("lib"));
    if !available(install.join("lib/libsycl.so")) || !available(&driver) {
        return;
    }
    let lab = Lab::new();
    let flags =
        format!("-std=c++17 -O0 -w -isystem{0}/include -L{0}/lib -lsycl", install.display());
    let run = lab.run(lab.program("real/sycl.cpp", &flags));
    let run = run.env("OCL_ICD_VENDORS", lab.path("include")).env("LD_LIBRARY_PATH", &driver);
    let run = run.env("OCL_ICD_FILENAMES", driver.join("libintelocl.so"));

    let clean = report(&run, "free");
    clean.assert_clean();
    assert_eq!((clean.calls("urUSMFree"), clean.calls("clWaitForEvents")), (100, 0));

    assert_eq!(clean.warning(Warning::DRIVER_NAMES), None);
    let unpatched = report(&run.clone().env(options::NO_PATCH, "1"), "free");
    assert!(unpatched.warning(Warning::DRIVER_NAMES).is_some());

    let forgotten = report(&run, "forget");
    forgotten.finding("urUSMSharedAlloc", Handle).assert_grows_about(1.0, 1e-9);
    for finding in forgotten.growing() {
        finding.assert_owner(Owner::Application);
    }
}
