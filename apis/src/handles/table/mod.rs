//! The table of functions that create, retain or release something: one file per vendor.
//!
//! Names are never guessed at, because vendors break their own patterns. A rule lists the functions
//! that it is for, with spaces between them. It serves every `_v2` or `_ptsz` of a name, unless
//! that version has a rule of its own.
//!
//! A finding is keyed by the outermost call and the type's name. So where a library makes its
//! object out of another family's, the two types need different names.

mod amd_libraries;
mod cuda;
mod hip;
mod level_zero;
mod nccl;
mod notation;
mod nvidia_libraries;
mod nvidia_media;
mod nvml;
mod opencl;
mod opengl;
mod openmp;
mod unified_runtime;
mod vulkan;

pub(super) use cuda::CONTEXT as CUDA_CONTEXT;

use super::rule::{Kind, Rule};
use crate::families::{Ecosystem, Family, base_name, without_stream_suffix};
use notation::Table;

pub(super) fn of(family: &Family) -> Option<&'static Table> {
    Some(match (family.ecosystem, family.name) {
        (Ecosystem::Cuda, "cudart" | "cuda") => &cuda::TABLE,
        (Ecosystem::Cuda | Ecosystem::Hip, "nccl" | "rccl") => &nccl::TABLE,
        (Ecosystem::Cuda, "npp" | "nvjpeg" | "nvdec" | "nvenc") => &nvidia_media::TABLE,
        // Its objects are made and destroyed by virtual functions, which have no symbols to wrap.
        (Ecosystem::Cuda, "tensorrt") => return None,
        (Ecosystem::Cuda, _) => &nvidia_libraries::TABLE,
        (Ecosystem::OpenCl, _) => &opencl::TABLE,
        (Ecosystem::Hip, "hip") => &hip::TABLE,
        (Ecosystem::Hip, _) => &amd_libraries::TABLE,
        (Ecosystem::LevelZero, _) => &level_zero::TABLE,
        (Ecosystem::Vulkan, _) => &vulkan::TABLE,
        (Ecosystem::Other, "nvml") => &nvml::TABLE,
        (Ecosystem::Other, "opengl") => &opengl::TABLE,
        (Ecosystem::Other, "openmp") => &openmp::TABLE,
        (Ecosystem::Other, "unified-runtime") => &unified_runtime::TABLE,
        (Ecosystem::Other, _) => return None,
    })
}

/// A program can go on using these without their handles, once it has taken their kernels or
/// recorded them in a command buffer.
pub(super) static USED_WITHOUT_HANDLE: [&Kind; 5] =
    [&cuda::MODULE, &cuda::LIBRARY, &hip::MODULE, &hip::LIBRARY, &vulkan::DESCRIPTOR_SET];

/// What an exported function does to handles, if anything.
pub fn rule(family: &Family, symbol: &str) -> Option<&'static Rule> {
    let rules = of(family)?.rules;
    let named = |name| rules.iter().find(|rule| lists(rule.names, name));
    let (exact, base) = (without_stream_suffix(symbol), base_name(symbol));
    named(exact).or_else(|| if base == exact { None } else { named(base) })
}

pub(super) fn lists(names: &str, name: &str) -> bool {
    names.contains(name) && names.split(' ').any(|listed| listed == name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::families::FAMILIES;

    fn type_made_by(function: &str) -> &'static str {
        let mut families = FAMILIES.iter().filter(|family| family.has_function(function));
        let rule = families.find_map(|family| rule(family, function)).expect(function);
        rule.creation().and_then(|create| create.kind.handle.as_ref()).expect(function).name
    }

    #[test]
    fn layered_libraries_name_their_objects_apart() {
        for layers in [
            "hipfftPlan1d rocfft_plan_create hipModuleLoadData hipStreamCreate",
            "cusolverSpCreate cusparseCreate cublasCreate cublasLtCreate cudaStreamCreate",
            "cudnnCreate cublasCreate cublasLtCreate cudaStreamCreate cudaEventCreate",
            "cufftPlanMany nvrtcCreateProgram nvJitLinkCreate cuModuleLoadData",
            "miopenCreate rocblas_create_handle hipblasLtCreate hipStreamCreate",
            "urMemBufferCreate clCreateBuffer urQueueCreate zeCommandQueueCreate",
            "urEnqueueUSMFill clEnqueueMarker urContextCreate clCreateContext",
            "clfftCreateDefaultPlan clCreateProgramWithSource clCreateKernel clCreateBuffer",
        ] {
            let mut seen = std::collections::BTreeSet::new();
            for function in layers.split(' ') {
                assert!(seen.insert(type_made_by(function)), "{function} in {layers}");
            }
        }
    }
}
