//! `gputrack repro`: what it hands over is built with `make`, and measured again here.

use crate::harness::{FindingChecks, Lab, Outcome, ReportChecks, Run, available, source, wheels};
use crate::tool::{POCL, assert_has, assert_lacks};
use gputrack_report::Owner;
use gputrack_stubs::{CUDA_LOSING_1152, CUDA_LOSING_1200, CUDA_LOSING_ONCE};

impl Lab {
    /// Builds `./busy` on a cuFFT that loses 320 B whenever a condition holds.
    pub fn build_busy(&self, condition: &str) {
        self.library("libcufft.so.11", "repro/picky_cufft.c", &format!("-DLOSES={condition}"));
        self.program("repro/busy.c", &format!("-l:libcufft.so.11 -L{CUDA_LOSING_ONCE} -lcudart"));
    }

    pub fn build_all_reduce(&self) {
        self.library("libnccl.so.2", "repro/nccl.c", "");
        self.program(
            "repro/all_reduce.c",
            &format!("-l:libnccl.so.2 -L{CUDA_LOSING_ONCE} -lcudart"),
        );
    }
}

/// Runs `repro` with `prepare`'s variables, and checks the two files by themselves, in another
/// folder. Returns what the command printed, and the C.
#[track_caller]
fn reproduces(
    lab: &Lab,
    prepare: impl Fn(Run) -> Run,
    program: &str,
    api: &str,
    bytes: f64,
) -> (Outcome, String) {
    let made = prepare(lab.command(&format!("repro -o out -- {program}"))).native().succeeded();
    ["repro.c", "Makefile"]
        .iter()
        .for_each(|name| lab.write(&format!("vendor/{name}"), lab.read(&format!("out/{name}"))));
    std::fs::remove_dir_all(lab.path("out")).unwrap();
    lab.run("make").args("-B -C vendor").native().succeeded();
    let outcome = prepare(lab.run(lab.path("vendor/repro")).arg("30")).watched().succeeded();
    let report = outcome.report();
    let leak = report.host(api).assert_grows_about(bytes, 0.01).assert_owner(Owner::Library);
    assert_eq!((leak.calls, report.growing().count()), (30, 1), "{}", report.listing());
    let code = lab.read("vendor/repro.c");
    assert!(code.lines().count() <= 120, "{code}");
    (made, code)
}

fn on_pocl(lab: &Lab) -> impl Fn(Run) -> Run {
    |run| run.env("OCL_ICD_VENDORS", POCL).env("POCL_CACHE_DIR", lab.path("pocl"))
}

#[test]
fn a_stripped_program_on_a_stripped_cufft() {
    let lab = Lab::new();
    for (toolkit, bytes, alone) in [
        (CUDA_LOSING_1200, 1200.0, "libcufft.so.7.0.28 version: 7000 growth: +1248.0 B per cycle"),
        (CUDA_LOSING_1152, 1152.0, "libcufft.so.7.5.18"),
    ] {
        lab.program("stand_ins/cuda.c", &format!("-s -L{toolkit} -lcufft -lcudart"));
        let (made, code) =
            reproduces(&lab, |run| run, "./cuda free_null:1 plan:50", "cufftPlanMany", bytes);
        made.prints("CUFFT_C2C, 8)); CHECK(cufftDestroy(plan)); cufftPlanMany keeps")
            .prints("as in your program");
        assert_lacks(&code, "cudaFree");
        lab.run(lab.path("vendor/repro")).arg("200").native().exits(0).prints(alone);
    }
}

#[test]
fn a_library_in_a_folder_whose_name_means_something_to_make() {
    let lab = Lab::new();
    let folder = "it's #1 `a` $(shell touch made) \"b\"";
    std::fs::create_dir(lab.path(folder)).unwrap();
    lab.build_busy("1");
    std::fs::rename(lab.path("libcufft.so.11"), lab.path(folder).join("libcufft.so.11")).unwrap();
    let search = format!("{}", lab.path(folder).display());
    lab.command("repro -o out -- ./busy start:1 here:50")
        .env("LD_LIBRARY_PATH", search)
        .native()
        .exits(0);
    lab.run("make").args("-B -C out").native().succeeded();
    lab.run(lab.path("out/repro")).native().exits(0).prints(folder);
    assert!(!lab.path("out/made").exists());
}

#[test]
fn one_argument_value_among_ten_thousand_unrelated_calls() {
    let lab = Lab::new();
    lab.build_busy("n[0]==1009");
    let (made, _) = reproduces(&lab, |run| run, "./busy start:1 here:3000", "cufftPlanMany", 320.0);
    made.prints("Its cycle: cufftHandle plan; CHECK(cufftPlanMany(&plan, 1, (int[]){1009}, NULL");
    made.prints("your program's calls average");
}

#[test]
fn a_new_thread_for_each_cycle_only_where_the_leak_needs_it() {
    let lab = Lab::new();
    for (condition, needs_threads) in [("plans_on_thread==1", true), ("1", false)] {
        lab.build_busy(condition);
        let (made, code) =
            reproduces(&lab, |run| run, "./busy start:1 on_new_thread:400", "cufftPlanMany", 320.0);
        assert_eq!(code.contains("pthread_create"), needs_threads);
        assert_eq!(made.stdout.contains("only with a new thread"), needs_threads);
        assert_lacks(&code, "cudaMalloc");
    }
}

#[test]
fn a_leak_that_begins_late_or_comes_seldom() {
    let lab = Lab::new();
    for (condition, rate) in [
        ("plans>200", "keeps 320 B per call, as in"),
        ("plans%10==0", "keeps 32 B per call, as in"),
    ] {
        lab.build_busy(condition);
        lab.gputrack(&format!("repro -o {} ./busy start:1 here:400", condition.len()))
            .exits(0)
            .prints(rate);
    }
}

#[test]
fn other_resources_than_the_heap() {
    let lab = Lab::new();
    for (name, effect, measured) in [
        ("files", "dup(0)<0", "+1.0 descriptors per cycle"),
        ("pages", "!mmap(0,8192,3,0x22,-1,0)", "+8192.0 B per cycle of address space"),
        (
            "device",
            "cuMemAlloc_v2(&(CUdeviceptr){0},4096)",
            "keeps 4,096 B of device memory per call",
        ),
    ] {
        lab.build_busy(&format!(
            "{effect} -include unistd.h -include sys/mman.h -include cuda.h -Ldriver -lcuda"
        ));
        lab.gputrack(&format!("repro -o {name} ./busy start:1 here:50")).exits(0).prints(measured);
    }
}

#[test]
fn one_rank_of_many_reducing_part_of_a_pool() {
    let lab = Lab::new();
    lab.build_all_reduce();
    let (_, code) =
        reproduces(&lab, |run| run, "./all_reduce start:1 pooled:50", "ncclAllReduce", 160.0);
    assert_has(
        &code,
        "ncclAllReduce((char *)memory + 512, (char *)memory + 512, 1024, ncclFloat32, ncclSum,",
    );
    assert_has(
        &code,
        "CHECK(ncclCommDestroy(comm)); CHECK(cudaStreamDestroy(stream)); CHECK(cudaFree(memory));",
    );
}

#[test]
fn a_structure_by_value_and_another_librarys_handle() {
    let lab = Lab::new();
    for (library, api, expected) in [
        (
            "libcudart.so.13",
            "cudaMalloc3DArray",
            "{.width = 32, .height = 16, .depth = 8}, cudaArrayLayered)",
        ),
        ("libcublas.so.13", "cublasCreate", "CHECK(cublasDestroy_v2(blas));"),
    ] {
        lab.library(library, "repro/lossy_objects.c", &format!("-DIN_{api}"));
        lab.program("repro/objects.c", &format!("-DIN_{api} -l:{library}"));
        assert_has(&reproduces(&lab, |run| run, "./objects object:50", api, 48.0).1, expected);
    }
}

/// Builds `./compute`, on a CUDA runtime with this file name.
fn build_compute(lab: &Lab, runtime: &str) {
    let libraries = [
        (runtime, "-DCUDART"),
        ("libcublas.so.13", "-DCUBLAS"),
        ("libcublasLt.so.13", "-DCUBLASLT"),
        ("libcurand.so.10", ""),
    ];
    for (name, flags) in libraries {
        lab.library(name, "repro/lossy_compute.c", flags);
    }
    lab.program("repro/compute.c", &libraries.map(|(name, _)| format!("-l:{name}")).join(" "));
}

#[test]
fn launches_factors_and_floating_point_arguments() {
    let lab = Lab::new();
    build_compute(&lab, "libcudart.so.13");
    let launch = "cudaLaunchKernel(function, (dim3){.x = 4, .y = 3, .z = 2}, (dim3){.x = 32,";
    for (cycle, api, expected) in [
        ("launch", "cudaLaunchKernel", launch),
        ("chevrons", "cudaLaunchKernel", launch),
        ("multiply", "cublasDgemm", "CUBLAS_OP_T, 4, 4, 4, (double[]){1.5}, memory, 4,"),
        ("multiply_any_type", "cublasGemmEx", "4, 4, 4, nonzero, memory, CUDA_R_32F, 4,"),
        ("describe", "cublasLtMatmulDescSetAttribute", "&(const void *){(char *)memory + 512}"),
        ("draw", "curandGenerateNormal", "(generator, memory, 16, -0.1f, 2.0f)"),
    ] {
        let program = format!("./compute start:1 {cycle}:50");
        assert_has(&reproduces(&lab, |run| run, &program, api, 48.0).1, expected);
    }
}

#[test]
fn cuda_11_is_called_with_its_own_parameters() {
    let lab = Lab::new();
    build_compute(&lab, "libcudart.so.11.0");
    let (_, code) = reproduces(&lab, |run| run, "./compute update:50", "cudaGraphExecUpdate", 48.0);
    assert_has(&code, "cudaGraphInstantiate(&executable, graph, NULL, NULL, 0)");
}

#[test]
fn a_reproducer_of_part_of_the_leak_is_kept_and_says_so() {
    let lab = Lab::new();
    // Twice as much in a program whose name starts with a b.
    lab.build_busy("*program_invocation_short_name!=98||malloc(320) -include errno.h");
    let (made, _) = reproduces(&lab, |run| run, "./busy start:1 here:100", "cufftPlanMany", 320.0);
    made.prints(
        "keeps 320 B per call, from the same code. That is only part of your program's 640 B",
    );
}

#[test]
fn a_stripped_static_runtime_is_written_as_its_calls_to_the_driver() {
    let lab = Lab::new();
    let parts = ["contexts", "current", "lookup"];
    let parts = parts.map(|part| format!("../../cuda_stubs/cuda/driver_{part}.c")).join(" ");
    let flags = "-Wl,-soname,libcuda.so.1,-Bsymbolic -Wno-unused-parameter";
    lab.library("driver/libcuda.so.1", &format!("repro/lossy_driver.c {parts}"), flags);
    lab.program(
        "stand_ins/cuda.c",
        &format!("-s -L{CUDA_LOSING_ONCE} -Ldriver -l:libcudart_static.a -lcufft -ldl"),
    );
    let (_, code) = reproduces(&lab, |run| run, "./cuda everything:50", "cuStreamDestroy", 48.0);
    assert_has(&code, "CHECK(cuStreamDestroy_v2(stream));");
}

#[test]
fn the_real_nccl_from_python() {
    let python = wheels("nccl-2.28.9").join("bin/python");
    if available(&python) {
        let program = format!("{} {}", python.display(), source("real/nccl_groups.py").display());
        let (made, _) = reproduces(&Lab::new(), |run| run, &program, "ncclGroupEnd", 160.0);
        made.prints(
            "Its cycle: CHECK(ncclGroupStart()); CHECK(ncclGroupEnd()); ncclGroupEnd keeps",
        );
    }
}

#[test]
fn the_real_clfft() {
    let lab = Lab::new();
    let Some(program) = lab.build_clfft("") else { return };
    let (_, code) = reproduces(&lab, on_pocl(&lab), &program, "clfftBakePlan", 600.0);
    assert_has(&code, "CLFFT_1D, (size_t[]){64}");
    assert_has(&code, "CHECK(clfftTeardown());");
}

#[test]
fn the_real_pocl_without_the_programs_kernel() {
    if available(POCL) {
        let lab = Lab::new();
        lab.program("real/opencl.c", "-lOpenCL");
        let (made, code) = reproduces(
            &lab,
            on_pocl(&lab),
            "./opencl start:1 program:12 stop:1",
            "clBuildProgram",
            16.0,
        );
        made.prints("none of your data or source");
        assert_lacks(&code, "++*value");
    }
}

/// Plants a leak in one OpenCL function, above the real PoCL.
fn planted(function: &str, condition: &str, cycles: &str) -> Option<(Outcome, String)> {
    available(POCL).then(|| {
        let lab = Lab::new();
        let layer = lab.library(
            "layer.so",
            "repro/opencl_layer.c",
            &format!("-DFAULTY={function} -DLOSES={condition}"),
        );
        lab.program("repro/opencl_work.c", "-lOpenCL");
        let prepare = |run| on_pocl(&lab)(run).env("OPENCL_LAYERS", &layer);
        reproduces(&lab, prepare, &format!("./opencl_work start:1 {cycles} stop:1"), function, 96.0)
    })
}

#[test]
fn opencl_objects_structures_and_data() {
    for (function, cycles, expected) in [
        ("clEnqueueUnmapMemObject", "map:40", "&(cl_buffer_region){.size = 64}"),
        ("clEnqueueWriteImage", "map:10 image:40", ".image_channel_order = CL_RGBA"),
        (
            "clCreateCommandQueue",
            "by_type:40",
            "{CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0}",
        ),
        ("clCreateKernel", "refused:40", "It fails in the real program too"),
        ("clSetKernelArg", "prepare:1 launch:40 finish:1", "kernel void empty(int a0, int a1) {}"),
    ] {
        let Some((_, code)) = planted(function, "1", cycles) else { return };
        assert_has(&code, expected);
        ["confidential", "secret_sauce", "FACTOR"].iter().for_each(|own| assert_lacks(&code, own));
    }
}

#[test]
fn a_leak_that_needs_the_programs_kernel_says_that_it_holds_it() {
    // Only for a kernel whose name starts with an s.
    let Some((made, code)) = planted("clCreateKernel", "*(char*)b==115", "own_kernel:12") else {
        return;
    };
    made.prints("It holds your kernel's source");
    assert_has(&code, r#""/* confidential \?\?/ \"*/\n" "kernel void secret_sauce("#);
}
