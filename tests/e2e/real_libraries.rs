//! Real libraries that need no GPU, in the versions that scripts/install-test-deps installs.
//!
//! `GPUTRACK_TEST_REPEAT=50` repeats each clean cycle that often, to look for rare false alarms.

use crate::harness::{FindingChecks, Lab, ReportChecks, available, source, wheels};
use crate::reachability::assert_nothing_lost;
use gputrack_report::Resource::{Device, Handle};
use gputrack_report::{Owner, Reachability, Report, Verdict, Warning};
use std::env;
use std::path::{Path, PathBuf};

/// A program's source, the libraries that it links, and a header that shows they are installed.
struct Program(&'static str, &'static str, &'static str);

const OPENCL: Program = Program("real/opencl.c", "-lOpenCL", "CL/cl.h");
const CLFFT: Program = Program("real/clfft.c", "-lclFFT -lOpenCL", "clFFT.h");
const CLBLAST: Program = Program("real/clblast.c", "-lclblast -lOpenCL", "clblast_c.h");
const WORKERS: Program = Program("real/workers.c", "-lOpenCL", "CL/cl.h");
const VULKAN: Program = Program("real/vulkan.c", "-lvulkan", "vulkan/vulkan.h");

const POCL: &str = "/etc/OpenCL/vendors/pocl.icd";
const OCLGRIND: &str = "/usr/lib/oclgrind/liboclgrind-rt-icd.so";
const CLEAN_CYCLES: &str = "start:1 context:100 queue:100 buffer:100 kernel:100 launch:100 stop:1";

fn fpga_emulator() -> PathBuf {
    wheels("fpga-emulator").join("lib/libintelocl_emu.so")
}

fn lavapipe() -> String {
    format!("/usr/share/vulkan/icd.d/lvp_icd.{}.json", env::consts::ARCH)
}

impl Program {
    /// Runs the cycles `times` times on one driver, and checks each report.
    fn check_runs(&self, times: u32, driver: &Path, cycles: &str, check: impl Fn(&Report)) {
        let Self(source, libraries, header) = self;
        if available(Path::new("/usr/include").join(header)) && available(driver) {
            let lab = Lab::new();
            let run = lab.run(lab.program(source, libraries)).args(cycles);
            let run = run.env("OCL_ICD_VENDORS", driver).env("VK_ICD_FILENAMES", driver);
            let run = run.env("XDG_CACHE_HOME", lab.path("cache"));
            (0..times).for_each(|_| check(&run.report()));
        }
    }

    fn check(&self, driver: impl AsRef<Path>, cycles: &str, check: impl Fn(&Report)) {
        self.check_runs(1, driver.as_ref(), cycles, check);
    }

    fn check_clean(&self, driver: impl AsRef<Path>, cycles: &str, check: impl Fn(&Report)) {
        let times = env::var("GPUTRACK_TEST_REPEAT").map_or(1, |times| times.parse().unwrap());
        self.check_runs(times, driver.as_ref(), cycles, |report| {
            report.assert_clean();
            assert_eq!(report.warning(Warning::MIXED_INSTALL), None);
            check(report);
        });
    }
}

#[track_caller]
fn assert_all_the_applications(report: &Report) {
    for finding in report.growing() {
        finding.assert_owner(Owner::Application);
    }
}

#[test]
fn pocl_clean_cycles() {
    OPENCL.check_clean(POCL, CLEAN_CYCLES, |report| {
        assert_eq!(report.calls("clEnqueueNDRangeKernel"), 100);
    });
}

#[test]
fn fpga_emulator_clean_cycles() {
    OPENCL.check_clean(fpga_emulator(), CLEAN_CYCLES, |report| {
        assert_eq!(report.calls("clCreateContext"), 101);
        report.host("clCreateContext").assert_verdict(Verdict::OneTime);
    });
}

#[test]
fn pocl_keeps_16_bytes_of_every_build() {
    OPENCL.check(POCL, "start:1 program:30 stop:1", |report| {
        let leak = report.host("clBuildProgram").assert_grows(16.0, 1.0);
        leak.assert_owner(Owner::Library);
        assert_eq!(leak.reachability, Some(Reachability::StillReferenced));
        assert_eq!(report.growing().count(), 1, "{}", report.listing());
    });
}

#[test]
fn pocl_shows_its_leak_in_ten_builds() {
    OPENCL.check(POCL, "start:1 program:10 stop:1", |report| {
        report.host("clBuildProgram").assert_grows(16.0, 1.0);
    });
}

#[test]
fn oclgrind_grows_until_its_context_is_released() {
    OPENCL.check(OCLGRIND, "start:1 program:40 stop:1", |report| {
        let leak = report.host("clBuildProgram").assert_grows_about(1000.0, 0.5);
        assert_eq!(leak.assert_owner(Owner::Library).freed_by.as_deref(), Some("clReleaseContext"));
    });
}

#[test]
fn pocl_forgotten_events() {
    OPENCL.check(POCL, "start:1 forget_event:200 stop:1", |report| {
        let events = report.finding("clEnqueueNDRangeKernel", Handle).assert_grows_about(1.0, 1e-9);
        assert_eq!(events.key.handle_type.as_deref(), Some("event"));
        // A worker thread may not yet have freed the last command when the program ends.
        let memory = report.host("clEnqueueNDRangeKernel").assert_grows_about(256.0, 0.02);
        assert_eq!(memory.caused_by.as_ref(), Some(&events.key));
        assert_all_the_applications(report);
    });
}

#[test]
fn pocl_contexts_pinned_by_one_forgotten_event_each() {
    OPENCL.check(POCL, "start:1 pin_context:200 stop:1", |report| {
        let events = report.finding("clEnqueueFillBuffer", Handle).assert_grows_about(1.0, 1e-9);
        assert_eq!(report.host("clCreateContext").caused_by.as_ref(), Some(&events.key));
        assert_all_the_applications(report);
    });
}

#[test]
fn pocl_buffers_retained_once_too_often() {
    OPENCL.check(POCL, "start:1 retain_without_release:200 stop:1", |report| {
        report.finding("clCreateBuffer", Device).assert_grows(4096.0, 1.0);
        assert!(report.growing().all(|row| row.key.api == "clCreateBuffer"));
        assert_all_the_applications(report);
    });
}

#[test]
fn pocl_mappings_that_are_never_unmapped() {
    for (cycle, api) in [
        ("forget_mapping", "clEnqueueMapBuffer"),
        ("release_while_mapped", "clEnqueueMapBuffer"),
        ("forget_image_mapping", "clEnqueueMapImage"),
    ] {
        OPENCL.check(POCL, &format!("start:1 {cycle}:200"), |report| {
            let mappings = report.finding(api, Handle).assert_grows_about(1.0, 1e-9);
            let evidence = mappings.evidence.as_deref().unwrap();
            assert!(evidence.starts_with("200 mappings made at opencl.c:"), "{evidence}");
            assert_eq!(report.host(api).caused_by.as_ref(), Some(&mappings.key));
            assert_all_the_applications(report);
        });
    }
    OPENCL.check_clean(POCL, "start:1 mapping:200 image_mapping:200 stop:1", |report| {
        assert_eq!(report.calls("clEnqueueUnmapMemObject"), 400);
    });
}

#[test]
fn clfft_loses_600_bytes_of_every_plan() {
    CLFFT.check(POCL, "start:1 set_up:1 plan:50 tear_down:1 stop:1", |report| {
        let leak = report.host("clfftBakePlan").assert_grows(600.0, 1.0);
        leak.assert_owner(Owner::Library);
        assert_eq!(leak.reachability, Some(Reachability::Lost));
        let allocator = leak.stacks[0]
            .frames
            .iter()
            .find(|frame| !gputrack_report::callers::is_runtime(frame))
            .unwrap();
        assert_eq!(allocator.module.as_ref(), Some(&report.library("clfft").path));
        assert_eq!(report.growing().count(), 1, "{}", report.listing());
    });
}

#[test]
fn clblast_clean_cycles() {
    CLBLAST.check_clean(POCL, "start:1 scale:100", |report| {
        assert_eq!(report.calls("CLBlastSscal"), 100);
        assert_eq!(report.calls("clEnqueueNDRangeKernel"), 0);
    });
}

#[test]
fn clblast_events_that_the_application_forgets() {
    CLBLAST.check(POCL, "start:1 forget_event:100", |report| {
        report.finding("CLBlastSscal", Handle).assert_grows_about(1.0, 1e-9);
        assert_all_the_applications(report);
    });
}

#[test]
fn lavapipe_clean_cycles() {
    VULKAN.check_clean(lavapipe(), "start:1 fence:200", |report| {
        assert_eq!((report.calls("vkCreateFence"), report.calls("vkDestroyFence")), (200, 200));
    });
}

#[test]
fn lavapipe_forgotten_fences_are_not_put_on_the_library() {
    VULKAN.check(lavapipe(), "start:1 forget_fence:200", |report| {
        let fences = report.host("vkCreateFence").assert_verdict(Verdict::Growing);
        assert_ne!(fences.owner, Owner::Library);
    });
}

#[test]
fn lavapipe_objects_end_with_their_pool_or_one_by_one() {
    for cycles in
        ["open_pools:1 free_each:200", "open_pools:1 reset_sets:200", "pools_for_a_frame:200"]
    {
        VULKAN.check_clean(lavapipe(), &format!("start:1 {cycles}"), assert_nothing_lost);
    }
}

#[test]
fn lavapipe_objects_that_pile_up_in_a_pool_are_the_applications() {
    for (cycle, api) in [
        ("forget_commands", "vkAllocateCommandBuffers"),
        ("forget_sets", "vkAllocateDescriptorSets"),
    ] {
        VULKAN.check(
            lavapipe(),
            &format!("start:1 open_pools:1 {cycle}:200 close_pools:1"),
            |report| {
                let objects = report.finding(api, Handle).assert_grows_about(2.0, 0.01);
                assert_eq!(report.host(api).caused_by.as_ref(), Some(&objects.key));
                assert_all_the_applications(report);
            },
        );
    }
}

#[test]
fn what_running_threads_hold_at_exit_is_not_lost() {
    WORKERS.check_runs(
        5,
        POCL.as_ref(),
        "start:1 worker:64 await_1000_buffers:20",
        assert_nothing_lost,
    );
}

#[test]
fn what_running_threads_forgot_is_lost() {
    WORKERS.check(POCL, "start:1 forgetful_worker:16 await_1000_buffers:20", |report| {
        let buffers = report.finding("clCreateBuffer", Handle).assert_owner(Owner::Application);
        assert_eq!(buffers.reachability, Some(Reachability::Lost));
    });
}

fn check_nccl(version: &str, check: impl Fn(&Report)) {
    let python = wheels(&format!("nccl-{version}")).join("bin/python");
    if available(&python) {
        let report = Lab::new().run(python).arg(source("real/nccl_groups.py")).report();
        assert_eq!(report.library("nccl").version.as_deref(), Some(version));
        assert_eq!(report.calls("ncclGroupEnd"), 200);
        check(&report);
    }
}

#[test]
fn nccl_2_28_keeps_160_bytes_of_every_group() {
    check_nccl("2.28.9", |report| {
        report.host("ncclGroupEnd").assert_grows(160.0, 1.0).assert_owner(Owner::Library);
    });
}

#[test]
fn nccl_2_29_keeps_nothing() {
    check_nccl("2.29.7", Report::assert_clean);
}
