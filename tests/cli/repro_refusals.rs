//! When `gputrack repro` hands nothing over, it says why and what to do.

use crate::harness::Lab;
use gputrack_stubs::{CUDA_LOSING_1200, CUDA_LOSING_ONCE};

#[track_caller]
fn refuses(lab: &Lab, arguments: &str, why: &str) {
    lab.gputrack(&format!("repro -o out {arguments}")).exits(2).says(why);
    assert!(!lab.path("out").exists());
}

#[test]
fn nothing_of_a_vendors_to_reproduce() {
    let lab = Lab::new();
    lab.build_cuda(CUDA_LOSING_ONCE);
    refuses(&lab, "true", "no GPU call was seen");
    refuses(&lab, "./missing", "cannot run ./missing");
    refuses(&lab, "./cuda plan:50", "nothing grows");
    refuses(&lab, "./cuda forget_event:50", "is the application's own: 50 events created at");
    lab.build_cuda(CUDA_LOSING_1200);
    refuses(&lab, "./cuda plan:8", "run it for longer");
    refuses(&lab, "--api cudaFree ./cuda plan:50", "give --api one of these: cufftPlanMany");
}

#[test]
fn a_leak_that_cannot_be_rebuilt_or_does_not_recur() {
    let lab = Lab::new();
    lab.build_all_reduce();
    refuses(
        &lab,
        "./all_reduce start:1 from_nowhere:50",
        "the argument `send` of ncclAllReduce comes from",
    );
    // Only in a program whose name starts with a b.
    lab.build_busy("*program_invocation_short_name==98 -include errno.h");
    refuses(&lab, "./busy start:1 here:16", "its calls do not leak alone");
}

#[test]
fn no_compiler_is_noticed_before_the_program_runs() {
    let lab = Lab::new();
    let repro = lab.command("repro -o out -- touch ran");
    repro
        .clone()
        .env("CC", "no-compiler")
        .native()
        .exits(2)
        .says("no-compiler")
        .says("Install them");
    repro.env("PATH", "/nowhere").native().exits(2).says("cannot run make");
    assert!(!lab.path("ran").exists());
}

#[test]
fn a_users_files_are_left_alone() {
    let lab = Lab::new();
    lab.write("out/Makefile", "mine");
    lab.gputrack("repro -o out demo/fft_loop").exits(2).says("out/Makefile exists already");
    assert_eq!(lab.read("out/Makefile"), "mine");
}
