//! `--last`, of `report` and of `check`.

use crate::harness::{Lab, shim};
use crate::regions::{growing, regions};
use crate::schema::SAMPLE;
use crate::tool::{HEADER, near};
use gputrack_stubs::CUDA_LOSING_ONCE;
use serde_json::Value;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

const MIB: u64 = 1 << 20;

/// A process that has been through its phases and is still running. It writes to `out`.
struct Server {
    lab: Lab,
    process: Child,
    /// The whole seconds from its idle phase to the end of its work.
    awake_for: u64,
}

impl Server {
    fn after(phases: &str) -> Self {
        let lab = Lab::new();
        let program =
            lab.program("regions/phases.c", &format!("{HEADER} -L{CUDA_LOSING_ONCE} -lcudart"));
        let mut command = Command::new(program);
        command
            .args(phases.split(' '))
            .env("LD_PRELOAD", shim())
            .env("GPUTRACK_OUT", lab.path("out"));
        command.env_remove("LD_LIBRARY_PATH").stderr(Stdio::null());
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap();
        Self { lab, process, awake_for: line.unwrap().parse().unwrap() }
    }

    fn last(&self, duration: &str) -> Value {
        let outcome = self.lab.gputrack(&format!("report out --format json --last {duration}"));
        serde_json::from_str(&outcome.succeeded().stdout).unwrap()
    }

    /// Takes in the work since it was idle, and none before.
    fn since_it_woke(&mut self) -> Value {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
        self.last(&format!("{}s", self.awake_for + 2))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.wait().unwrap();
    }
}

#[test]
fn a_running_process_that_leaked_and_stopped_has_two_periods() {
    let server = Server::after("leaking idle");
    let (quiet, whole) = (server.last("2s"), server.last("1h"));
    assert_eq!((&quiet["processes"][0]["ended"], &quiet["last"]), (&"running".into(), &2.0.into()));
    assert_eq!(quiet["findings"].as_array().unwrap().len(), 0);
    assert_eq!(regions(&whole), [("leaking", 100, MIB)]);
    server.lab.gputrack("report out --last 2s").prints("still running), last 2 s: nothing grows");
    server.lab.gputrack("check out --last 2s").exits(0).prints("last 2 s: passed");
    server.lab.gputrack("check out --last 1h").exits(1).prints("GROWING cudaMalloc");
    server.lab.gputrack("check out --last 1h --allow cudaMalloc").exits(0);
}

#[test]
fn healthy_work_after_a_leak_is_not_blamed_for_it() {
    let mut server = Server::after("leaking leaking leaking idle healthy");
    assert_eq!(regions(&server.last("1h")), [("leaking", 300, MIB)]);
    let report = server.since_it_woke();
    let findings = report["findings"].as_array().unwrap();
    assert!(findings.iter().all(|finding| finding["one_time"] == 0), "{findings:#?}");
    assert_eq!(growing(&report).len(), 0);
}

#[test]
fn a_period_has_its_own_amounts_and_regions() {
    let mut server = Server::after("leaking_once leaking idle leaking");
    let report = server.since_it_woke();
    let finding = growing(&report)[0];
    assert!(near(&finding["total_bytes"], (100 * MIB) as f64, 0.05), "{finding:#}");
    assert_eq!((&finding["per_call"], &finding["one_time"]), (&(MIB as f64).into(), &0.into()));
    assert!(finding["since"].as_f64().unwrap() > 3.0);
    assert_eq!(regions(&report), [("leaking", 100, MIB)]);
}

#[test]
fn a_report_with_no_ledger_leaves_out_what_rose_earlier_and_says_so() {
    let mut server = Server::after("leaking idle");
    server.process.wait().unwrap();
    let (quiet, whole) = (server.last("2s"), server.last("1h"));
    assert_eq!((growing(&quiet).len(), &quiet["warnings"][0]["code"]), (0, &"whole-run".into()));
    assert_eq!(regions(&whole), [("leaking", 100, MIB)]);
}

#[test]
fn a_bad_duration_gets_an_error_with_a_good_one() {
    let lab = Lab::new();
    lab.write("old.json", SAMPLE);
    for bad in ["10", "soon", "0s", "-5m", "10M", "99999999999999999999d"] {
        lab.gputrack(&format!("report old.json --last {bad}"))
            .exits(2)
            .says(bad)
            .says("as in 30s, 10m");
    }
    lab.gputrack("report old.json --last 10m").exits(2).says("old.json: it has no times");
}
