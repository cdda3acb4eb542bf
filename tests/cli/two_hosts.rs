//! Real launchers across two hosts, which are network, UTS and PID namespaces of this machine.

use crate::harness::{Lab, Run, available, permitted, source};
use crate::real_pools::pytorch;
use crate::tool::{GPUTRACK, line_marked};
use gputrack_report::Report;
use gputrack_stubs::CUDA_LOSING_ONCE;

/// Each rank is process 1 of a namespace of its own, so that all have the same ID for certain.
const ALONE: &str = "unshare --pid --mount-proc --fork --kill-child";

/// Its argument is a shell command for node1.
fn two_hosts(lab: &Lab) -> Option<Run> {
    let as_root = if rustix::process::geteuid().is_root() { "" } else { "--map-root-user" };
    let run =
        lab.run("unshare").args(as_root).args("--net --uts --pid --mount-proc --fork --kill-child");
    let trial = run.clone().args("/bin/ip link add one type veth peer name other");
    let run = run.arg(source("cli/two_hosts.sh")).env("XDG_CACHE_HOME", lab.path("cache"));
    (available("/bin/ip") && permitted(trial)).then_some(run)
}

/// Each rank's host, once it is seen that all have one ID.
fn hosts(report: &Report) -> Vec<(u32, &str)> {
    assert!(report.processes.iter().all(|it| it.pid == report.processes[0].pid));
    report.processes.iter().map(|it| (it.rank.unwrap(), &*it.host)).collect()
}

#[test]
fn open_mpis_leaking_rank_is_named() {
    let lab = Lab::new();
    let Some(job) = two_hosts(&lab).filter(|_| available("/usr/bin/mpicc")) else { return };
    let mpi = lab.run("mpicc").arg("--showme:compile").native().succeeded().stdout;
    lab.program("cli/ranks.c", &format!("{mpi} -L{CUDA_LOSING_ONCE} -lcudart -lmpi"));
    let options = "--allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 --mca btl self,tcp \
        --mca mpi_yield_when_idle 1 --mca plm rsh --mca plm_rsh_agent $PWD/remote -x XDG_CACHE_HOME";
    let rank = format!("{ALONE} {GPUTRACK} run --quiet -o job ./ranks memory");
    job.arg(format!("mpirun {options} --host node1:2,node2:2 {rank}")).native().succeeded();

    let report = lab.load("job");
    assert_eq!(hosts(&report), [(0, "node1"), (1, "node1"), (2, "node2"), (3, "node2")]);
    let on_devices =
        report.ranks.iter().map(|it| [it.devices[0].rose >> 20, it.devices[0].grew >> 20]);
    assert_eq!(Vec::from_iter(on_devices), [[16, 0], [16, 0], [116, 100], [16, 0]]);
    lab.gputrack("report --summary job")
        .prints("(4 processes): 1 leak in rank 2")
        .prints("Only in rank 2 on node2")
        .prints("differs rank 2 on node2: its device memory grew by 100.0 MiB");
}

#[test]
fn torchruns_leaking_rank_is_named() {
    let Some(torch) = pytorch() else { return };
    let (lab, python) = (&torch.lab, torch.python.display());
    let Some(job) = two_hosts(lab) else { return };
    let torchrun = |node: u32| {
        format!(
            "{GPUTRACK} run --quiet -o job {python} -m torch.distributed.run --nnodes 2 \
             --node-rank {node} --master-addr node1 --no-python {ALONE} {python} {}",
            source("cli/ranks.py").display()
        )
    };
    let both = format!("./remote node2 {} & {}; wait $!", torchrun(1), torchrun(0));
    let job = job.arg(both).env("LD_LIBRARY_PATH", lab.path("")).env("GLOO_SOCKET_IFNAME", "eth0");
    job.native().succeeded();

    let mut report = lab.load("job");
    report.processes.retain(|process| process.rank.is_some());
    assert_eq!(hosts(&report), [(0, "node1"), (1, "node2")]);
    lab.gputrack("report --summary job")
        .prints("1 leak in rank 1")
        .prints("Only in rank 1 on node2")
        .prints(&format!("made at ranks.py:{}", line_marked("cli/ranks.py", "output")));
}
