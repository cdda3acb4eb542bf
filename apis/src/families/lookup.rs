//! The functions that hand out function pointers at run time.

use super::base_name;

/// Where a function that hands out function pointers takes the name and leaves the pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lookup {
    /// Arguments count from 1.
    pub name_arg: usize,
    /// The argument that points to the answer; none where it is the return value.
    pub out_arg: Option<usize>,
    /// The argument with the CUDA version whose ABI is asked for, 32 bits wide.
    pub version_arg: Option<usize>,
    /// The family of the functions handed out.
    pub family: &'static str,
}

#[rustfmt::skip]
pub fn lookup(symbol: &str) -> Option<Lookup> {
    let (family, name_arg, out_arg, version_arg) = match base_name(symbol) {
        "cuGetProcAddress"                         => ("cuda",       1, Some(2), Some(3)),
        "cudaGetDriverEntryPoint"                  => ("cuda",       1, Some(2), None),
        "cudaGetDriverEntryPointByVersion"         => ("cuda",       1, Some(2), Some(3)),
        "clGetExtensionFunctionAddress"            => ("opencl",     1, None,    None),
        "clGetExtensionFunctionAddressForPlatform" => ("opencl",     2, None,    None),
        "hipGetProcAddress"                        => ("hip",        1, Some(2), None),
        "hipGetDriverEntryPoint"                   => ("hip",        1, Some(2), None),
        "zeDriverGetExtensionFunctionAddress"      => ("level-zero", 2, Some(3), None),
        "vkGetInstanceProcAddr"                    => ("vulkan",     2, None,    None),
        "vkGetDeviceProcAddr"                      => ("vulkan",     2, None,    None),
        "eglGetProcAddress"                        => ("opengl",     1, None,    None),
        "glXGetProcAddress"                        => ("opengl",     1, None,    None),
        "glXGetProcAddressARB"                     => ("opengl",     1, None,    None),
        _ => return None,
    };
    Some(Lookup { name_arg, out_arg, version_arg, family })
}

/// For a function that fills the table that its first argument points to: the name of each word.
pub fn function_table(symbol: &str) -> Option<impl Iterator<Item = &'static str>> {
    (symbol == "NvEncodeAPICreateInstance").then(|| NVENC_TABLE.split(' '))
}

/// `NV_ENCODE_API_FUNCTION_LIST`.
pub(crate) const NVENC_TABLE: &str = "version nvEncOpenEncodeSession nvEncGetEncodeGUIDCount \
    nvEncGetEncodeProfileGUIDCount nvEncGetEncodeProfileGUIDs nvEncGetEncodeGUIDs \
    nvEncGetInputFormatCount nvEncGetInputFormats nvEncGetEncodeCaps nvEncGetEncodePresetCount \
    nvEncGetEncodePresetGUIDs nvEncGetEncodePresetConfig nvEncInitializeEncoder \
    nvEncCreateInputBuffer nvEncDestroyInputBuffer nvEncCreateBitstreamBuffer \
    nvEncDestroyBitstreamBuffer nvEncEncodePicture nvEncLockBitstream nvEncUnlockBitstream \
    nvEncLockInputBuffer nvEncUnlockInputBuffer nvEncGetEncodeStats nvEncGetSequenceParams \
    nvEncRegisterAsyncEvent nvEncUnregisterAsyncEvent nvEncMapInputResource \
    nvEncUnmapInputResource nvEncDestroyEncoder nvEncInvalidateRefFrames nvEncOpenEncodeSessionEx \
    nvEncRegisterResource nvEncUnregisterResource nvEncReconfigureEncoder reserved1 \
    nvEncCreateMVBuffer nvEncDestroyMVBuffer nvEncRunMotionEstimationOnly nvEncGetLastErrorString \
    nvEncSetIOCudaStreams nvEncGetEncodePresetConfigEx nvEncGetSequenceParamEx \
    nvEncRestoreEncoderState nvEncLookaheadPicture";

/// The exported symbol whose ABI a lookup of `name` at `version` answers with: `cuMemAlloc_v2`.
/// Version 0 stands for a lookup that names none, and gets the newest.
///
/// Only functions whose arguments gputrack reads differently by version are told apart.
pub fn versioned_symbol(name: &str, version: u32) -> String {
    // The releases that brought `_v2`, `_v3` and so on.
    let changes: &[u32] = match name {
        "cuMemAlloc" | "cuMemAllocPitch" | "cuMemAllocHost" | "cuMemFree" | "cuArrayCreate"
        | "cuArray3DCreate" => &[3020],
        "cuCtxCreate" => &[3020, 11040, 12050],
        "cuGetProcAddress" => &[12000],
        "cuGraphAddNode" => &[12030],
        _ => &[],
    };
    match changes.iter().filter(|&&since| version == 0 || version >= since).count() {
        0 => name.to_owned(),
        changes => format!("{name}_v{}", changes + 1),
    }
}
