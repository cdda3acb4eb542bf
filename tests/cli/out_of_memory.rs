//! Failed allocations and peaks: with the real frameworks' allocators, in C, and on PoCL.

use crate::harness::{Lab, Outcome, Run, available, permitted, source, wheels};
use crate::real_pools::{Framework, pytorch};
use crate::tool::{GPUTRACK, POCL, assert_has, assert_lacks, has, line_marked};
use gputrack_report::callers::source_line;
use gputrack_report::{Cause, Live, LiveSet, OutOfMemory, Report, Resource, Role, Stack};
use std::collections::BTreeMap;

const MIB: u64 = 1 << 20;
const FRAMEWORKS: &str = "full/frameworks.py";
const RUNTIME: &str = "full/runtime.c";

fn line_of(stack: &Stack) -> usize {
    source_line(stack).map_or(0, |place| place.1 as usize)
}

fn bytes_of(memory: &LiveSet, is_it: impl Fn(&Live) -> bool) -> u64 {
    memory.live.iter().filter(|live| is_it(live)).map(|live| live.bytes).sum()
}

/// The one that ended the work.
fn fatal(outcome: &Outcome) -> OutOfMemory {
    let mut failures = outcome.says("out of memory").report().out_of_memory;
    failures.retain(|failure| failure.fatal);
    assert_eq!(failures.len(), 1, "{}", outcome.stderr);
    failures.remove(0)
}

#[test]
fn pytorchs_failures_have_their_cause_and_agree_with_its_snapshot() {
    let Some(torch) = pytorch() else { return };
    for (case, cause, mark, words) in [
        ("growth", Cause::Growth, "growth", "Held by kept[*] in growth()"),
        ("peak", Cause::Peak, "scores", "Use a smaller or shorter batch"),
        ("fragments", Cause::Fragmentation, "fragments", "no piece was larger than 94.0 MiB"),
    ] {
        let outcome = torch.start("", FRAMEWORKS, case).native();
        let failure = fatal(outcome.exits(1).says(words).says("set_per_process_memory_fraction"));
        let first = line_of(&failure.memory.live[0].stack);
        assert_eq!((failure.cause, first), (cause, line_marked(FRAMEWORKS, mark)));
        let snapshot: BTreeMap<usize, u64> = serde_json::from_str(&outcome.stdout).unwrap();
        for (line, bytes) in snapshot {
            assert_eq!(bytes_of(&failure.memory, |live| line_of(&live.stack) == line), bytes);
        }
    }
    let (outcome, report) = torch.run("--check", FRAMEWORKS, "healthy");
    assert_eq!(outcome.stderr.matches("\npeak ").count(), 1);
    assert!(report["out_of_memory"][0].is_null());
}

#[test]
fn a_failure_in_a_backward_pass_has_the_line_that_called_it() {
    let Some(torch) = pytorch() else { return };
    let failure = fatal(&torch.start("", FRAMEWORKS, "backward").native());
    let facts = (failure.requested, line_of(&failure.stack));
    assert_eq!(facts, (600 * MIB, line_marked(FRAMEWORKS, "backward")));
}

#[test]
fn each_of_pytorchs_backends_is_seen_to_fill_the_device() {
    let Some(torch) = pytorch() else { return };
    for setting in ["", "expandable_segments:True", "backend:cudaMallocAsync"] {
        let run = torch.start("", FRAMEWORKS, "filling").env("PYTORCH_CUDA_ALLOC_CONF", setting);
        let outcome = run.native();
        let OutOfMemory { cause, at_limit, memory, .. } = fatal(&outcome);
        let first = (line_of(&memory.live[0].stack), memory.live[0].count > 10);
        assert_eq!(
            (cause, at_limit, first),
            (Cause::Growth, false, (line_marked(FRAMEWORKS, "filling"), true))
        );
        assert_eq!(bytes_of(&memory, |_| true), memory.bytes, "{setting}");
        assert_eq!(outcome.report().out_of_memory.len(), 1);
    }
}

#[test]
fn a_retry_is_told_what_holds_its_first_attempt_and_a_search_is_only_listed() {
    let Some(torch) = pytorch() else { return };
    let outcome = torch.start("", FRAMEWORKS, "retry").native();
    let holder = &fatal(outcome.says("only after the except block")).memory.live[0].holders[0];
    assert_has(&holder.path, ".tb_frame.f_locals['first']");

    let (outcome, report) = torch.run("--check", FRAMEWORKS, "search");
    let line = line_marked(FRAMEWORKS, "search");
    outcome.says(&format!("frameworks.py:{line} did not fit on device 0, 2,000 times."));
    assert_eq!(report["out_of_memory"].as_array().unwrap().len(), 1);
    assert!(torch.run("--check", FRAMEWORKS, "emptied_cache").1["out_of_memory"][0].is_null());
}

#[test]
fn a_transformers_tensors_have_their_roles_at_the_peak() {
    let Some(torch) = pytorch() else { return };
    let (outcome, _) = torch.run("", FRAMEWORKS, "roles");
    let (weights, report) = (outcome.stdout.trim().parse::<u64>().unwrap(), outcome.report());
    for (role, times) in [(Role::Parameters, 1), (Role::Gradients, 1), (Role::OptimiserState, 2)] {
        let bytes = bytes_of(&report.peaks[0], |live| live.role == Some(role));
        assert!(bytes.abs_diff(times * weights) < times * weights / 20, "{role:?}: {bytes}");
    }
    // Only cuBLAS's workspaces are left of the forward pass.
    assert_eq!(bytes_of(&report.peaks[0], |live| live.role == Some(Role::Activations)), 0);
}

#[test]
fn cupy_and_jax_fail_once_each_with_their_line_and_holder() {
    let frameworks = [("cupy", "cupy-oldest", "cupy*/**/*.so"), ("jax", "jax-0.10.2", "")];
    for (case, install, binaries) in frameworks {
        let Some(framework) = Framework::new(install, binaries) else { continue };
        let outcome = framework.start("", FRAMEWORKS, case).native();
        let failure = fatal(outcome.says(&format!("Held by kept[*] in {case}()")));
        let facts = (failure.cause, failure.count, failure.at_limit, line_of(&failure.stack));
        assert_eq!(facts, (Cause::Growth, 1, case == "jax", line_marked(FRAMEWORKS, case)));
        assert_eq!(outcome.report().out_of_memory.len(), 1);
    }
}

pub fn with_runtime() -> Lab {
    let lab = Lab::new();
    lab.write(
        "more.c",
        "#include <sys/mman.h>
        int cudaDeviceSynchronize(void) { return 0; } int cudaLaunchKernel(void) { return 0; }
        int cudaLaunchKernelExC(void) {
            return mmap(0, 2048UL << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED;
        }",
    );
    lab.library("libcudart.so", "pools/idle_gpu.c", "more.c");
    lab.program(RUNTIME, "-lcudart");
    lab
}

fn run(lab: &Lab, case: &str) -> Outcome {
    lab.gputrack(&format!("run -o {case} ./runtime {case}"))
}

#[test]
fn a_calls_failure_fails_the_check_only_if_the_work_ended_there() {
    let lab = with_runtime();
    for (case, cause, mark, count) in [
        ("growth", Cause::Growth, "step", 13),
        ("killed", Cause::Growth, "step", 13),
        ("peak", Cause::Peak, "peak", 1),
    ] {
        run(&lab, case).says("OUT OF MEMORY");
        let failure = lab.load(case).out_of_memory.remove(0);
        assert_eq!((failure.fatal, failure.cause, failure.memory.device), (true, cause, Some(0)));
        assert_eq!(line_of(&failure.stack), line_marked(RUNTIME, mark));
        let live = failure.memory.live.iter().map(|it| (line_of(&it.stack), it.bytes / MIB));
        let expected =
            [(line_marked(RUNTIME, "step"), 300 * count), (line_marked(RUNTIME, "weights"), 100)];
        assert_eq!(Vec::from_iter(live), expected);
        for format in ["text", "json", "junit", "sarif", "github"] {
            lab.gputrack(&format!("check {case} --format {format}")).exits(1).prints("did not fit");
        }
        lab.gputrack(&format!("report {case} --format markdown")).prints("The cause is");
    }
    run(&lab, "search").says("survived").says("300 times");
    lab.gputrack("check search").exits(0).prints("survived");
    assert_lacks(&run(&lab, "retry").exits(0).stderr, "did not fit");
}

#[test]
fn a_device_that_others_have_filled_is_put_on_them() {
    let lab = with_runtime();
    lab.library("libnvidia-ml.so.1", "pools/nvml.c", "");
    let outcome = lab.command("run ./runtime others").env("LD_LIBRARY_PATH", lab.path("")).native();
    let OutOfMemory { cause, memory, .. } = fatal(outcome.says("See with nvidia-smi"));
    assert_eq!((cause, memory.other_processes), (Cause::OtherProcesses, Some(7000 * MIB)));
}

#[test]
fn a_launch_is_named_only_if_the_driver_took_the_memory_that_it_reserved() {
    let lab = with_runtime();
    lab.library("libnvidia-ml.so.1", "pools/nvml.c", "");
    let run = |case| {
        let command = lab.command(&format!("run ./runtime {case}"));
        command.env("LD_LIBRARY_PATH", lab.path("")).native()
    };
    let line = line_marked(RUNTIME, "local");
    run("local").says(&format!(
        "took about 2.0 GiB of the device in cudaLaunchKernelExC < main (runtime.c:{line})."
    ));
    assert_lacks(&run("reserved").exits(0).stderr, "took about");
}

#[test]
fn peaks_are_exact_and_can_be_compared_and_limited() {
    let lab = with_runtime();
    for (case, mib) in [("steady", 400), ("long", 1000)] {
        run(&lab, case).says(&format!("peak {mib}.0 MiB on device 0"));
        lab.gputrack(&format!("run -o both ./runtime {case}"));
        let peak = lab.load(case).peaks.remove(0);
        assert_eq!((peak.bytes, bytes_of(&peak, |_| true)), (mib * MIB, mib * MIB));
    }
    lab.gputrack("diff steady long").exits(0).prints("400.0 MiB -> 1000.0 MiB").prints("+150 %");
    lab.gputrack("check steady --max-peak 400MiB").exits(0);
    lab.gputrack("check long --max-peak 400MiB")
        .exits(1)
        .prints("900.0 MiB from cudaMalloc at runtime.c");
    lab.gputrack("check both --max-peak 0.5GB").exits(1).prints("1 high peak");
    lab.gputrack("check long --max-peak much").exits(2).says("expected a size such as 20GiB");
    lab.save("old", &Report { peaks: Vec::new(), ..lab.load("long") });
    lab.gputrack("check old --max-peak 1TB").exits(2).prints("no peak of device memory");
}

#[test]
fn a_backlog_of_released_buffers_names_its_peak_and_line() {
    let (lab, python) = (Lab::new(), wheels("pyopencl").join("bin/python"));
    if !available(&python) || !available(POCL) {
        return;
    }
    let script = "full/backlog.py";
    let run =
        |words| lab.on_pocl(lab.command("run --").arg(&python).arg(source(script)).args(words));
    let outcome = run("bad");
    outcome.says(&format!("from clCreateBuffer at backlog.py:{}", line_marked(script, "backlog")));
    let peak = outcome.report().peaks.remove(0);
    assert!(peak.resource == Resource::Host && peak.live[0].bytes > 190 * MIB, "{peak:?}");
    assert_lacks(&run("good").stderr, "\npeak");
    let failure = fatal(&run("good large"));
    assert_eq!(
        (failure.requested, line_of(&failure.stack)),
        (1 << 50, line_marked(script, "too large"))
    );
}

/// In a mount namespace, with a cgroup whose count of kills the job raises itself.
fn in_cgroup(lab: &Lab, job: &str) -> Option<Run> {
    let as_root = if rustix::process::geteuid().is_root() { "" } else { "--map-root-user" };
    let run = lab.run("unshare").args(as_root).args("--mount sh -c");
    lab.write("cgroup/memory.events", "oom 0\noom_kill 2\n");
    lab.write("job", job);
    let mount = "mount --bind cgroup /sys/fs/cgroup";
    let run = run.env("XDG_CACHE_HOME", lab.path("cache"));
    permitted(run.clone().arg(mount))
        .then(|| run.arg(format!("{mount} && exec {GPUTRACK} run sh job")))
}

#[test]
fn a_kill_is_put_on_host_memory_only_where_the_cgroup_counts_it() {
    let lab = with_runtime();
    for (kills, is_told) in [(3, true), (2, false)] {
        let script = format!("echo oom_kill {kills} >cgroup/memory.events; ./runtime sudden");
        let Some(run) = in_cgroup(&lab, &script) else { return };
        let outcome = run.native();
        assert_eq!(has(&outcome.stderr, "The kernel killed the process"), is_told);
        assert_eq!(outcome.report().fatal_failures().count(), usize::from(is_told));
    }
}

#[test]
fn the_flame_graph_zooms_and_searches_in_a_browser_and_its_names_stay_text() {
    let lab = with_runtime();
    if !available("/usr/bin/chromium") {
        return;
    }
    run(&lab, "growth");
    let mut report = lab.load("growth");
    report.out_of_memory[0].memory.live[1].api = "</script><img src=x>".to_owned();
    lab.save("report", &report);
    lab.gputrack("report report --format html -o page.html").exits(0);
    lab.write("driver.html", std::fs::read(source("full/driver.html")).unwrap());
    let options = "--headless --no-sandbox --disable-gpu --allow-file-access-from-files --no-first-run \
        --disable-background-networking --user-data-dir=profile --virtual-time-budget=5000 --dump-dom";
    let page = format!("file://{}", lab.path("driver.html").display());
    let outcome = lab.run("/usr/bin/chromium").args(options).arg(page).native().succeeded();
    let line = line_marked(RUNTIME, "weights");
    outcome.prints(&format!("line: runtime.c:{line} NEED(&amp;weights, 100);"));
    outcome.prints("search: 2.5 % matches").prints("zoom: 40 times").prints("images: 0");
    outcome.prints("marks: out of memory");
}
