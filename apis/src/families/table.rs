//! The table of built-in families. A new GPU library is a row here.

use super::family::Ecosystem::{self, Cuda, Hip, LevelZero, OpenCl, Other, Vulkan};
use super::family::{Family, library_stem};

/// Words of stack arguments. Runtimes are called most often; maths routines take more arguments.
const RUNTIME: usize = 32;
pub(super) const MATHS: usize = 64;

#[rustfmt::skip]
pub static FAMILIES: &[Family] = &[
    row("cudart",     "CUDA runtime", Cuda,      RUNTIME, &["libcudart"],                    &["cuda"]),
    row("cuda",       "CUDA driver",  Cuda,      RUNTIME, &["libcuda"],                      &["cu"]),
    row("cufft",      "cuFFT",        Cuda,      MATHS,   &["libcufft"],                     &["cufft"]),
    row("cublas",     "cuBLAS",       Cuda,      MATHS,   &["libcublas"],                    &["cublas"]),
    row("cublaslt",   "cuBLASLt",     Cuda,      MATHS,   &["libcublasLt"],                  &["cublasLt"]),
    row("cusolver",   "cuSOLVER",     Cuda,      MATHS,   &["libcusolver", "libcusolverMg"], &["cusolver"]),
    row("cusparse",   "cuSPARSE",     Cuda,      MATHS,   &["libcusparse"],                  &["cusparse"]),
    row("curand",     "cuRAND",       Cuda,      MATHS,   &["libcurand"],                    &["curand"]),
    row("cudnn",      "cuDNN",        Cuda,      MATHS,   &["libcudnn", "libcudnn_*"],       &["cudnn"]),
    row("nvrtc",      "NVRTC",        Cuda,      RUNTIME, &["libnvrtc", "libnvrtc.alt"],     &["nvrtc"]),
    row("nvjitlink",  "nvJitLink",    Cuda,      RUNTIME, &["libnvJitLink"],                 &["nvJitLink"]),
    row("nccl",       "NCCL",         Cuda,      RUNTIME, &["libnccl"],                      &["nccl"]),
    row("cutensor",   "cuTENSOR",     Cuda,      MATHS,   &["libcutensor", "libcutensorMg"], &["cutensor"]),
    row("npp",        "NPP",          Cuda,      MATHS,   NPP_LIBRARIES,                     &["npp", "nppi", "npps*"]),
    row("nvjpeg",     "nvJPEG",       Cuda,      RUNTIME, &["libnvjpeg"],                    &["nvjpeg"]),
    row("nvdec",      "NVDEC",        Cuda,      RUNTIME, &["libnvcuvid"],                   &["cuvid"]),
    row("nvenc",      "NVENC",        Cuda,      RUNTIME, &["libnvidia-encode"],             &["nvEnc", "NvEncodeAPI"]),
    row("tensorrt",   "TensorRT",     Cuda,      RUNTIME, TENSORRT_LIBRARIES,                TENSORRT_FUNCTIONS),
    row("nvml",       "NVML",         Other,     RUNTIME, &["libnvidia-ml"],                 &["nvml"]),
    row("opencl",     "OpenCL",       OpenCl,    RUNTIME, &["libOpenCL", "liboclgrind-rt"],  &["cl"]),
    row("clfft",      "clFFT",        OpenCl,    MATHS,   &["libclFFT"],                     &["clfft"]),
    row("clblast",    "CLBlast",      OpenCl,    MATHS,   &["libclblast"],                   &["CLBlast", "clblast::"]),
    row("hip",        "HIP",          Hip,       RUNTIME, &["libamdhip64"],                  &["hip"]),
    row("hipfft",     "hipFFT",       Hip,       MATHS,   &["libhipfft"],                    &["hipfft"]),
    row("rocfft",     "rocFFT",       Hip,       MATHS,   &["librocfft"],                    &["rocfft_*"]),
    row("rocblas",    "rocBLAS",      Hip,       MATHS,   &["librocblas"],                   &["rocblas_*"]),
    row("hipblaslt",  "hipBLASLt",    Hip,       MATHS,   &["libhipblaslt"],                 &["hipblasLt"]),
    row("rocsparse",  "rocSPARSE",    Hip,       MATHS,   &["librocsparse"],                 &["rocsparse_*"]),
    row("miopen",     "MIOpen",       Hip,       MATHS,   &["libMIOpen"],                    &["miopen"]),
    row("rccl",       "RCCL",         Hip,       RUNTIME, &["librccl"],                      &["nccl"]),
    row("level-zero", "Level Zero",   LevelZero, RUNTIME, &["libze_loader"],                 &["ze", "zes", "zet", "zex"]),
    row("vulkan",     "Vulkan",       Vulkan,    RUNTIME, &["libvulkan"],                    &["vk"]),
    row("opengl",     "OpenGL",       Other,     RUNTIME, OPENGL_LIBRARIES,                  &["gl", "egl"]),
    row("openmp",     "OpenMP offload", Other,   RUNTIME, &["libomptarget"],                 &["__tgt_*", "omp_target_*"]),
    row("unified-runtime", "Unified Runtime", Other, RUNTIME, &["libur_loader"],             &["ur"]),
];

#[rustfmt::skip]
const NPP_LIBRARIES: &[&str] = &[
    "libnppc", "libnppial", "libnppicc", "libnppidei", "libnppif", "libnppig", "libnppim",
    "libnppist", "libnppisu", "libnppitc", "libnpps",
];
const OPENGL_LIBRARIES: &[&str] =
    &["libEGL", "libGL", "libGLX", "libOpenGL", "libGLESv2", "libGLESv1_CM"];
const TENSORRT_LIBRARIES: &[&str] = &["libnvinfer", "libnvinfer_*", "libnvonnxparser"];
/// The rest of its API is virtual functions.
const TENSORRT_FUNCTIONS: &[&str] =
    &["createInfer", "createNvOnnxParser*", "initLibNvInferPlugins*", "getPluginRegistry*"];

/// How the names of OpenCL drivers start, for those that don't export `clIcdGetPlatformIDsKHR`.
const OPENCL_DRIVERS: &[&str] =
    &["libpocl", "libnvidia-opencl", "libintelocl", "libigdrcl", "libamdocl"];

const fn row(
    name: &'static str,
    title: &'static str,
    ecosystem: Ecosystem,
    stack_words: usize,
    libraries: &'static [&'static str],
    prefixes: &'static [&'static str],
) -> Family {
    Family { name, title, ecosystem, stack_words, libraries, prefixes }
}

impl Family {
    /// A built-in family.
    pub fn by_name(name: &str) -> Option<&'static Family> {
        FAMILIES.iter().find(|family| family.name == name)
    }

    /// The family of a loaded library, from its soname or file name, or else from what it defines.
    pub fn of_library(
        names: &[&str],
        defines: &dyn Fn(&str) -> bool,
        custom: &[&'static Family],
    ) -> Option<&'static Family> {
        let named = names.iter().map(|name| library_stem(name)).find_map(|stem| {
            custom.iter().copied().chain(FAMILIES).find(|family| family.has_library(stem))
        });
        named.or_else(|| Family::by_name("opencl").filter(|_| supplies_opencl(names, defines)))
    }
}

/// Whether a library takes the OpenCL loader's place. A vendor's driver may export the same
/// functions, but is reached through the loader, which is wrapped already.
fn supplies_opencl(names: &[&str], defines: &dyn Fn(&str) -> bool) -> bool {
    let is_driver =
        |name: &&str| OPENCL_DRIVERS.iter().any(|driver| library_stem(name).starts_with(driver));
    ["clGetPlatformIDs", "clCreateContext", "clEnqueueNDRangeKernel"].into_iter().all(defines)
        && !defines("clIcdGetPlatformIDsKHR")
        && !names.iter().any(is_driver)
}
