//! Each library is watched with no option, on a stand-in that loses 96 B in one function.

use crate::harness::{FindingChecks, Lab, ReportChecks};
use gputrack_apis::base_name;
use gputrack_report::Owner::{self, Application, Library, Unknown};
use gputrack_report::Resource::Handle;

/// The owner is unknown where the handle table can't vouch for the application.
const PLANTED: &[(&str, &str, &str, Owner)] = &[
    ("tensorrt", "libnvinfer.so.10", "createInferRuntime_INTERNAL", Unknown),
    ("nvdec", "libnvcuvid.so.1", "cuvidDecodePicture", Library),
    ("nvjpeg", "libnvjpeg.so.13", "nvjpegDecode", Library),
    ("npp", "libnppig.so.13", "nppiResize_8u_C3R_Ctx", Library),
    ("cutensor", "libcutensor.so.2", "cutensorContract", Library),
    ("nvml", "libnvidia-ml.so.1", "nvmlDeviceGetMemoryInfo_v2", Library),
    ("rocblas", "librocblas.so.4", "rocblas_sgemm", Library),
    ("hipblaslt", "libhipblaslt.so.0", "hipblasLtMatmul", Library),
    ("miopen", "libMIOpen.so.1", "miopenConvolutionForward", Library),
    ("rocsparse", "librocsparse.so.1", "rocsparse_spmv", Library),
    ("rccl", "librccl.so.1", "ncclAllReduce", Library),
    ("opengl", "libEGL.so.1", "eglSwapBuffers", Unknown),
    ("opengl", "libGLESv2.so.2", "glDrawArrays", Unknown),
    ("unified-runtime", "libur_loader.so.0", "urQueueFinish", Library),
    ("openmp", "libomptarget.so.19.1", "__tgt_target_kernel", Unknown),
    (
        "hip",
        "libamdhip64.so.6",
        "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjm",
        Library,
    ),
];

#[test]
fn a_planted_leak_is_charged_to_its_api_at_the_exact_rate() {
    let lab = Lab::new();
    let mut run = lab.run(lab.program("stand_ins/call_by_name.c", ""));
    for (_, library, symbol, _) in PLANTED {
        let path = lab.library(library, "stand_ins/planted.c", &format!("-DFUNCTION={symbol}"));
        run = run.arg(path).arg(symbol);
    }
    let report = run.report();
    for &(family, _, symbol, owner) in PLANTED {
        let leak = report.host(base_name(symbol)).assert_grows(96.0, 1.0).assert_owner(owner);
        assert_eq!(leak.key.library, family);
    }
    assert_eq!(report.calls("hipExtModuleLaunchKernel"), 100);
}

#[test]
fn nvenc_is_watched_through_its_table_of_functions() {
    let lab = Lab::new();
    lab.library("libnvidia-encode.so", "stand_ins/nvenc.c", "-s");
    let run = lab.run(lab.program("stand_ins/nvenc_user.c", "-lnvidia-encode")).arg("start:1");
    let report = run.clone().arg("encode:100").report();
    report.host("nvEncEncodePicture").assert_grows(96.0, 1.0).assert_owner(Library);
    assert_eq!(report.growing().count(), 1, "{}", report.listing());

    let report = run.arg("forget_bitstream:100").report();
    let buffers = report.finding("nvEncCreateBitstreamBuffer", Handle);
    buffers.assert_grows_about(1.0, 1e-9).assert_owner(Application);
}
