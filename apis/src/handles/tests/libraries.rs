//! The libraries above the runtimes, Vulkan and Level Zero.

use super::process::{JUNK, Process};

const A: u64 = 0x5500_0000_a000;
const B: u64 = 0x5500_0000_b000;

#[test]
fn cufft_plans_are_ints_of_one_library() {
    let mut p = Process::default();
    p.nested(&[], |p| p.create("cufftCreate", JUNK, &[]));
    p.create("cufftPlanMany", JUNK, &[]);
    p.frame.instance = 1;
    p.create("cufftPlan1d", 0, &[]);
    assert_eq!(p.held(), "plan 2");
    p.call("cufftDestroy", &[JUNK]);
    p.call("cufftDestroy", &[JUNK]);
    assert_eq!(p.held(), "plan 1");
}

#[test]
fn an_overwritten_handle_stays_in_the_registry() {
    let mut p = Process::default();
    let variable = p.store(&[1]);
    p.call("cufftCreate", &[variable]);
    p.write(variable, &[2]);
    p.call("cufftPlanMany", &[variable]);
    p.call("cufftDestroy", &[2]);
    assert_eq!(Vec::from_iter(p.ledger.live.into_keys()), [1]);
}

#[test]
fn a_destroy_may_clear_the_variable_that_it_is_given() {
    for (create, destroy) in [
        ("nvrtcCreateProgram", "nvrtcDestroyProgram"),
        ("__nvJitLinkCreate_12_0", "__nvJitLinkDestroy_12_0"),
        ("clfftCreateDefaultPlan", "clfftDestroyPlan"),
    ] {
        let mut p = Process::default();
        let variable = p.store(&[A]);
        p.call(create, &[variable]);
        assert_eq!(p.ledger.live.len(), 1);
        let call = p.begin(destroy, &[variable]);
        p.write(variable, &[0]);
        p.end(call, 0);
        assert_eq!(p.held(), "");
    }
}

#[test]
fn clfft_teardown_destroys_its_plans() {
    let mut p = Process::default();
    p.create("clfftCreateDefaultPlan", 1, &[]);
    p.call_returning("clCreateContext", &[], A);
    p.call("clfftTeardown", &[]);
    assert_eq!(p.held(), "context 1");
}

#[test]
fn a_communicator_takes_its_registrations_with_it() {
    let mut p = Process::default();
    let (both, none, registration) = (p.store(&[A, B]), p.store(&[0]), p.store(&[A + 8]));
    p.call_returning("ncclCommInitAll", &[both, JUNK | 2], 7);
    p.call("ncclCommSplit", &[A, 0, 0, none]);
    p.call("ncclCommRegister", &[A, 0, 0, registration]);
    p.call("ncclCommDestroy", &[B]);
    assert_eq!(p.held(), "communicator 1, registration 1");
    p.call("ncclCommAbort", &[A]);
    assert_eq!(p.held(), "");
}

#[test]
fn vulkan_frees_without_a_status() {
    let mut p = Process::default();
    let (info, memory, pipelines) = (p.store(&[5, 0, 4096]), p.store(&[A]), p.store(&[A, 0]));
    p.call("vkAllocateMemory", &[0, info, 0, memory]);
    p.call_returning("vkCreateComputePipelines", &[0, 0, 2, 0, 0, pipelines], 1_000_297_000);
    assert_eq!(p.held(), "device 4096, pipeline 1");
    p.call_returning("vkFreeMemory", &[0, A], u64::MAX);
    assert_eq!(p.held(), "pipeline 1");
}

#[test]
fn level_zero_memory_ends_with_its_context() {
    let mut p = Process::default();
    let (context, memory) = (p.store(&[A]), p.store(&[B]));
    p.call("zeContextCreate", &[0, 0, context]);
    p.call("zeMemAllocShared", &[A, 0, 0, 64, 8, 0, memory]);
    assert_eq!(p.held(), "context 1, managed 64");
    p.call("zeContextDestroy", &[A]);
    assert_eq!(p.held(), "");
}

#[test]
fn what_nccl_writes_at_the_end_of_a_group_is_counted() {
    let mut p = Process::default();
    p.create("ncclCommInitRank", A, &[]);
    let [part, no_colour, window] = [0; 3].map(|_| p.store(&[0]));
    p.call("ncclGroupStart", &[]);
    p.call("ncclCommSplit", &[A, 0, 0, part]);
    p.call("ncclCommShrink", &[A, 0, 0, no_colour]);
    p.call("ncclCommWindowRegister", &[A, 0, 0, window]);
    p.write(part, &[B]);
    p.write(window, &[B + 8]);
    p.call("ncclGroupEnd", &[]);
    assert_eq!(p.held(), "communicator 2, window 1");
    p.call("ncclCommDestroy", &[B]);
    assert_eq!(p.held(), "communicator 1, window 1");
    p.call("ncclCommDestroy", &[A]);
    assert_eq!(p.held(), "");
}

#[test]
fn what_nccl_writes_from_its_thread_is_counted_with_or_without_a_poll() {
    for polls in [true, false] {
        let mut p = Process::default();
        let (part, done) = (p.store(&[0]), p.store(&[0]));
        p.call_returning("ncclCommSplit", &[A, 0, 0, part], 7);
        p.write(part, &[B]);
        if polls {
            p.call("ncclCommGetAsyncError", &[A, done]);
        }
        assert_eq!(p.held(), "communicator 1");
        p.call("ncclCommDestroy", &[B]);
        assert_eq!(p.held(), "");
    }
}

#[test]
fn vulkan_memory_need_not_be_unmapped_before_it_is_freed() {
    let mut p = Process::default();
    let (info, memory) = (p.store(&[5, 0, 64]), p.store(&[A]));
    p.call("vkAllocateMemory", &[0, info, 0, memory]);
    p.call("vkMapMemory", &[0, A]);
    assert_eq!(p.held(), "device 64, mapping 1");
    p.call("vkFreeMemory", &[0, A]);
    assert_eq!(p.held(), "");
}

#[test]
fn opengl_names_belong_to_their_share_group() {
    let (mut p, display, shared) = (Process::default(), 0x5000, B + 8);
    let two_names = p.store(&[2 << 32 | 1]);
    p.call_returning("eglInitialize", &[display], 1);
    for (context, with) in [(A, 0), (B, 0), (shared, B)] {
        p.call_returning("eglCreateContext", &[display, 0, with], context);
        p.call_returning("eglMakeCurrent", &[display, 0, 0, context], 1);
        p.call("glGenTextures", &[2, two_names]);
    }
    p.call("glDeleteTextures", &[1, two_names]);
    p.call_returning("eglDestroyContext", &[display, B], 1);
    assert_eq!(p.held(), "context 2, texture 3");
    p.call_returning("eglDestroyContext", &[display, A], 1);
    assert_eq!(p.held(), "context 1, texture 1");
    p.call_returning("eglInitialize", &[display], 1);
    p.call_returning("eglTerminate", &[display], 1);
    assert_eq!(p.held(), "");
}
