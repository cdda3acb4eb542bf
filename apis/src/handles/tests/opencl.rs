//! OpenCL's reference counts, events and memory.

use super::process::{JUNK, Process};

const A: u64 = 0x5500_0000_a000;
const B: u64 = 0x5500_0000_b000;

fn launch(p: &mut Process, event: u64) {
    p.call("clEnqueueNDRangeKernel", &[0, 0, 0, 0, 0, 0, 0, 0, event]);
}

#[test]
fn a_library_s_reference_is_not_the_application_s_leak() {
    let mut p = Process::default();
    p.call_returning("clCreateContext", &[], A);
    p.nested(&[], |p| p.call("clRetainContext", &[A]));
    p.call("clRetainContext", &[A]);
    for left in ["context 1", ""] {
        p.call("clReleaseContext", &[A]);
        assert_eq!(p.held(), left);
    }
    p.call("clRetainContext", &[A]);
    assert_eq!(p.held(), "");
}

#[test]
fn a_library_s_object_passes_to_the_application_that_retains_it() {
    let mut p = Process::default();
    p.nested(&[], |p| p.call_returning("clCreateBuffer", &[0, 0, 64], A));
    p.call("clRetainMemObject", &[A]);
    p.nested(&[], |p| p.call_returning("clReleaseMemObject", &[A], -38_i32 as u32 as u64));
    assert_eq!(p.held(), "library's buffer 1, library's device 64");
    p.nested(&[], |p| p.call("clReleaseMemObject", &[A]));
    assert_eq!(p.held(), "buffer 1, device 64");
}

#[test]
fn an_event_belongs_to_whoever_gave_the_pointer() {
    let mut p = Process::default();
    let (users, librarys) = (p.store(&[A]), p.store(&[B]));
    p.nested(&[1, users], |p| [0, users, librarys].into_iter().for_each(|event| launch(p, event)));
    assert_eq!(p.held(), "event 1, library's event 1");
    p.nested(&[], |p| p.call("clReleaseEvent", &[A])); // in a callback
    assert_eq!(p.held(), "library's event 1");
}

#[test]
fn a_map_succeeds_by_returning_a_pointer() {
    let mut p = Process::default();
    let args = [0, 0, 0, 0, 0, 0, 0, 0, p.store(&[A])];
    p.call_returning("clEnqueueMapBuffer", &args, 0);
    assert_eq!(p.held(), "");
    p.call_returning("clEnqueueMapBuffer", &args, 1 << 32);
    assert_eq!(p.held(), "event 1, mapping 1");
}

#[test]
fn an_array_has_the_returned_length_not_its_capacity() {
    let mut p = Process::default();
    let (kernels, two) = (p.store(&[A, B, B + 8]), p.store(&[2]));
    p.call("clCreateKernelsInProgram", &[0, 0, 0, two]);
    assert_eq!(p.held(), "");
    let call = p.begin("clCreateKernelsInProgram", &[0, 3, kernels, 0]);
    p.write(call.args[3], &[2]);
    p.end(call, 0);
    assert_eq!(p.held(), "kernel 2");
}

#[test]
fn the_default_device_queue_is_made_once() {
    let mut p = Process::default();
    let properties = p.store(&[0x1094, 4096, 0x1093, 0b1101, 0]);
    for _ in 0..2 {
        p.call_returning("clCreateCommandQueueWithProperties", &[0, 0, properties], A);
    }
    for left in ["queue 1", ""] {
        p.call("clReleaseCommandQueue", &[A]);
        assert_eq!(p.held(), left);
    }
}

#[test]
fn only_memory_of_its_own_gives_an_object_bytes() {
    let mut p = Process::default();
    let rgba_floats = p.store(&[0x10DE << 32 | 0x10B5]);
    let plain = p.store(&[JUNK | 0x10F1, 10, 20, JUNK, JUNK, 0, 0, 0, 0]);
    let over_buffer = p.store(&[0x10F1, 10, 20, 0, 0, 0, 0, 0, B]);
    for (symbol, args, held) in [
        ("clCreateBuffer", [0, 1 << 3, 64, 0, 0], "buffer 1"),
        ("clCreateSubBuffer", [B, 0, 64, 0, 0], "buffer 1"),
        ("clCreateImage", [0, 1, rgba_floats, plain, 0], "device 3200, image 1"),
        ("clCreateImage", [0, 1, rgba_floats, over_buffer, 0], "image 1"),
        ("clCreateImage2D", [0, 1, rgba_floats, 10, 20], "device 3200, image 1"),
        ("clCreatePipe", [0, 0, JUNK | 8, JUNK | 4, 0], "device 32, pipe 1"),
    ] {
        p.call_returning(symbol, &args, A);
        assert_eq!(p.held(), held, "{symbol}");
        p.call("clReleaseMemObject", &[A]);
        assert_eq!(p.held(), "");
    }
}

#[test]
fn an_enqueued_free_counts_once() {
    let mut p = Process::default();
    p.call_returning("clSVMAlloc", &[0, 0, 1], A);
    p.call_returning("clSVMAlloc", &[0, 0, 10], B);
    let (list, event) = (p.store(&[A, B]), p.store(&[A]));
    p.call("clEnqueueSVMFree", &[0, 2, list, 0x40_1000]); // leaves it to the callback
    p.call_returning("clEnqueueSVMFree", &[0, 2, list], 1);
    assert_eq!(p.held(), "managed 11");
    let free = p.begin("clEnqueueSVMFree", &[0, JUNK | 2, list, 0, 0, 0, 0, event]);
    p.call_returning("clSVMAlloc", &[0, 0, 100], A);
    p.end(free, 0);
    assert_eq!(p.held(), "event 1, managed 100");
    p.call_returning("clSVMFree", &[0, A], 77);
    assert_eq!(p.held(), "event 1");
}

#[test]
fn each_mapping_counts_though_all_have_one_address() {
    let mut p = Process::default();
    for _ in 0..3 {
        p.call_returning("clEnqueueMapBuffer", &[], A);
    }
    p.call_returning("clEnqueueUnmapMemObject", &[0, 0, A], 1);
    assert_eq!(p.held(), "mapping 3");
    let event = p.store(&[A]);
    p.call("clEnqueueUnmapMemObject", &[0, 0, A, 0, 0, event]);
    assert_eq!(p.held(), "event 1, mapping 2");
}

#[test]
fn shared_memory_need_not_be_unmapped_before_it_is_freed() {
    let mut p = Process::default();
    p.call_returning("clSVMAlloc", &[0, 0, 64], A);
    for _ in 0..2 {
        p.call("clEnqueueSVMMap", &[0, 0, 0, A]);
    }
    assert_eq!(p.held(), "managed 64, mapping 2");
    p.call("clSVMFree", &[0, A]);
    assert_eq!(p.held(), "");
}
