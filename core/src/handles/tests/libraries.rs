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
fn an_overwritten_handle_stays_in_the_book() {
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
