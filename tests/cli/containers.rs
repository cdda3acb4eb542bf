//! In a PID namespace, where the session's leader and the parent are outside and read as 0.

use crate::harness::{FindingChecks, Lab, ReportChecks, Run, available, permitted, shim};
use crate::tool::GPUTRACK;
use gputrack_stubs::CUDA_LOSING_1200;

const UNSHARE: &str = "/usr/bin/unshare";

/// Its arguments become process 1 of a new namespace.
fn container(lab: &Lab) -> Option<Run> {
    let as_root = if rustix::process::geteuid().is_root() { "" } else { "--map-root-user" };
    let run = lab.run(UNSHARE).args(as_root).args("--pid --fork --kill-child --mount-proc");
    let run = run.env("XDG_CACHE_HOME", lab.path("cache"));
    (available(UNSHARE) && permitted(run.clone().arg("true"))).then_some(run)
}

#[test]
fn run_works_as_the_entry_point_and_under_one() {
    let lab = Lab::new();
    let Some(container) = container(&lab) else { return };
    lab.build_cuda(CUDA_LOSING_1200);
    for entry_point in ["", "timeout --foreground 1d"] {
        let run = container.clone().args(entry_point).arg(GPUTRACK);
        let outcome = run.args("run --check ./cuda plan:200").native();
        outcome.exits(1).says("GROWING cufftPlanMany +1,200 B per call");
    }
}

#[test]
fn an_entry_point_passes_a_signal_on_and_exits_as_a_shell_would() {
    let lab = Lab::new();
    let Some(container) = container(&lab) else { return };
    container
        .arg(GPUTRACK)
        .args("run sh -c")
        .arg("(kill -TERM 1); exec sleep 1d")
        .native()
        .exits(143);
}

/// A script that waits for a daemon to go would otherwise wait for ever on its zombie.
#[test]
fn an_entry_point_reaps_orphans() {
    let lab = Lab::new();
    let Some(container) = container(&lab) else { return };
    let script = "orphan=$(sleep 1d >/dev/null & echo $!); kill $orphan
            for _ in $(seq 600); do kill -0 $orphan || exit 5; sleep 0.1; done";
    container.arg(GPUTRACK).args("run sh -c").arg(script).native().exits(5);
}

#[test]
fn containers_with_one_host_name_and_one_pid_each_keep_their_report() {
    let lab = Lab::new();
    let Some(container) = container(&lab) else { return };
    lab.build_cuda(CUDA_LOSING_1200);
    let watch = |cycles: &str| {
        let preload = format!("LD_PRELOAD={}", shim().display());
        let run = container.clone().arg("env").arg(preload).args("GPUTRACK_OUT=reports ./cuda");
        run.arg(cycles).native().exits(0).says("(pid 1)");
    };
    watch("plan:200");
    // A report that the user has renamed is no copy of the later ones.
    let first = std::fs::read_dir(lab.path("reports")).unwrap().next().unwrap().unwrap().path();
    std::fs::rename(first, lab.path("reports/monday.json")).unwrap();
    watch("free_null:30");
    watch("free_null:30");

    let all = lab.load("reports");
    assert_eq!((all.processes.len(), all.calls("cudaFree")), (3, 60));
    all.host("cufftPlanMany").assert_grows(1200.0, 6.0);
}
