//! A folder of processes as one report.

use crate::harness::{Lab, ReportChecks, Run, available};
use crate::made_up::report;
use crate::tool::{GPUTRACK, assert_lacks};
use gputrack_report::Library;
use gputrack_stubs::CUDA_LOSING_ONCE;

#[test]
fn of_four_real_mpi_ranks_the_leaking_one_is_named() {
    if !available("/usr/bin/mpirun") || !available("/usr/bin/mpicc") {
        return;
    }
    let lab = Lab::new();
    let mpi = lab.run("mpicc").arg("--showme:compile").native().succeeded().stdout;
    lab.program("cli/ranks.c", &format!("{mpi} -L{CUDA_LOSING_ONCE} -lcudart -lmpi"));
    let alone = "--allow-run-as-root --oversubscribe --mca btl self,vader --mca plm isolated -n 4";
    let mpirun = lab.run("mpirun").args(alone).arg(GPUTRACK).args("run -o job ./ranks");
    mpirun.env("XDG_CACHE_HOME", lab.path("cache")).native().exits(0);

    let summary = lab.gputrack("report --summary job");
    summary.exits(0).prints("(4 processes): 1 leak in rank 2").prints("Only in rank 2");
    let merged = lab.load("job");
    assert_eq!((merged.calls("cudaEventCreate"), merged.calls("cudaEventDestroy")), (400, 300));
    assert!(
        merged.growing().all(|finding| merged.processes[finding.process.unwrap()].rank == Some(2))
    );
    lab.gputrack("check job").exits(1);
}

#[test]
fn each_finding_is_the_worst_ranks_and_the_odd_version_is_named() {
    let lab = Lab::new();
    for rank in 0..1000 {
        let per_call = if rank == 617 { 900.0 } else { f64::from(rank % 2) };
        let mut one = report(&[("plan", 200, per_call)]);
        (one.processes[0].rank, one.processes[0].pid) = (Some(rank), 5000 - rank);
        let version = Some(if rank == 617 { "7.0" } else { "8.0" }.into());
        one.libraries.push(Library { library: "cufft".into(), version, ..Library::default() });
        lab.save(&format!("run/gputrack.app.node.{rank}.json"), &one);
    }
    let merged = lab.load("run");
    assert_eq!(merged.calls("plan"), 200_000);
    assert_eq!((merged.findings[0].per_call, merged.findings[0].process), (900.0, Some(617)));
    let summary = lab.gputrack("report --summary run");
    summary
        .prints("In 500 of 1,000 processes")
        .prints("most in rank 617")
        .prints("cuFFT is 7.0 in rank 617;");

    lab.save("run/merged.json", &merged);
    assert_eq!(lab.load("run/merged.json"), merged);
    assert_eq!(lab.load("run"), merged);
}

/// `run --check` of a clean program, during which a shell command leaves a file in `job/`.
fn run_beside(lab: &Lab, leaving: &str) -> Run {
    lab.build_cuda(CUDA_LOSING_ONCE);
    let script = format!("./cuda free_null:50; cd job; {leaving}");
    lab.command("run --check -o job sh -c").arg(script)
}

/// On a network file system, that is a link to a file which only the other node has.
fn other_nodes_ledger(run_id: &str) -> String {
    let stem = "gputrack.app.other-node.4000000";
    format!("ln -s /nowhere/{stem}.run-{run_id}.ledger {stem}.ledger")
}

#[test]
fn a_run_leaves_other_nodes_files_to_the_runs_there() {
    let half_written = "echo { >gputrack.app.other-node.4000000.json";
    for file in [&other_nodes_ledger("0123456789abcdef"), half_written] {
        let lab = Lab::new();
        let outcome = run_beside(&lab, file).env("SLURM_PROCID", "3").native();
        assert_lacks(&outcome.exits(0).stderr, "other-node");
        lab.gputrack("check job").exits(2).says("other-node");
    }
}

#[test]
fn a_run_around_the_launcher_answers_for_every_node() {
    let ledger = other_nodes_ledger("$GPUTRACK_RUN_ID");
    run_beside(&Lab::new(), &ledger).native().exits(2).says("other-node");
    // A batch script has a rank too.
    run_beside(&Lab::new(), &ledger).env("SLURM_PROCID", "0").native().exits(2).says("other-node");
}

#[test]
fn a_damaged_ledger_counts_unless_it_is_being_written_whoever_has_its_pid() {
    let stem = "gputrack.app.$(uname -n).1";
    let lab = Lab::new();
    let damaged = run_beside(&lab, &format!("echo torn >{stem}.ledger")).env("SLURM_PROCID", "3");
    damaged.native().exits(2).says(".1.ledger");

    let lab = Lab::new();
    lab.write("begun", "no header yet");
    let writer = std::fs::File::open(lab.path("begun")).unwrap();
    rustix::fs::flock(&writer, rustix::fs::FlockOperation::LockExclusive).unwrap();
    run_beside(&lab, &format!("mv ../begun {stem}.ledger; : >{stem}.2.ledger")).native().exits(0);
}
