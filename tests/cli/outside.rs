//! The heap between GPU calls, the account, and the wall clock.

use crate::harness::{Lab, Outcome, available, source, wheels};
use crate::tool::{POCL, assert_has, assert_lacks, json_of, line_marked, near};
use gputrack_stubs::CUDA_LOSING_ONCE;
use serde_json::{Value, json};

const KEPT: f64 = 200e6;

fn lab() -> Lab {
    let lab = Lab::new();
    lab.program("outside/between_calls.c", &format!("-rdynamic -L{CUDA_LOSING_ONCE} -lcudart"));
    lab
}

/// Under a bare preload.
fn between_calls(lab: &Lab, shape: &str) -> (Outcome, Value) {
    let outcome = lab.run(lab.path("between_calls")).arg(shape).watched().succeeded();
    let report = json_of(&outcome.files()[0]);
    (outcome, report)
}

fn growing(report: &Value) -> Vec<&Value> {
    let entries = report["outside"].as_array().unwrap().iter();
    entries.filter(|entry| entry["verdict"] == "growing").collect()
}

#[test]
fn what_is_kept_between_calls_is_named_and_measured() {
    let lab = lab();
    let shapes = "small_blocks zeroed_blocks aligned_blocks through_a_wrapper one_block mappings \
                  freed_at_the_end new_threads";
    for shape in shapes.split_whitespace() {
        let (outcome, report) = between_calls(&lab, shape);
        outcome.says("GROWING outside GPU calls").says(shape);
        let bytes: f64 =
            growing(&report).iter().map(|entry| entry["bytes"].as_f64().unwrap()).sum();
        assert!(near(&json!(bytes), KEPT, 0.1), "{shape}: {}", outcome.stderr);
        assert_eq!(growing(&report)[0]["estimated"], shape != "mappings");
        assert_eq!(report["warnings"][0]["code"], "outside-growth");
    }
}

#[test]
fn queues_warm_up_and_one_step_are_no_growth() {
    let lab = lab();
    for shape in ["nothing", "ring", "resized", "warm_up", "all_at_once", "unmapped"] {
        let (outcome, report) = between_calls(&lab, shape);
        assert_eq!([&report["outside"], &report["warnings"]], [&json!([]); 2], "{shape}");
        outcome.says("nothing grows");
    }
}

#[test]
fn the_account_explains_the_rise_even_where_nothing_grows() {
    let lab = lab();
    for shape in ["small_blocks", "mappings", "all_at_once", "freed_at_the_end", "left_to_malloc"] {
        let (outcome, report) = between_calls(&lab, shape);
        let host = &report["account"]["host"];
        assert!(near(&host["rose"], KEPT, 0.1) && near(&host["outside"], KEPT, 0.1), "{host}");
        assert!(host["unexplained"].as_f64().unwrap() < 0.1 * KEPT, "{host}");
        let part =
            if growing(&report).is_empty() { "MiB outside GPU calls" } else { "MiB of growth" };
        outcome.says(part).says(shape);
    }
}

#[test]
fn only_what_still_rises_gets_a_forecast() {
    let lab = lab();
    let (outcome, report) = between_calls(&lab, "small_blocks");
    let entry = growing(&report)[0];
    let [since, last, per_hour, full_in] =
        ["since", "last_rose", "per_hour", "full_in"].map(|field| entry[field].as_f64().unwrap());
    assert!(near(&entry["bytes"], per_hour * (last - since) / 3600.0, 0.05), "{entry}");
    let room = report["account"]["host"]["room"].as_f64().unwrap();
    assert!((full_in - 3600.0 * room / per_hour).abs() <= 1.0);
    outcome.says("into the run");
    lab.summary_of_slow(report).prints("At this rate host memory is full in");

    let (outcome, report) = between_calls(&lab, "then_idle");
    let entry = growing(&report)[0];
    assert_eq!((&entry["still_rising"], &entry["full_in"]), (&json!(false), &Value::Null));
    let quiet =
        report["account"]["duration"].as_f64().unwrap() - entry["last_rose"].as_f64().unwrap();
    assert!(quiet > 2.9, "{quiet}");
    assert_lacks(&outcome.stderr, "full in");
}

#[test]
fn a_leak_that_has_been_quiet_for_long_is_not_still_growing() {
    let lab = Lab::new();
    let python = wheels("python-newest").join("bin/python3");
    if !available(&python) {
        return;
    }
    let forget = "import ctypes, sys, time\n\
                  cuda, block = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p()\n\
                  for _ in range(50): cuda.cudaMalloc(ctypes.byref(block), 4096)\n\
                  time.sleep(3)";
    let run =
        lab.run(python).arg("-c").arg(forget).arg(lab.path(CUDA_LOSING_ONCE).join("libcudart.so"));
    let outcome = run.watched().succeeded();
    outcome.says("GROWING cudaMalloc").says(", until 0.").says(" s of 3");
    assert_lacks(&outcome.stderr, "still growing");
}

#[test]
fn every_command_knows_growth_outside_calls() {
    let lab = lab();
    for (folder, shape) in [
        ("healthy", "ring"),
        ("leaking", "small_blocks"),
        ("both", "ring"),
        ("both", "small_blocks"),
    ] {
        lab.gputrack(&format!("run -o {folder} ./between_calls {shape}")).exits(0);
    }
    lab.gputrack("check leaking")
        .exits(1)
        .prints("FAILED, growth outside GPU calls")
        .prints("small_blocks");
    let allowed = lab.gputrack("check leaking --strict --allow outside");
    assert_lacks(&allowed.exits(0).prints("allowed outside GPU calls").stdout, "never called");
    lab.gputrack("check leaking --strict --baseline leaking").exits(0);
    lab.gputrack("check leaking --baseline healthy").exits(1);
    lab.gputrack("check healthy --strict").exits(0);
    lab.gputrack("diff healthy leaking")
        .exits(1)
        .prints("new outside GPU calls no growth in 2,000");
    lab.gputrack("diff leaking healthy").exits(0).prints("fixed outside GPU calls");
    lab.gputrack("diff leaking leaking").exits(0).prints("same outside GPU calls");
    let rules = lab.gputrack("suppress leaking --format lsan").succeeded().stdout;
    assert_has(&rules, "cudaDeviceSynchronize");
    assert_lacks(&rules, "small_blocks");
    for format in ["text", "markdown", "html"] {
        let page = lab.gputrack(&format!("report both --format {format}")).succeeded().stdout;
        ["outside GPU calls", "between_calls.c:", "into the run"]
            .iter()
            .for_each(|part| assert_has(&page, part));
    }
    lab.gputrack("report both --format json -o merged").exits(0);
    assert_eq!(lab.gputrack("report merged --format json").stdout, lab.read("merged"));
    let merged = json_of(&lab.path("merged"));
    let process = &merged["processes"][merged["outside"][0]["process"].as_u64().unwrap() as usize];
    assert_eq!(process["command"][1], "small_blocks");
}

#[test]
fn a_bundle_keeps_the_times_the_account_and_the_growth_without_their_folders() {
    let lab = lab();
    let (_, mut report) = between_calls(&lab, "small_blocks");
    report["outside"][0]["stacks"][0]["python"] =
        json!([{"file": "/home/mkowal/job.py", "line": 3, "function": "for_mkowal"}]);
    report["account"]["outside_place"] = json!("for_mkowal (/home/mkowal/job.py:3)");
    let timed = report["findings"][0].as_object_mut().unwrap();
    timed.extend([("since".into(), json!(1.0)), ("last_rose".into(), json!(2.0))]);
    lab.write("theirs", report.to_string());

    lab.gputrack("bundle theirs -o leak.tar.gz").exits(0).says("between GPU calls");
    let archive = crate::bundle_privacy::archive(&lab);
    ["mkowal", source("").to_str().unwrap()].iter().for_each(|own| assert_lacks(&archive, own));
    for file in ["report.md", "report.html"] {
        for part in ["outside GPU calls", "for_USER (job.py:3)", "into the run", "rose "] {
            assert_has(&lab.read(&format!("gputrack-report/{file}")), part);
        }
    }
    let bundled = json_of(&lab.path("gputrack-report/report.json"));
    for part in ["/outside/0/bytes", "/findings/0/last_rose", "/account/host"] {
        assert_eq!(bundled.pointer(part).unwrap(), report.pointer(part).unwrap());
    }
}

fn pyopencl_loop(lab: &Lab, kept: &str, allocator: &str) -> Option<(Outcome, Value)> {
    let python = wheels("pyopencl").join("bin/python");
    (available(&python) && available(POCL)).then_some(())?;
    let run = lab.command("run --").arg(python).arg(source("outside/pyopencl_loop.py")).arg(kept);
    let outcome = lab.on_pocl(run.env("PYTHONMALLOC", allocator)).succeeded();
    let report = json_of(&outcome.files()[0]);
    Some((outcome, report))
}

#[test]
fn a_pyopencl_loop_has_its_line_named_whatever_it_keeps() {
    let lab = Lab::new();
    for (kept, allocator) in
        [("buffers", "pymalloc"), ("arrays", "pymalloc"), ("objects", "malloc")]
    {
        let Some((outcome, report)) = pyopencl_loop(&lab, kept, allocator) else { return };
        let line = line_marked("outside/pyopencl_loop.py", kept);
        outcome.says(&format!("(pyopencl_loop.py:{line})"));
        let first = &report[if kept == "buffers" { "findings" } else { "outside" }][0];
        assert_eq!(
            (&first["verdict"], &first["stacks"][0]["python"][0]["line"]),
            (&json!("growing"), &json!(line))
        );
        assert!(kept != "arrays" || near(&first["bytes"], (600 << 17) as f64, 0.1), "{first}");
    }
}

#[test]
fn plain_python_objects_are_flagged_and_a_healthy_loop_is_quiet() {
    let lab = Lab::new();
    let Some((outcome, _)) = pyopencl_loop(&lab, "objects", "pymalloc") else { return };
    outcome.says("GROWING outside GPU calls").says("PYTHONMALLOC=malloc");
    let Some((outcome, report)) = pyopencl_loop(&lab, "nothing", "pymalloc") else { return };
    outcome.says("nothing grows");
    assert_eq!([&report["outside"], &report["warnings"]], [&json!([]); 2]);
}
