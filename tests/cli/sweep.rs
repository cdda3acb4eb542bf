//! `gputrack sweep` over folders, and the check of which file served the calls.

use crate::harness::Lab;
use crate::tool::assert_lacks;
use gputrack_stubs::{CUDA_LOSING_1152, CUDA_LOSING_1200};

/// `a` is clean, `b` leaks and `c` is clean again. Returns the path of `b`'s library.
fn three_versions(lab: &Lab) -> String {
    lab.program("sweep/groups.c", "");
    lab.nccl_folder("a", 9, 0);
    lab.nccl_folder("c", 11, 0);
    lab.nccl_folder("b", 10, 160)
}

const TRUE_TABLE: &str = "NCCL 2.9 ncclGroupEnd no growth a \
    NCCL 2.10 ncclGroupEnd +160 B per call b NCCL 2.11 ncclGroupEnd no growth c \
    First bad: NCCL 2.10; the last good is NCCL 2.9 First fixed: NCCL 2.11";

#[test]
fn folders_in_any_order_give_one_table_by_version() {
    let lab = Lab::new();
    three_versions(&lab);
    lab.gputrack("sweep -o out --with c a b -- ./groups 50 libnccl.so.2")
        .exits(0)
        .prints(TRUE_TABLE);
}

#[test]
fn toolkits_that_share_one_librarys_version_are_bisected_in_order() {
    let lab = Lab::new();
    lab.program("sweep/groups.c", "");
    for (minor, lost) in [(1, 160), (2, 160), (3, 160), (4, 160), (5, 160), (10, 0)] {
        lab.nccl_folder(&format!("12.{minor}"), minor, lost);
        lab.write(&format!("12.{minor}/libOpenCL.so.1.0.0"), "");
    }
    let sources = "12.1 12.10 12.2 12.3 12.4 12.5";
    let outcome = lab
        .gputrack(&format!("sweep -o out --bisect --with {sources} -- ./groups 50 libnccl.so.2"));
    assert_lacks(&outcome.exits(0).prints("First fixed: NCCL 2.10").stdout, "Not fixed");
}

#[test]
fn a_timeout_ends_the_jobs_children_in_any_session() {
    let lab = Lab::new();
    lab.nccl_folder("a", 9, 0);
    // Each worker inherits a lock, which is free again only when all of them have ended.
    let job = "exec 9>lock; flock 9; sleep 100 & (setsid sleep 100 &); setsid sh -c 'sleep 100; :'";
    let sweep = lab.command("sweep -o out --with a --timeout 1 -- sh -c").arg(job);
    sweep.native().exits(2).says("did not end in 1 s");
    lab.run("flock").args("--nonblock lock true").native().exits(0);
}

#[test]
fn a_pinned_program_is_given_the_version_asked_for() {
    let lab = Lab::new();
    let pinned = three_versions(&lab);
    let sweep = |program: &str| lab.gputrack(&format!("sweep -o out --with a b c -- {program}"));
    sweep(&format!("./groups 50 {pinned}")).exits(0).prints(TRUE_TABLE).says("redirected");

    // A framework's own copy, beside the one that the search path gives.
    std::fs::copy(&pinned, lab.path("own-copy.so")).unwrap();
    sweep("./groups 50 libnccl.so.2 ./own-copy.so").exits(0).prints(TRUE_TABLE);

    lab.program("sweep/groups.c", "-Wl,--disable-new-dtags -Lb");
    sweep("./groups 50 libnccl.so.2").exits(0).prints(TRUE_TABLE).says("redirected");
}

#[test]
fn a_pin_that_cannot_be_undone_is_named_and_nothing_is_called_clean() {
    let lab = Lab::new();
    let pinned = three_versions(&lab);
    let sweep = lab.command(&format!("sweep -o out --with a c -- ./groups 50 {pinned}"));
    let outcome = sweep.env("CC", "no-compiler").native();
    outcome
        .exits(2)
        .says("b/libnccl.so.2.10 (NCCL 2.10) instead")
        .prints("No version could be measured");
    assert_lacks(&outcome.stdout, "160 B");

    // The user believes that 7.5 is loaded, but the program asks for 7.0 by its soname.
    lab.build_cuda(CUDA_LOSING_1200);
    let outcome =
        lab.gputrack(&format!("sweep -o out --with {CUDA_LOSING_1152} -- ./cuda plan:50"));
    outcome.exits(2).says("(cuFFT 7.0.28)").says("so build the program against it");
    assert_lacks(&outcome.stdout, "per call");
}

#[test]
fn a_version_that_fails_is_unknown_and_the_sweep_goes_on() {
    let lab = Lab::new();
    three_versions(&lab);
    lab.nccl_folder("broken", 8, -1);
    lab.nccl_folder("old", 7, 160);
    let outcome = lab.gputrack("sweep -o out --with old broken a -- ./groups 50 libnccl.so.2");
    outcome.exits(0).prints("NCCL 2.8 - unknown broken").says("broken: the program failed");
    outcome.prints("First bad: NCCL 2.7 or earlier");
    outcome.prints("First fixed: NCCL 2.9, or one before it that was not measured (NCCL 2.8)");
}

#[test]
fn a_run_that_is_too_short_or_uses_no_such_library_is_not_clean() {
    let lab = Lab::new();
    three_versions(&lab);
    lab.gputrack("sweep -o out --with a b -- ./groups 2 libnccl.so.2")
        .exits(2)
        .says("run it for longer");
    lab.gputrack("sweep -o out --with a -- demo/fft_loop")
        .exits(2)
        .says("loaded none of its libraries");
}

#[test]
fn the_applications_own_leak_is_not_put_on_a_version() {
    let lab = Lab::new();
    lab.build_cuda("cuda-8.0/lib64");
    let outcome = lab.gputrack("sweep -o out --with cuda-8.0 -- ./cuda forget_event:50");
    outcome.exits(0).says("not counted: cudaEventCreate").says("the application's own");
    assert_lacks(&outcome.stdout, "First bad");
}

#[test]
fn an_interrupted_sweep_goes_on_and_a_finished_one_starts_again() {
    let lab = Lab::new();
    three_versions(&lab);
    let sweep = lab.command("sweep -o out --with a b c -- ./groups 50 libnccl.so.2");
    assert!(!sweep.clone().env("STOP_AT", "/c/libnccl").native().status.success());
    let resumed = sweep.native();
    assert_eq!(
        resumed.exits(0).prints(TRUE_TABLE).stderr.matches("before the interruption").count(),
        2
    );
    assert_lacks(&sweep.native().exits(0).stderr, "before the interruption");
}

#[test]
fn a_users_files_are_left_alone_and_bad_sources_are_named() {
    let lab = Lab::new();
    three_versions(&lab);
    lab.write("mine/runs/notes", "mine");
    lab.gputrack("sweep -o mine --with a -- ./groups 50 libnccl.so.2")
        .exits(2)
        .says("is not a sweep's");
    assert_eq!(lab.read("mine/runs/notes"), "mine");
    lab.gputrack("sweep -o out --with nowhere -- true").exits(2).says("nowhere is not a folder");
    lab.gputrack("sweep -o out --with pip:--user -- true")
        .exits(2)
        .says("expected a package's name");
    lab.gputrack("sweep -o out --with a -- ./missing").exits(2).says("cannot run ./missing");
}
