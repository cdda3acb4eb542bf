//! Tests of matching libraries and symbols to families.

use super::*;

fn family_of(file: &str, symbols: &[&str]) -> Option<&'static str> {
    Family::of_library(&[file], &|name| symbols.contains(&name), &[]).map(|family| family.name)
}

#[test]
fn accepts_versioned_and_renamed_copies() {
    for (file, family) in [
        ("libcuda.so.580.65.06", "cuda"),
        ("/opt/cuda.so.d/libcufft.so", "cufft"),
        ("libcublasLt.so.13", "cublaslt"),
        ("libcusolverMg.so.11", "cusolver"),
        ("libcudnn_ops_infer.so.8", "cudnn"),
        ("libOpenCL-a5a9c2e2.so.1", "opencl"),
        ("libcudart-d0da41ae.so.11.0", "cudart"),
        ("libcudart.782fcab0.so.11.0", "cudart"),
        ("libcudart-d0da41ae-0badf00d.so.11.0", "cudart"),
        ("liboclgrind-rt.so", "opencl"),
        ("libnvinfer_lean.so.10", "tensorrt"),
    ] {
        assert_eq!(family_of(file, &[]), Some(family), "{file}");
    }
}

#[test]
fn refuses_lookalikes() {
    let files = "libcudart_helper.so libcusparseLt.so.0 libnvrtc-builtins.so.12.4 libcufftw.so.11 \
        libcudadebugger.so.1 libnccl-net.so libvulkan_lvp.so libze_intel_gpu.so.1 \
        liboclgrind-rt-icd.so liboclgrind-21.10.so libVkLayer_khronos_validation.so \
        libEGL_mesa.so.0 libGLdispatch.so.0 libGLU.so.1 libnvjpeg2k.so.0 libomptarget.rtl.cuda.so";
    for file in files.split(' ').chain([""]) {
        assert_eq!(family_of(file, &[]), None, "{file}");
    }
}

#[test]
fn takes_a_replacement_for_the_opencl_loader_but_no_driver() {
    let driver =
        ["clIcdGetPlatformIDsKHR", "clGetPlatformIDs", "clCreateContext", "clEnqueueNDRangeKernel"];
    assert_eq!(family_of("libboard.so", &driver[1..]), Some("opencl"));
    assert_eq!(family_of("libboard.so", &driver), None);
    assert_eq!(family_of("libintelocl_emu.so", &driver[1..]), None);
}

#[test]
fn takes_only_the_api_from_a_library() {
    for (family, taken, left) in [
        ("cudart", "cudaFree", "__cudaRegisterFunction"),
        ("cudart", "__cudaLaunchKernel_ptsz", "__cudaPushCallConfiguration"),
        ("cuda", "cuMemAlloc_v2", "cudbgApiInit"),
        ("opencl", "clFinish", "clock_gettime"),
        ("nvjitlink", "__nvJitLinkCreate_12_0", "__nvJitLinkInternal"),
        ("clblast", "CLBlastSgemm", "_ZN7clblast7CeilDivEmm"),
        ("clblast", "_ZN7clblast10ClearCacheEv", "_ZN7clblast99Gemm"),
        ("hip", "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjj", "_ZN3hip4initEv"),
        ("npp", "npps10Log10_32s_Sfs_Ctx", "Stream"),
        ("opengl", "glXSwapBuffers", "__glXGLLoadGLXFunction"),
        ("rocfft", "rocfft_plan_create", "rocfft"),
        ("level-zero", "zesDeviceReset", "zero"),
        ("level-zero", "zexDriverImportExternalPointer", "zelLoaderGetVersions"),
        ("vulkan", "vkCreateDevice", "vk_icdGetInstanceProcAddr"),
    ] {
        let family = Family::by_name(family).unwrap();
        assert!(family.has_function(taken), "{taken}");
        assert!(!family.has_function(left), "{left}");
    }
}

#[test]
fn versions_of_a_function_share_a_name() {
    for (symbol, name) in [
        ("cuStreamBeginCapture_v2_ptsz", "cuStreamBeginCapture"),
        ("cudaMemcpy_ptds", "cudaMemcpy"),
        ("hipMemcpy_spt", "hipMemcpy"),
        ("hipGetDevicePropertiesR0600", "hipGetDeviceProperties"),
        ("__nvJitLinkCreate_12_0", "nvJitLinkCreate"),
        ("_ZN7clblast4GemmIfEENS_10StatusCodeENS_6LayoutE", "clblast::Gemm"),
        ("rocfft_get_version_string", "rocfft_get_version_string"),
        ("cublasSgemm_64", "cublasSgemm_64"),
        ("cublasSgemm_v2_64", "cublasSgemm_v2_64"),
    ] {
        assert_eq!(base_name(symbol), name);
    }
}

#[test]
fn a_lookup_answers_with_the_abi_of_its_version() {
    assert_eq!(versioned_symbol("cuMemAlloc", 2000), "cuMemAlloc");
    assert_eq!(versioned_symbol("cuMemAlloc", 12000), "cuMemAlloc_v2");
    assert_eq!(versioned_symbol("cuMemAlloc", 0), "cuMemAlloc_v2");
    assert_eq!(versioned_symbol("cuCtxCreate", 11080), "cuCtxCreate_v3");
    assert_eq!(versioned_symbol("cuCtxCreate", 13000), "cuCtxCreate_v4");
    assert_eq!(lookup(&versioned_symbol("cuGetProcAddress", 12000)), lookup("cuGetProcAddress"));
    assert_eq!(lookup("cudaGetDriverEntryPoint_ptsz").unwrap().family, "cuda");
}

#[test]
fn a_user_adds_a_family() {
    for entry in ["libfoo:foo", " libfoo.so.1 : foo* ", "/opt/lib/libfoo.so:foo", "foo:foo"] {
        let foo = Family::custom(entry).unwrap();
        let found = Family::of_library(&["libfoo.so.2"], &|_| false, &[foo]).unwrap();
        assert_eq!(found.name, "foo");
        assert!(foo.has_function("foo_run") && !foo.has_function("bar_run"));
    }
    assert_eq!(Family::custom("libcutensor:cutensor").unwrap().title, "cuTENSOR");
    for (entry, cause) in [
        ("libfoo", "no colon"),
        (":foo", "library's name"),
        ("libfoo:", "function's name"),
        ("libfoo:f o", "function's name"),
        ("libcufft:cufft", "built in"),
    ] {
        assert!(Family::custom(entry).unwrap_err().contains(cause), "{entry}");
    }
}
