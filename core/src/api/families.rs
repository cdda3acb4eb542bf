//! The table of built-in families. A new GPU library is a row here.

use super::Ecosystem::{self, Cuda, Hip, LevelZero, OpenCl, Vulkan};
use super::Family;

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
    row("opencl",     "OpenCL",       OpenCl,    RUNTIME, &["libOpenCL", "liboclgrind-rt"],  &["cl"]),
    row("clfft",      "clFFT",        OpenCl,    MATHS,   &["libclFFT"],                     &["clfft"]),
    row("clblast",    "CLBlast",      OpenCl,    MATHS,   &["libclblast"],                   &["CLBlast", "clblast::"]),
    row("hip",        "HIP",          Hip,       RUNTIME, &["libamdhip64"],                  &["hip"]),
    row("hipfft",     "hipFFT",       Hip,       MATHS,   &["libhipfft"],                    &["hipfft"]),
    row("rocfft",     "rocFFT",       Hip,       MATHS,   &["librocfft"],                    &["rocfft_*"]),
    row("level-zero", "Level Zero",   LevelZero, RUNTIME, &["libze_loader"],                 &["ze", "zes", "zet", "zex"]),
    row("vulkan",     "Vulkan",       Vulkan,    RUNTIME, &["libvulkan"],                    &["vk"]),
];

/// How the names of OpenCL drivers start, for those that don't export `clIcdGetPlatformIDsKHR`.
pub(super) const OPENCL_DRIVERS: &[&str] =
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
