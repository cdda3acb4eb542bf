//! A folder on a network file system, where the ledger is a link to a file on a local disk.
//!
//! No such file system is mounted: strace makes `statfs` answer as NFS does.

use crate::harness::{FindingChecks, Lab, ReportChecks, Run, available, permitted, shim};
use crate::tool::GPUTRACK;
use gputrack_stubs::CUDA_LOSING_1200;
use std::fs;

const STRACE: &str = "/usr/bin/strace";

/// Runs its arguments with `shared/` for reports, and `local/` as the temporary folder.
fn on_nfs(lab: &Lab) -> Option<Run> {
    (available(STRACE) && permitted(lab.run(STRACE).arg("true"))).then_some(())?;
    lab.program("cli/service.c", &format!("-L{CUDA_LOSING_1200} -lcufft"));
    fs::create_dir(lab.path("local")).unwrap();
    let strace = lab.run(STRACE).args("-f -o /dev/null -e inject=statfs:poke_exit=@arg2=69690000");
    let folders = strace.env("GPUTRACK_OUT", "shared").env("TMPDIR", lab.path("local"));
    Some(folders.env("XDG_CACHE_HOME", lab.path("cache")))
}

/// The service prints its pid once it has made its calls, and then waits for input.
const KILL_THE_SERVICE: &str =
    "mkfifo input; ./service <>input | { read -r pid; ls local >during; kill -KILL $pid; }";

fn kinds_in(lab: &Lab, folder: &str) -> Vec<String> {
    let kind = |entry: fs::DirEntry| {
        let link = if entry.file_type().unwrap().is_symlink() { " link" } else { "" };
        format!("{}{link}", entry.path().extension().unwrap().display())
    };
    fs::read_dir(lab.path(folder)).unwrap().map(Result::unwrap).map(kind).collect()
}

fn preloading(run: Run) -> Run {
    run.arg("env").arg(format!("LD_PRELOAD={}", shim().display()))
}

#[test]
fn a_normal_exit_leaves_only_the_report() {
    let lab = Lab::new();
    let Some(nfs) = on_nfs(&lab) else { return };
    preloading(nfs).arg("./service").native().exits(0).says("1 leak");
    assert_eq!([kinds_in(&lab, "shared"), kinds_in(&lab, "local")], [vec!["json"], vec![]]);
}

#[test]
fn a_killed_process_is_read_through_its_link_on_its_own_node_only() {
    let lab = Lab::new();
    let Some(nfs) = on_nfs(&lab) else { return };
    preloading(nfs).args("sh -c").arg(KILL_THE_SERVICE).native().exits(0);
    assert_eq!([kinds_in(&lab, "shared"), kinds_in(&lab, "local")], [["ledger link"], ["ledger"]]);
    lab.load("shared").host("cufftPlanMany").assert_grows(1200.0, 6.0);

    fs::remove_dir_all(lab.path("local")).unwrap();
    lab.gputrack("check shared").exits(2).says("read it on the node where the process ran");
}

#[test]
fn run_turns_the_link_of_a_killed_process_into_a_report() {
    let lab = Lab::new();
    let Some(nfs) = on_nfs(&lab) else { return };
    nfs.arg(GPUTRACK).args("run sh -c").arg(KILL_THE_SERVICE).native().says("1 leak");
    assert!(lab.read("during").ends_with(".ledger\n"));
    assert_eq!([kinds_in(&lab, "shared"), kinds_in(&lab, "local")], [vec!["json"], vec![]]);
    lab.load("shared").host("cufftPlanMany").assert_grows(1200.0, 6.0);
}

#[test]
fn run_knows_its_own_ledger_by_the_link_alone() {
    let lab = Lab::new();
    let Some(nfs) = on_nfs(&lab) else { return };
    let on_another_node = format!("./service </dev/null; {KILL_THE_SERVICE}; rm local/*.ledger");
    let run = nfs.arg(GPUTRACK).args("run sh -c").arg(on_another_node);
    run.native().says("read it on the node where the process ran");
}
