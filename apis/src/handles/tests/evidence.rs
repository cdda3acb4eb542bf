//! `covers` and `pins`.

use crate::families::Family;
use crate::handles::{covers, pins};

fn family(name: &str) -> &'static Family {
    Family::by_name(name).unwrap_or_else(|| Family::custom(&format!("lib{name}:{name}")).unwrap())
}

#[test]
fn covers_only_what_the_table_knows() {
    for (name, api, expected) in [
        ("cufft", "cufftPlanMany", true),
        ("cudart", "cudaLaunchKernel", true),
        ("cuda", "cuMemAlloc", true),
        ("nccl", "ncclGroupEnd", true),
        ("clblast", "clblast::Gemm", true),
        ("clfft", "clfftEnqueueTransform", true),
        ("cusparse", "cusparseCreateIdentityPermutation", true),
        ("cusparse", "cusparseCreateNewThing", false),
        ("opencl", "clEnqueueNewThingEXT", false),
        ("cudart", "cudaUserObjectCreate", false),
        ("cuda", "cuMulticastBindMem", false),
        ("cudart", "cudaGraphAddKernelNode", true),
        ("npp", "nppiMorphOpenBorder_8u_C1R_Ctx", true),
        ("tensorrt", "createInferRuntime_INTERNAL", false),
        ("vulkan", "vkQueueSubmit", false),
        ("foo", "fooRun", false),
    ] {
        assert_eq!(covers(family(name), api), expected, "{api}");
    }
}

#[test]
fn a_handle_pins_what_it_keeps_alive() {
    for (holder, handle_type, name, api, expected) in [
        ("opencl", "event", "opencl", "clEnqueueFillBuffer", true),
        ("opencl", "event", "opencl", "clCreateContext", true),
        ("opencl", "event", "opencl", "clCreateCommandQueueWithProperties", true),
        ("opencl", "event", "opencl", "clCreateBuffer", true),
        ("opencl", "event", "opencl", "clBuildProgram", false),
        ("opencl", "kernel", "opencl", "clBuildProgram", true),
        ("opencl", "kernel", "opencl", "clSetKernelArg", true),
        ("opencl", "program", "opencl", "clSetKernelArg", false),
        ("opencl", "program", "opencl", "clEnqueueReadBuffer", false),
        ("opencl", "device", "opencl", "clEnqueueWriteBuffer", true),
        ("opencl", "buffer", "clfft", "clfftBakePlan", false),
        ("clfft", "plan", "clfft", "clfftBakePlan", true),
        ("clfft", "plan", "clfft", "clfftEnqueueTransform", true),
        ("clfft", "plan", "opencl", "clCreateContext", true),
        ("clfft", "event", "clfft", "clfftEnqueueTransform", true),
        ("clfft", "event", "clfft", "clfftBakePlan", false),
        ("clblast", "event", "clblast", "CLBlastSgemm", true),
        ("cufft", "plan", "cufft", "cufftMakePlanMany", true),
        ("cufft", "plan", "nccl", "ncclAllReduce", false),
        ("cublas", "handle", "cublas", "cublasSgemm", true),
        ("cudnn", "descriptor", "cudnn", "cudnnBackendFinalize", true),
        ("cudnn", "descriptor", "cudnn", "cudnnConvolutionForward", false),
        ("cudart", "event", "cuda", "cuEventRecord", true),
        ("cudart", "event", "cudart", "cudaMalloc", false),
        ("cudart", "device", "cudart", "cudaMalloc", true),
        ("cudart", "device", "cudart", "cudaMallocHost", false),
        ("cudart", "device", "cufft", "cufftPlanMany", false),
        ("cuda", "context", "cufft", "cufftPlanMany", true),
        ("cuda", "context", "opencl", "clCreateContext", false),
        ("vulkan", "command pool", "vulkan", "vkAllocateCommandBuffers", true),
        ("vulkan", "descriptor pool", "vulkan", "vkAllocateDescriptorSets", true),
        ("vulkan", "device", "vulkan", "vkMapMemory", true),
        ("vulkan", "fence", "vulkan", "vkCreateBuffer", false),
    ] {
        assert_eq!(
            pins(family(holder), handle_type, family(name), api),
            expected,
            "{handle_type}, {api}"
        );
    }
}
