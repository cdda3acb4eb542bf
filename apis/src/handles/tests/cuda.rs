//! The CUDA runtime and driver, and HIP.

use super::process::{JUNK, Process};

const A: u64 = 0x7f00_0000_a000;
const B: u64 = 0x7f00_0000_b000;
const C: u64 = 0x7f00_0000_c000;
const STREAM: u64 = 0x5500_0000_1000;
const CONTEXT: u64 = 0x5500_0000_2000;

#[test]
fn a_nested_driver_call_counts_once_and_either_api_frees() {
    let mut p = Process::default();
    p.nested(&[], |p| p.create("cuMemAlloc_v2", A, &[512]));
    assert_eq!(p.held(), "library's device 512");
    p.create("cudaMalloc", A, &[500]);
    p.call("cudaFree", &[0]);
    p.call("cudaFree", &[B]);
    assert_eq!(p.held(), "device 500");
    p.call("cuMemFree_v2", &[A]);
    assert_eq!(p.held(), "");
}

#[test]
fn failed_calls_change_nothing() {
    let mut p = Process::default();
    let out = p.store(&[A]);
    p.call_returning("cudaMalloc", &[out, 64], 2);
    assert_eq!(p.held(), "");
    p.call("cudaMalloc", &[out, 64]);
    let allocations = p.ledger.live.clone();
    p.call_returning("cudaFree", &[A], 1);
    p.call_returning("cudaDeviceReset", &[], 1);
    assert_eq!(p.ledger.live, allocations);
    p.call_returning("cudaFree", &[A], 4); // from a destructor, as the runtime unloads
    assert_eq!(p.held(), "");
}

#[test]
fn another_thread_may_get_the_value_before_the_release_returns() {
    let mut p = Process::default();
    p.create("cudaMalloc", A, &[1]);
    let free = p.begin("cudaFree", &[A]);
    p.create("cudaMalloc", A, &[20]);
    p.end(free, 0);
    assert_eq!(p.held(), "device 20");
}

#[test]
fn the_oldest_abi_is_32_bits_wide() {
    let mut p = Process::default();
    p.create("cuMemAlloc", JUNK | 0x1000, &[JUNK | 64]);
    assert_eq!(p.held(), "device 64");
    p.call("cuMemFree", &[0x1000]);
    assert_eq!(p.held(), "");
}

/// Passes a `cudaExtent` between other arguments, as this CPU does.
fn with_extent(p: &mut Process, before: &[u64], extent: [u64; 3], after: &[u64]) -> Vec<u64> {
    if cfg!(target_arch = "x86_64") {
        let mut args = [before, after].concat();
        args.resize(6, JUNK);
        [&args[..], &extent].concat()
    } else {
        [before, &[p.store(&extent)], after].concat()
    }
}

#[test]
fn pitched_memory_counts_its_padding() {
    let mut p = Process::default();
    let pitch = p.store(&[512]);
    p.create("cudaMallocPitch", A, &[pitch, 100, 10]);
    assert_eq!(p.held(), "device 5120");
    let pitched = p.store(&[A, 512, 100, 10]);
    let args = with_extent(&mut p, &[pitched], [100, 10, 3], &[]);
    p.call("cudaMalloc3D", &args);
    assert_eq!(p.held(), "device 15360");
}

#[test]
fn arrays_are_handles_with_bytes() {
    let mut p = Process::default();
    let (out, two_floats) = (p.store(&[A]), p.store(&[32 << 32 | 32, 0]));
    p.call("cudaMallocArray", &[out, two_floats, 100, 0, JUNK]);
    assert_eq!(p.held(), "array 1, device 800");
    p.call("cudaMallocArray", &[out, two_floats, 100, 100, 0x40]); // sparse
    assert_eq!(p.held(), "array 1");
    let four_halves = p.store(&[4, 3, 2, 4 << 32 | 0x10, 0]);
    p.call("cuArray3DCreate_v2", &[out, four_halves]);
    assert_eq!(p.held(), "array 1, device 192");
    p.call("cudaFreeArray", &[A]);
    let six_layers = with_extent(&mut p, &[out, two_floats], [4, 4, 6], &[99, 1]);
    p.call("cudaMallocMipmappedArray", &six_layers);
    assert_eq!(p.held(), format!("array 1, device {}", (16 + 4 + 1) * 6 * 8));
}

#[test]
fn registering_pinned_memory_is_apart_from_allocating_it() {
    let mut p = Process::default();
    p.call("cudaHostRegister", &[A, 4096]);
    p.call("cudaFreeHost", &[A]);
    assert_eq!(p.held(), "pinned 4096");
    p.call("cuMemHostUnregister", &[A]);
    assert_eq!(p.held(), "");
}

#[test]
fn an_ipc_mapping_is_counted_through_both_apis() {
    let mut p = Process::default();
    for _ in 0..2 {
        p.nested(&[], |p| p.create("cuIpcOpenMemHandle_v2", A, &[]));
        p.create("cudaIpcOpenMemHandle", A, &[]);
    }
    for left in ["mapping 1", ""] {
        let close = p.begin("cudaIpcCloseMemHandle", &[A]);
        p.nested(&[A], |p| p.call("cuIpcCloseMemHandle", &[A]));
        p.end(close, 0);
        assert_eq!(p.held(), left);
    }
}

#[test]
fn a_reset_frees_one_device_and_spares_what_has_no_context() {
    let mut p = Process::default();
    p.create("cudaMallocManaged", A, &[1]);
    p.create("hipMalloc", STREAM, &[2]);
    p.call("cudaSetDevice", &[JUNK | 1]);
    p.create("cudaMallocHost", B, &[10]);
    p.create("cudaEventCreate", A, &[]);
    p.create("cudaMallocAsync_ptsz", C, &[100]);
    p.create("cublasCreate_v2", A, &[]);
    p.create("cuLibraryLoadData", A, &[]);
    p.nested(&[], |p| p.create("cuLibraryLoadData", B, &[]));
    p.call("cudaDeviceReset", &[]);
    assert_eq!(p.held(), "device 102, handle 1, library 1, managed 1");
    p.call("cuDevicePrimaryCtxReset_v2", &[JUNK]);
    p.call("hipDeviceReset", &[]);
    assert_eq!(p.held(), "device 100, handle 1, library 1");
}

#[test]
fn a_context_takes_only_its_own_objects_with_it() {
    let mut p = Process::default();
    p.create("cuCtxCreate_v4", CONTEXT, &[]);
    p.create("cuMemAlloc_v2", A, &[1]);
    p.create("cuCtxCreate_v2", CONTEXT + 8, &[]);
    p.create("cuMemAlloc_v2", B, &[10]);
    p.call("cudaDeviceReset", &[]);
    assert_eq!(p.held(), "context 2, device 11");
    p.call("cuCtxDestroy_v2", &[CONTEXT + 8]);
    p.create("cuStreamCreate", STREAM, &[]);
    p.call("cuCtxPopCurrent_v2", &[0]);
    p.create("cudaMalloc", C, &[100]);
    assert_eq!(p.held(), "context 1, device 101, stream 1");
    p.call("cuCtxDetach", &[CONTEXT]);
    assert_eq!(p.held(), "device 100");
}

#[test]
fn only_the_last_release_ends_a_primary_context() {
    let mut p = Process::default();
    p.create("cuDevicePrimaryCtxRetain", CONTEXT, &[3]);
    p.create("cuDevicePrimaryCtxRetain", CONTEXT, &[3]);
    p.call("cuDevicePrimaryCtxReset_v2", &[3]);
    p.call("cuCtxPushCurrent_v2", &[CONTEXT]);
    p.create("cuMemAlloc_v2", A, &[1]);
    p.scope = Default::default(); // on another thread
    for left in ["device 1", ""] {
        p.call("cuDevicePrimaryCtxRelease_v2", &[3]);
        assert_eq!(p.held(), left);
    }
}

#[test]
fn virtual_memory_lives_until_released_and_unmapped() {
    let mut p = Process::default();
    let (on_device, on_host) = (p.store(&[1, 1]), p.store(&[1, 3]));
    // The second block gets the handle that the first gave up.
    for (address, properties) in [(A, on_device), (B, on_host)] {
        p.create("cuMemCreate", C, &[0x800, properties]);
        p.call("cuMemMap", &[address, 0x800, 0, C]);
        p.call_returning("cuMemRelease", &[C], 1);
        p.call("cuMemRelease", &[C]);
    }
    p.call("cudaDeviceReset", &[]);
    assert_eq!(p.held(), "device 2048, pinned 2048");
    p.create("cuMemRetainAllocationHandle", C, &[A + 16]);
    p.call("cuMemUnmap", &[A, 0x2000]);
    assert_eq!(p.held(), "device 2048");
    p.call("cuMemRelease", &[C]);
    assert_eq!(p.held(), "");
}

#[test]
fn a_locality_domains_memory_is_on_the_device() {
    let mut p = Process::default();
    let properties = p.store(&[1, 6]);
    p.create("cuMemCreate", A, &[64, properties]);
    assert_eq!(p.held(), "device 64");
}

#[test]
fn hips_resets_free_less_than_cudas() {
    let mut p = Process::default();
    p.create("hipMalloc", A, &[64]);
    p.create("hipStreamCreate", STREAM, &[]);
    p.create("hipEventCreate", B, &[]);
    p.create("hipModuleLoad", C, &[]);
    let hip = crate::families::Family::by_name("hip").unwrap();
    assert!(crate::handles::rule(hip, "hipDevicePrimaryCtxReset").is_none());
    p.call("hipDeviceReset", &[]);
    assert_eq!(p.held(), "event 1, module 1");
}

#[test]
fn a_graphics_mapping_ends_with_its_unmapping_or_its_resource() {
    let mut p = Process::default();
    let both = p.store(&[A, B]);
    p.create("cudaGraphicsGLRegisterBuffer", B, &[]);
    p.call("cudaGraphicsMapResources", &[2, both]);
    p.call("cudaGraphicsUnmapResources", &[1, both]);
    assert_eq!(p.held(), "graphics mapping 1, graphics resource 1");
    p.call("cudaGraphicsUnregisterResource", &[B]);
    assert_eq!(p.held(), "");
}

#[test]
fn only_an_export_to_a_descriptor_hands_one_out() {
    let mut p = Process::default();
    let out = p.store(&[9]);
    p.call("cuMemExportToShareableHandle", &[out, A, 8]);
    p.call_returning("cuMemExportToShareableHandle", &[out, A, 1], 1);
    p.nested(&[], |p| p.call("cuMemExportToShareableHandle", &[out, A, 1]));
    p.call("cuMemExportToShareableHandle", &[out, A, 1]);
    use crate::handles::Actor::{Application, Library};
    assert_eq!(p.ledger.descriptors, [(9, Library), (9, Application)]);
}
