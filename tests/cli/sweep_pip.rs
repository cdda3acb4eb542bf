//! `gputrack sweep` over pip requirements.

use crate::harness::{Lab, Outcome};
use crate::tool::assert_lacks;

fn sweep(lab: &Lab, options: &str) -> Outcome {
    let line = format!("sweep -o out {options} -- ./groups 50 libnccl.so.2");
    lab.with_only_its_wheels(lab.command(&line)).native()
}

#[test]
fn a_bisection_finds_both_ends_and_keeps_what_it_fetched() {
    let lab = Lab::new();
    lab.program("sweep/groups.c", "");
    lab.nccl_wheels("2.1 2.2 2.3 2.4 2.5 2.6 2.7 2.8 2.12 2.13 2.14", 0);
    lab.nccl_wheels("2.9 2.10 2.11", 160);
    let options = "--bisect --with pip:nvidia-nccl-cu13>=2.2,!=2.13";
    let first = sweep(&lab, options);
    first.exits(0).prints("First bad: NCCL 2.9; the last good is NCCL 2.8 First fixed: NCCL 2.12");
    first.prints("+160 B per call pip:nvidia-nccl-cu13==2.9").prints("of 12 versions were not run");

    let second = sweep(&lab, options);
    assert_eq!(second.stdout, first.stdout);
    assert_lacks(&second.stderr, "fetching");
}

#[test]
fn a_release_that_does_not_install_is_unknown_and_the_sweep_goes_on() {
    let lab = Lab::new();
    lab.program("sweep/groups.c", "");
    lab.nccl_wheels("2.9", 160);
    let outcome = sweep(
        &lab,
        "--with pip:nvidia-nccl-cu13==2.8 pip:wheels/nvidia_nccl_cu13-2.9-py3-none-any.whl",
    );
    outcome
        .exits(0)
        .prints("unknown: did not install pip:nvidia-nccl-cu13==2.8 NCCL 2.9 ncclGroupEnd +160");
    outcome.says("No matching distribution");
    sweep(&lab, "--with pip:nvidia-nccl-cu13>3")
        .exits(2)
        .says("no release is in that range; pip knows 2.9");
}
