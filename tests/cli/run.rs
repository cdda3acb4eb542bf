//! `gputrack run`: the program's environment, its ending, and the report.

use crate::harness::{FindingChecks, Lab, ReportChecks, available, source};
use crate::tool::{GPUTRACK, assert_has, assert_lacks};
use gputrack_report::Ended;
use gputrack_stubs::{CUDA_LOSING_1200, CUDA_LOSING_ONCE, OPENCL_SDK, OPENCL_SYSTEM};
use rustix::process::{Pid, Signal, kill_process};
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};

#[test]
fn the_summary_comes_once_and_covers_this_run_only() {
    let lab = Lab::new();
    lab.build_cuda(CUDA_LOSING_1200);
    let leaking = lab.gputrack("run -o reports -- ./cuda plan:200");
    leaking.exits(0).says("1 leak").says("GROWING cufftPlanMany +1,200 B per call (6 blocks)");
    leaking.says("cuFFT 7.0.28").says("Report: reports/gputrack.cuda.");
    assert_eq!(leaking.stderr.matches("GROWING").count(), 1);
    assert_lacks(&leaking.stderr, "\x1b");
    lab.gputrack("run -o reports --check ./cuda free_null:50").exits(0).says("nothing grows");
}

#[test]
fn check_fails_on_growth_but_the_programs_failure_comes_first() {
    let lab = Lab::new();
    lab.build_cuda(CUDA_LOSING_1200);
    lab.gputrack("run --check ./cuda plan:50").exits(1);
    lab.command("run ./cuda plan:50").env("GPUTRACK_CHECK", "1").native().exits(1);
    lab.gputrack("run --allow cufftPlanMany ./cuda plan:50").exits(0).says("passed");
    lab.command("run --check sh -c").arg("./cuda plan:50; exit 7").native().exits(7);
    lab.gputrack("run --check true").exits(2).says("no GPU call");
}

#[test]
fn the_shim_is_preloaded_first_and_once() {
    let lab = Lab::new();
    let shim = lab.gputrack("shim-path").succeeded().stdout.trim().to_owned();
    let run = lab.command("run env").env("LD_PRELOAD", format!("libm.so.6 {shim}"));
    let outcome = run.env("ASAN_OPTIONS", "detect_leaks=1").native();
    outcome.exits(0).prints(&format!("LD_PRELOAD={shim}:libm.so.6 "));
    outcome.prints("ASAN_OPTIONS=detect_leaks=1:verify_asan_link_order=0");
}

#[test]
fn signal_dispositions_and_mask_are_the_native_ones() {
    let lab = Lab::new();
    for setup in ["--default-signal", "--ignore-signal=PIPE,CHLD,INT --block-signal=USR1"] {
        let show = "grep -E ^Sig(Blk|Ign) /proc/self/status";
        let start = || lab.run("env").args(setup).env("XDG_CACHE_HOME", lab.path("cache"));
        let watched = start().arg(GPUTRACK).arg("run").args(show).native().succeeded();
        assert_eq!(watched.stdout, start().args(show).native().succeeded().stdout);
    }
}

#[test]
fn ctrl_c_reaches_the_program_once() {
    if available("/usr/bin/python3") {
        let lab = Lab::new();
        let terminal = lab.run("/usr/bin/python3").arg(source("cli/count_interrupts.py"));
        let run = terminal.arg(GPUTRACK).arg("run").env("XDG_CACHE_HOME", lab.path("cache"));
        run.native().prints("interrupts: 1");
    }
}

#[test]
fn programs_that_cannot_be_run_or_watched_are_explained() {
    let lab = Lab::new();
    lab.write("data", "");
    lab.gputrack("run ./missing").exits(127).says("cannot run ./missing: no such program");
    lab.gputrack("run ./data").exits(126).says("Permission denied");
    lab.write("empty.c", "int main(void) { return 3; }");
    lab.run("cc").args("-static empty.c -o static").native().succeeded();
    lab.gputrack("run ./static").exits(3).says("is statically linked").says("no GPU call");
}

#[test]
fn an_unwritable_folder_loses_no_report() {
    let lab = Lab::new();
    lab.build_cuda(CUDA_LOSING_ONCE);
    let run = lab.command("run -o cuda/reports ./cuda plan:20").env("TMPDIR", lab.path(""));
    run.native().exits(0).says("cannot write to cuda/reports").says("Report: gputrack-reports-");
}

#[test]
fn a_mixed_install_is_in_the_summary() {
    let lab = Lab::new();
    lab.program("stand_ins/opencl.c", &format!("-L{OPENCL_SYSTEM} -lOpenCL"));
    let run = lab.command("run ./opencl context:20").env("LD_LIBRARY_PATH", OPENCL_SDK).native();
    run.exits(0)
        .says("mixed-install")
        .says("amd-sdk/lib/")
        .says("amd-system/lib/")
        .says("LD_LIBRARY_PATH");
}

/// `gputrack run` of a service that has made its calls, and the service's own pid.
fn start_service(lab: &Lab) -> (Child, Pid) {
    let program = lab.program("cli/service.c", &format!("-L{CUDA_LOSING_1200} -lcufft"));
    let mut command = Command::new(GPUTRACK);
    command
        .args(["run", "-o"])
        .args([lab.path("reports"), program])
        .env("XDG_CACHE_HOME", lab.path("cache"));
    let mut run = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let line = BufReader::new(run.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    (run, Pid::from_raw(line.parse().unwrap()).unwrap())
}

#[test]
fn a_running_process_can_be_reported_and_checked() {
    let lab = Lab::new();
    let (mut run, _) = start_service(&lab);
    let report = lab.load("reports");
    assert_eq!(report.processes[0].ended, Ended::Running);
    report.host("cufftPlanMany").assert_grows(1200.0, 6.0);
    lab.gputrack("check reports").exits(1).prints("still running");
    assert!(run.wait().unwrap().success());
    assert_eq!(lab.load("reports").processes[0].ended, Ended::Exit);
}

#[test]
fn a_killed_program_gets_its_report_and_run_dies_likewise() {
    for signal in [Signal::KILL, Signal::TERM] {
        let lab = Lab::new();
        let (mut run, program) = start_service(&lab);
        let _keep_input_open = run.stdin.take();
        let target = if signal == Signal::KILL { program } else { Pid::from_child(&run) };
        kill_process(target, signal).unwrap();
        let output = run.wait_with_output().unwrap();
        assert_eq!(output.status.signal(), Some(signal.as_raw()));
        assert_has(&String::from_utf8_lossy(&output.stderr), "ended abnormally): 1 leak");

        let files = fs::read_dir(lab.path("reports")).unwrap().map(|entry| entry.unwrap().path());
        assert_eq!(
            Vec::from_iter(files.map(|file| file.extension().unwrap().to_owned())),
            ["json"]
        );
        lab.load("reports").host("cufftPlanMany").assert_grows(1200.0, 6.0);
    }
}
