//! `gputrack attach`, to processes that these tests start. CI repeats each hazard briefly, and
//! scripts/soak in full.
#![cfg(target_arch = "x86_64")]

use crate::harness::{Lab, available, permitted, shim, source, wheels};
use crate::real_pools::{Framework, pytorch};
use crate::tool::{POCL, assert_has, assert_lacks, json_of, line_marked, near};
use gputrack_ledger::{Recorded, options};
use gputrack_report::{Ended, Report, read_ledger};
use gputrack_stubs::CUDA_LOSING_1200;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

const MIB: u64 = 1 << 20;
/// Only there to end a hang.
const TIME_LIMIT: Duration = Duration::from_secs(300);
const SERVER: &str = "attach/server.py";
const MODES: [&str; 6] = ["busy", "sleeping", "reading", "polling", "many_threads", "in_handlers"];

/// It ends with its input, so also when a test fails.
struct Target {
    child: Child,
    output: BufReader<ChildStdout>,
    pid: u32,
}

impl Target {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (output, pid) = (BufReader::new(child.stdout.take().unwrap()), child.id());
        let mut target = Self { child, output, pid };
        target.expect("ready");
        target
    }

    fn in_mode(lab: &Lab, mode: &str) -> Self {
        Self::start(Command::new(lab.path("target")).arg(mode))
    }

    #[track_caller]
    fn expect(&mut self, word: &str) {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        assert_eq!(line.trim_end(), word);
    }

    fn serve(&mut self, requests: u32) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{requests}").unwrap();
        self.expect("served");
    }

    fn report(&self) -> Report {
        let files = fs::read_dir(format!("/proc/{}/fd", self.pid)).unwrap().flatten();
        let is_ledger = |link: &PathBuf| {
            link.read_link().is_ok_and(|file| file.to_string_lossy().contains(".ledger"))
        };
        read_ledger(&files.map(|it| it.path()).find(is_ledger).unwrap(), &Default::default())
            .unwrap()
    }

    /// As tracing begins or ends, the kernel briefly names the parent, which is a thread of the tests.
    fn tracer(&self) -> Option<Pid> {
        fs::read_dir(format!("/proc/{}/task", self.pid)).unwrap().flatten().find_map(|thread| {
            let status = fs::read_to_string(thread.path().join("status")).ok()?;
            let line = status.lines().find_map(|line| line.strip_prefix("TracerPid:"))?;
            let is_ours = fs::exists(format!("/proc/self/task/{}", line.trim())).unwrap();
            Pid::from_raw(line.trim().parse().ok()?).filter(|_| !is_ours)
        })
    }

    fn has_shim(&self) -> bool {
        fs::read_to_string(format!("/proc/{}/maps", self.pid)).unwrap().contains("libgputrack")
    }

    #[track_caller]
    fn ends_unharmed(mut self) {
        drop(self.child.stdin.take());
        let began = Instant::now();
        while self.child.try_wait().unwrap().is_none() && began.elapsed() < TIME_LIMIT {
            thread::sleep(Duration::from_millis(1));
        }
        self.child.kill().unwrap();
        assert!(self.child.wait().unwrap().success());
        self.expect("unharmed");
    }
}

fn lab() -> Lab {
    let lab = Lab::new();
    // The usual stand-in has idle threads, which would always be the ones to be borrowed.
    lab.library("libcudart.so", "pools/idle_gpu.c", "-w");
    lab.program("attach/target.c", "-rdynamic -lcudart");
    lab
}

fn attach(lab: &Lab, pid: u32, folder: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gputrack"));
    command.args(["attach", &pid.to_string(), "-o"]).arg(lab.path(folder)).stderr(Stdio::piped());
    command
}

/// What it said at once, what it said in the end, and its report.
fn record(lab: &Lab, pid: u32, folder: &str, meanwhile: impl FnOnce()) -> (String, String, Value) {
    let mut command = attach(lab, pid, folder).spawn().unwrap();
    let mut words = BufReader::new(command.stderr.take().unwrap());
    let (mut at_once, mut summary) = (String::new(), String::new());
    while !at_once.contains("Ctrl-C") {
        assert!(words.read_line(&mut at_once).unwrap() > 0, "{at_once}");
    }
    meanwhile();
    kill_process(Pid::from_child(&command), Signal::INT).unwrap();
    words.read_to_string(&mut summary).unwrap();
    assert!(command.wait().unwrap().success(), "{summary}");
    let report = lab.path(folder).read_dir().unwrap().next().unwrap().unwrap().path();
    (at_once, summary, json_of(&report))
}

/// The leak is found with its rate, line and holder, and its twin grows nowhere and is not called clean.
fn tells_the_leak(
    lab: &Lab,
    python: impl Fn() -> Command,
    framework: &str,
    api: &str,
    device: Option<Value>,
) {
    for variant in ["keep", "drop"] {
        let mut target =
            Target::start(python().arg("-B").arg(source(SERVER)).args([framework, variant]));
        let folder = format!("{framework}-{variant}");
        let (at_once, summary, report) = record(lab, target.pid, &folder, || {
            (0..20).for_each(|_| target.serve(10));
            // The search for holders waits for its turn at the GIL.
            for _ in 0..100 {
                if variant == "drop" || target.report().growing().any(|it| !it.holders.is_empty()) {
                    break;
                }
                target.serve(10);
            }
        });
        target.ends_unharmed();
        if let Some(device) = &device {
            assert_has(&at_once, "48.0 MiB by server.weights[*] (a list that had reached 48");
            let held = &report["held_at_attach"][0];
            let facts =
                json!([held["device"], held["holders"][1]["path"], held["holders"][1]["bytes"]]);
            assert_eq!(facts, json!([device, "server.history[*]", 10 * MIB]), "{at_once}");
        }
        assert_has(&summary, "calls-not-seen: gputrack was attached");
        if variant == "drop" {
            assert_lacks(&summary, "GROWING");
            lab.gputrack(&format!("check {folder}")).exits(2);
            continue;
        }
        assert_has(&summary, &format!("GROWING {api}"));
        assert_has(&summary, &format!("server.py:{}", line_marked(SERVER, framework)));
        assert_has(&summary, "Held by server.history[*]");
        let findings = ["findings", "outside"].map(|list| report[list].as_array().unwrap());
        let is_leak = |it: &&Value| near(&it["per_call"], MIB as f64, 0.05);
        assert!(findings.into_iter().flatten().any(|it| is_leak(&it)), "{summary}");
        lab.gputrack(&format!("check {folder}")).exits(1);
    }
}

#[test]
fn a_pytorch_server_has_its_tensors_holders_named_and_its_leak_found() {
    let Some(torch) = pytorch() else { return };
    tells_the_leak(&Lab::new(), || torch.python(), "torch", "torch.Tensor", Some(json!(0)));
}

#[test]
fn so_has_one_of_cupy_though_no_call_is_seen() {
    let Some(cupy) = Framework::new("cupy-oldest", "cupy*/**/*.so") else { return };
    // Under another name, the runtime is as unseen as one that is linked in.
    let lab = Lab::new();
    lab.library("libhidden.so", "pools/idle_gpu.c", "-w");
    let python = || {
        let mut python = cupy.python();
        python.env("LD_PRELOAD", lab.path("libhidden.so"));
        python
    };
    tells_the_leak(&lab, python, "cupy", "cupy.ndarray", Some(json!(0)));
    assert_eq!(lab.load("cupy-keep").gpu_calls(), 0);
}

#[test]
fn jaxs_pool_is_seen_into_from_then_on() {
    let Some(jax) = Framework::new("jax-0.10.2", "") else { return };
    let python = || {
        let mut python = jax.python();
        python.env("JAX_SKIP_CUDA_CONSTRAINTS_CHECK", "1").env("JAX_PLATFORMS", "cuda");
        python.env("TF_CPP_MIN_LOG_LEVEL", "3");
        python
    };
    tells_the_leak(&Lab::new(), python, "jax", "jax.Array", None);
}

#[test]
fn earlier_tensors_are_no_rise_and_no_fragmentation() {
    let Some(torch) = pytorch() else { return };
    let mut python = torch.python();
    let mut target = Target::start(python.arg(source(SERVER)).args(["torch_at_its_limit", "drop"]));
    let (_, summary, report) = record(&Lab::new(), target.pid, "out", || target.serve(3));
    target.ends_unharmed();
    assert_eq!(report["out_of_memory"][0]["cause"], "peak", "{summary}");
    assert!(report["account"]["device"]["rose"].as_u64().unwrap() < 4 * MIB, "{summary}");
}

#[test]
fn on_pocl_buffers_and_the_heap_are_recorded_in_old_and_new_pythons() {
    for install in ["python-oldest", "python-newest"].map(wheels) {
        if available(&install) && available(POCL) {
            let lab = Lab::new();
            let python = || {
                let mut command = Command::new(install.join("bin/python3"));
                command.env("OCL_ICD_VENDORS", POCL).env("POCL_CACHE_DIR", lab.path("pocl"));
                command
            };
            tells_the_leak(&lab, python, "pyopencl", "clCreateBuffer", None);
            tells_the_leak(&lab, python, "numpy", "outside GPU calls", Some(Value::Null));
        }
    }
}

#[test]
fn what_a_library_loses_is_counted_exactly_and_a_second_attach_loads_nothing() {
    let lab = Lab::new();
    let program = lab.program("attach/plans.c", &format!("-L{CUDA_LOSING_1200} -lcufft"));
    let mut target = Target::start(&mut Command::new(&program));
    let whole = lab.run(program).arg("100").report();
    let expected = whole.growing().next().unwrap();
    for (folder, calls) in [("first", 100), ("second", 200)] {
        let (_, summary, report) = record(&lab, target.pid, folder, || target.serve(100));
        let facts = ["api", "per_call", "calls"].map(|field| &report["findings"][0][field]);
        assert_eq!(json!(facts), json!([expected.key.api, expected.per_call, calls]), "{summary}");
    }
    target.ends_unharmed();
}

#[test]
fn no_process_is_harmed_whatever_it_is_doing_and_wherever_the_command_is_killed() {
    let (lab, attaches) =
        (lab(), if env::var_os("GPUTRACK_TEST_SOAK").is_some() { 1008 } else { 24 });
    for turn in 0..attaches {
        let (mode, ending) = (MODES[turn % MODES.len()], turn / MODES.len() % 4);
        eprintln!("{turn}: {mode}");
        let target = Target::in_mode(&lab, mode);
        let mut command = attach(&lab, target.pid, "out").args(["--for", "1ms"]).spawn().unwrap();
        // Like any stop, one that nobody is left to make good fails `epoll_wait`.
        let (is_killed, is_tracer_killed) = (ending % 2 == 1, ending == 3 && mode != "polling");
        if is_tracer_killed {
            let find = || command.try_wait().unwrap().is_none().then(|| target.tracer());
            let tracer = std::iter::from_fn(find).flatten().next();
            if tracer.is_some_and(|tracer| kill_process(tracer, Signal::KILL).is_ok()) {
                eprintln!("its tracer was killed");
            }
        } else if is_killed {
            thread::sleep(Duration::from_micros(turn as u64 * 7919 % 150_000));
            command.kill().unwrap();
        }
        // Its pipe is open for as long as any part of it runs.
        let output = command.wait_with_output().unwrap();
        assert!(is_killed || (output.status.success() && target.has_shim()), "{output:?}");
        let stat = fs::read_to_string(format!("/proc/{}/stat", target.pid)).unwrap();
        let started: u64 = stat.split(' ').nth(21).unwrap().parse().unwrap();
        let folder = format!("/tmp/gputrack-{:x}-{started:x}", target.pid);
        target.ends_unharmed();
        assert!(fs::remove_dir_all(folder).is_err() || is_tracer_killed);
    }
}

#[test]
fn the_command_ends_with_the_process() {
    let lab = lab();
    let target = Target::in_mode(&lab, "busy");
    let mut command = attach(&lab, target.pid, "out").spawn().unwrap();
    let mut words = BufReader::new(command.stderr.take().unwrap()).lines();
    assert!(words.any(|line| line.unwrap().contains("Ctrl-C")));
    target.ends_unharmed();
    assert!(words.count() > 0 && command.wait().unwrap().success());
    let process = lab.load("out").processes.remove(0);
    assert_eq!((process.ended, process.standby.is_some()), (Ended::Exit, true));
}

/// It has its own process IDs, users, network and `/tmp`, and the first folder that is tried won't do.
#[test]
fn a_process_in_namespaces_of_its_own_is_attached_to() {
    let lab = lab();
    let options = "--user --map-root-user --pid --fork --mount --mount-proc --net --uts";
    if !permitted(lab.run("unshare").args(options).arg("true")) {
        return;
    }
    let script = "mount -t tmpfs tmpfs /var/tmp && cp target libcudart.so /var/tmp && \
        mount -t tmpfs -o noexec tmpfs /tmp && LD_LIBRARY_PATH=/var/tmp exec /var/tmp/target busy";
    let mut command = Command::new("unshare");
    command.args(options.split(' ')).args(["sh", "-c", script]);
    let target = Target::start(command.current_dir(lab.path("")));
    let children = fs::read_to_string(format!("/proc/{0}/task/{0}/children", target.pid)).unwrap();
    let pid = children.trim().parse().unwrap();
    let has_calls = |turn: u32| {
        let (.., report) = record(&lab, pid, &format!("out-{turn}"), || ());
        assert_eq!(report["processes"][0]["pid"], 1);
        report["apis"][0]["calls"].as_u64() > Some(0)
    };
    assert!((0..1000).any(has_calls));
    let left = fs::read_dir(format!("/proc/{pid}/root/var/tmp")).unwrap().flatten();
    left.for_each(|it| assert_lacks(&it.file_name().to_string_lossy(), "gputrack"));
    target.ends_unharmed();
}

fn is_refused(lab: &Lab, target: &Target, why: &str) {
    lab.gputrack(&format!("attach {} --for 1ms", target.pid)).exits(2).says(why);
    assert!(!target.has_shim());
}

#[test]
fn where_it_is_not_safe_nothing_is_changed_and_the_cause_is_named() {
    let lab = lab();
    lab.gputrack(&format!("attach {}", i32::MAX)).exits(2).says("there is no such process");
    let shell = Target::start(Command::new("sh").args(["-c", "echo ready; cat; echo unharmed"]));
    is_refused(&lab, &shell, "no GPU library");
    shell.ends_unharmed();

    let target = Target::in_mode(&lab, "under_a_filter_that_kills");
    is_refused(&lab, &target, "seccomp filter");
    target.ends_unharmed();

    let target = Target::in_mode(&lab, "reading");
    let signal = |signal| kill_process(Pid::from_child(&target.child), signal).unwrap();
    signal(Signal::STOP);
    while !fs::read_to_string(format!("/proc/{}/status", target.pid)).unwrap().contains("(stopped)")
    {
        thread::yield_now();
    }
    is_refused(&lab, &target, "it is stopped");
    signal(Signal::CONT);
    lab.gputrack(&format!("attach {} -o target/out", target.pid)).exits(2).says("cannot write");
    assert!(!target.has_shim());
    target.ends_unharmed();
}

#[test]
fn root_attaches_to_any_user_and_through_a_containers_filter_and_others_may_not() {
    let lab = lab();
    if !permitted(lab.run("setpriv").args("--reuid 65534 true")) {
        return;
    }
    for mode in ["as_another_user", "under_a_filter_that_refuses"] {
        let target = Target::in_mode(&lab, mode);
        let stranger = lab.run("setpriv").args("--bounding-set -all --inh-caps -all --ruid 65533");
        let stranger = stranger.arg(env!("CARGO_BIN_EXE_gputrack"));
        if mode == "as_another_user" {
            stranger
                .args(&format!("attach {}", target.pid))
                .native()
                .exits(2)
                .says("may not trace");
        }
        record(&lab, target.pid, mode, || ());
        assert!(target.has_shim());
        target.ends_unharmed();
    }
}

#[test]
fn a_process_in_standby_is_only_woken() {
    let lab = lab();
    let mut command = Command::new(lab.path("target"));
    let command = command.arg("busy").env("LD_PRELOAD", shim()).env(options::OUT, lab.path("own"));
    let command = command.env(options::STANDBY, "1").env(options::STANDBY_INTERVAL, "40");
    let target = Target::start(command.env(options::QUIET, "1"));
    let wait_until = |holds: fn(Recorded) -> bool| {
        let began = Instant::now();
        while !lab.load("own").processes.remove(0).standby.is_some_and(holds) {
            assert!(began.elapsed() < TIME_LIMIT);
            thread::sleep(Duration::from_millis(50));
        }
    };
    wait_until(|it| it.is_standing_by);
    let (.., report) = record(&lab, target.pid, "out", || wait_until(|it| it.stretches.len() > 1));
    assert_lacks(&report["warnings"].to_string(), "attached");
    wait_until(|it| it.is_standing_by);
    target.ends_unharmed();
}
