//! Regions: which request a finding grew in, through each interface, and careless use of them.

use crate::harness::{Lab, Outcome, Run, available, source, wheels};
use crate::python::installs;
use crate::tool::{HEADER, POCL, assert_has, assert_lacks, json_of, near};
use gputrack_stubs::CUDA_LOSING_ONCE;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const MIB: u64 = 1 << 20;
const PACKAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/python");

pub fn growing(report: &Value) -> Vec<&Value> {
    let findings = report["findings"].as_array().unwrap().iter();
    findings.filter(|finding| finding["verdict"] == "growing").collect()
}

/// Those of the device memory that grows, each as its name, count and rounded amount per region.
#[track_caller]
pub fn regions(report: &Value) -> Vec<(&str, u64, u64)> {
    let found = growing(report).into_iter().find(|finding| finding["resource"] == "device");
    let regions = found.expect("no device memory grows")["regions"].as_array().unwrap().iter();
    let amount = |region: &Value| region["per_region"].as_f64().unwrap().round() as u64;
    regions
        .map(|it| (it["name"].as_str().unwrap(), it["count"].as_u64().unwrap(), amount(it)))
        .collect()
}

fn report_of(outcome: &Outcome) -> Value {
    json_of(&outcome.files()[0])
}

fn warnings(report: &Value) -> Vec<&str> {
    let warnings = report["warnings"].as_array().unwrap().iter();
    warnings.map(|warning| warning["code"].as_str().unwrap()).collect()
}

#[test]
fn a_rare_endpoint_that_leaks_stands_out_from_a_busy_one_that_shares_its_code() {
    if !available(POCL) {
        return;
    }
    let lab = Lab::new();
    lab.program("regions/server.c", &format!("{HEADER} -lOpenCL"));
    let serve = |cycle| lab.on_pocl(lab.command(&format!("run ./server start:1 {cycle}:2000")));
    let leaking = serve("leaking").succeeded();
    assert_eq!(regions(&report_of(&leaking)), [("/explain", 40, MIB), ("answer", 2000, 20_972)]);
    leaking.says("1 buffer and 1.0 MiB per \"/explain\", which ran 40 times");
    assert_lacks(&leaking.stderr, "/feed");
    assert_eq!(growing(&report_of(&serve("healthy").succeeded())).len(), 0);
}

#[test]
fn each_regions_rate_times_its_count_is_what_it_leaked() {
    let lab = Lab::new();
    let program =
        lab.program("regions/generated.c", &format!("{HEADER} -L{CUDA_LOSING_ONCE} -lcudart"));
    let serve =
        |seed, mode| lab.run(&program).args(&format!("{seed} {mode}")).watched().succeeded();
    for seed in 1..=40 {
        let outcome = serve(seed, "leaking");
        let report = report_of(&outcome);
        let truth = |line| match Vec::from_iter(str::split(line, ' '))[..] {
            [name, count, leaked] => (name, (count.parse().unwrap(), leaked.parse().unwrap())),
            _ => panic!("{line}"),
        };
        let truth: BTreeMap<&str, (u64, f64)> = outcome.stdout.lines().map(truth).collect();
        let found = growing(&report).into_iter().find(|finding| finding["resource"] == "device");
        let listed = found.expect(&outcome.stderr)["regions"].as_array().unwrap();
        let leaking = truth.values().filter(|region| region.1 > 0.0).count();
        assert_eq!(listed.len(), leaking.min(16), "seed {seed}: {listed:#?}");
        assert!(listed.iter().any(|region| region["name"] == "request"), "seed {seed}");
        for region in listed {
            let (count, leaked) = truth[region["name"].as_str().unwrap()];
            let rise = region["per_region"].as_f64().unwrap() * count as f64;
            assert_eq!(region["count"], count, "seed {seed}: {region}");
            assert!(near(&json!(rise), leaked, 0.1), "seed {seed}: {region} leaked {leaked}");
        }
        assert_eq!(growing(&report_of(&serve(seed, "healthy"))).len(), 0, "seed {seed}");
    }
}

#[test]
fn what_python_frees_at_exit_keeps_its_region() {
    let (lab, python) = (Lab::new(), wheels("python-newest").join("bin/python3"));
    if !available(&python) {
        return;
    }
    let run = lab.run(python).arg("-B").arg(source("regions/at_exit.py"));
    let run = run.arg(lab.path(CUDA_LOSING_ONCE).join("libcudart.so")).env("PYTHONPATH", PACKAGE);
    let serve = |mode| report_of(&run.clone().arg(mode).watched().succeeded());
    let report = serve("leaking");
    let [("/explain", 100, amount)] = regions(&report)[..] else {
        panic!("{:?}", regions(&report))
    };
    assert!(near(&json!(amount), 4096.0, 0.02), "{amount}");
    assert_eq!(growing(&serve("healthy")).len(), 0);
}

pub fn packages_of(environment: &Path) -> PathBuf {
    environment
        .join("lib")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path()
        .join("site-packages")
}

fn python_server(lab: &Lab) -> Option<Run> {
    let (python, nvtx) = (wheels("pyopencl").join("bin/python"), wheels("nvtx"));
    (available(&python) && available(&nvtx) && available(POCL)).then(|| {
        let run = lab.command("run --").arg(python).arg("-B").arg(source("regions/server.py"));
        run.env("PYTHONPATH", format!("{PACKAGE}:{}", packages_of(&nvtx).display()))
    })
}

fn python_names_the_rare_endpoint(styles: &[&str]) {
    let lab = Lab::new();
    let Some(server) = python_server(&lab) else { return };
    let serve = |style, mode| {
        report_of(&lab.on_pocl(server.clone().arg(style).arg(mode).arg("2")).succeeded())
    };
    for style in styles {
        let report = serve(style, "leaking");
        assert_eq!(regions(&report), [("/explain", 80, MIB)], "{style}");
        assert!(!warnings(&report).iter().any(|code| code.starts_with("regions")), "{style}");
        assert_eq!(growing(&serve(style, "healthy")).len(), 0, "{style}");
    }
}

/// One round lasts a few of the scheduler's slices. A thread that waits for the processor holds its
/// buffer for much of that, so the newest of the kept ones may pass for being in use.
#[test]
fn a_short_leak_among_stalled_threads_is_never_silent() {
    let lab = Lab::new();
    let Some(server) = python_server(&lab) else { return };
    let report = report_of(&lab.on_pocl(server.args("threads leaking 1")).succeeded());
    let mut findings = report["findings"].as_array().unwrap().iter();
    let verdict = &findings.find(|finding| finding["resource"] == "device").unwrap()["verdict"];
    assert!(verdict == "growing" || verdict == "inconclusive", "{verdict}");
}

#[test]
fn the_nvtx_packages_ranges_are_regions() {
    python_names_the_rare_endpoint(&["nvtx", "nvtx_domain", "nvtx_ranges"]);
}

#[test]
fn a_python_region_follows_its_thread_and_its_task() {
    python_names_the_rare_endpoint(&["plain", "threads", "tasks"]);
}

#[test]
fn every_python_has_regions_in_decorated_functions_and_generators() {
    let lab = Lab::new();
    for install in installs() {
        let run = lab.run(install.join("bin/python3")).arg("-B").arg(source("regions/kinds.py"));
        let run =
            run.arg(lab.path(CUDA_LOSING_ONCE).join("libcudart.so")).env("PYTHONPATH", PACKAGE);
        let report = report_of(&run.same_as_native().succeeded());
        let expected = [
            ("stream", 30, 4000),
            ("coroutine", 30, 3000),
            ("generator", 30, 2000),
            ("function", 30, 1000),
        ];
        assert_eq!(regions(&report), expected, "{}", install.display());
    }
}

#[test]
fn a_profiler_keeps_its_nvtx_seat() {
    let lab = Lab::new();
    let Some(server) = python_server(&lab) else { return };
    let profiler = lab.library("libprofiler.so", "regions/profiler.c", "");
    let outcome = lab.on_pocl(server.args("nvtx leaking 1").env("NVTX_INJECTION64_PATH", profiler));
    assert_eq!(regions(&report_of(outcome.exits(0).prints("the profiler has its seat"))), []);
}

#[test]
fn so_does_one_that_is_linked_in_however_nvtx_is_compiled() {
    let nvtx = wheels("nvtx-headers");
    if !available(&nvtx) {
        return;
    }
    let (lab, headers) = (Lab::new(), packages_of(&nvtx).join("nvidia/cu13/include"));
    for options in
        ["-O0", "-O2 -s", "-O3 -s -flto", "-Os -s -fno-pic -no-pie", "-O2 -s -fPIC -fno-plt"]
    {
        let flags =
            format!("{options} -isystem {} -L{CUDA_LOSING_ONCE} -lcudart", headers.display());
        let watch = |sources| lab.run(lab.program(sources, &flags)).same_as_native().succeeded();
        let alone = watch("regions/annotated.c");
        assert_eq!(regions(&report_of(&alone)), [("leaking", 50, 4096)], "{options}");
        let beside = watch("regions/annotated.c regions/profiler.c");
        beside.prints("the profiler has its seat").prints("the profiler sees a range");
    }
}

#[test]
fn the_nvtx_package_does_not_keep_every_message() {
    let (lab, nvtx) = (Lab::new(), wheels("nvtx"));
    if !available(&nvtx) {
        return;
    }
    let run = lab.run(nvtx.join("bin/python")).arg("-B").arg(source("regions/jobs.py"));
    let outcome = run.arg(lab.path(CUDA_LOSING_ONCE).join("libcudart.so")).watched().succeeded();
    // They would take 35 MB.
    assert!(outcome.stdout.trim().parse::<u64>().unwrap() < 2 << 10, "{}", outcome.stdout);
    outcome.says("counted together as `GET /job/*`");
    assert_lacks(&outcome.stderr, "GROWING");
}

/// A lab with `./names`.
fn careless() -> Lab {
    let lab = Lab::new();
    lab.library("libroctx64.so", "regions/roctx.c", "");
    lab.program("regions/names.c", &format!("{HEADER} -lroctx64 -L{CUDA_LOSING_ONCE} -lcudart"));
    lab
}

fn watch(lab: &Lab, cycles: &str) -> Value {
    report_of(&lab.run(lab.path("names")).args(cycles).same_as_native().succeeded())
}

#[test]
fn roctx_ranges_are_regions() {
    let report = watch(&careless(), "roctx:50");
    assert_eq!(regions(&report), [("pushed", 50, 8192), ("started", 50, 4096)]);
}

#[test]
fn the_header_needs_no_library_however_the_program_is_linked() {
    let lab = careless();
    for flags in ["-fno-pic -no-pie", "-fPIE -pie -Wl,-z,now"] {
        lab.program(
            "regions/names.c",
            &format!("{flags} {HEADER} -lroctx64 -L{CUDA_LOSING_ONCE} -lcudart"),
        );
        assert_eq!(regions(&watch(&lab, "leaking:50")), [("leaking", 50, 4096)], "{flags}");
    }
}

#[test]
fn a_leak_between_healthy_regions_has_the_region_of_its_birth() {
    let report = watch(&careless(), "healthy:5000 leaking:50 healthy:10");
    assert_eq!(regions(&report), [("leaking", 50, 4096)]);
}

#[test]
fn unbalanced_ends_are_reported_and_harm_nothing() {
    let lab = careless();
    let report = watch(&lab, "extra_end:1000 leaking:50");
    assert_eq!(regions(&report), [("leaking", 50, 4096)]);
    assert_eq!(warnings(&report), ["regions-unbalanced"]);

    let report = watch(&lab, "no_end:1000000 leaking:50");
    assert_eq!(regions(&report)[0], ("leaking", 50, 4096));
    assert_eq!(warnings(&report), ["regions-unbalanced"]);
}

#[test]
fn a_null_name_and_a_huge_one_get_short_ones() {
    let report = watch(&careless(), "no_name:60 huge:50");
    let cut = "x".repeat(197) + "...";
    assert_eq!(regions(&report), [("(no name)", 60, 4096), (&cut, 50, 4096)]);
}

#[test]
fn a_million_names_are_merged_in_bounded_memory() {
    let lab = careless();
    for (cycle, merged) in [("with_id", "GET /job/*"), ("with_word", "(other regions)")] {
        let cycles = format!("{cycle}:100000 print_peak:1 {cycle}:900000 print_peak:1");
        let outcome = lab.run(lab.path("names")).args(&cycles).watched().succeeded();
        let peaks: Vec<u64> = outcome.stdout.lines().map(|line| line.parse().unwrap()).collect();
        // Room for what the stand-in and the shim keep of 9,000 more allocations.
        assert!(peaks[1] - peaks[0] < 16 << 10, "{peaks:?}");
        let report = report_of(&outcome);
        let (name, count, amount) = regions(&report)[0];
        assert_eq!((name, amount), (merged, 41));
        assert!((997_000..=1_000_000).contains(&count), "{count}");
        assert_eq!(warnings(&report), ["regions-merged"]);
        assert_has(&outcome.stderr, &format!("counted together as `{merged}`"));
    }
}

#[test]
fn a_name_stays_text_in_every_view() {
    let lab = careless();
    lab.gputrack("run -o out ./names markup:50").exits(0);
    let view = |format| lab.gputrack(&format!("report out --format {format}")).succeeded().stdout;
    let report: Value = serde_json::from_str(&view("json")).unwrap();
    assert_eq!(regions(&report), [("<script>\"&\\\n\x1b[31m\u{fffd}", 50, 4096)]);
    assert_has(&view("text"), r#"per "<script>"&\\n\u{1b}[31m"#);
    assert_has(&view("html"), "&lt;script&gt;&quot;&amp;");
    assert_lacks(&view("html"), "<script");
    assert_lacks(&view("markdown"), "\"<script>");
    for format in ["text", "html", "markdown"] {
        assert_lacks(&view(format), "\x1b");
    }
}

#[test]
fn a_folder_has_the_regions_of_the_process_that_it_shows() {
    let lab = careless();
    lab.gputrack("run -o out ./names healthy:50").exits(0);
    lab.gputrack("run -o out ./names leaking:50").exits(0);
    lab.gputrack("report out --format json -o merged").exits(0);
    let expected =
        json!([{"name": "leaking", "count": 50, "total": 204_800, "per_region": 4096.0}]);
    assert_eq!(growing(&json_of(&lab.path("merged")))[0]["regions"], expected);
}

#[test]
fn a_bundle_has_no_name_of_a_region() {
    let lab = careless();
    lab.gputrack("run -o out ./names with_id:5000").exits(0).says("/job/");
    lab.gputrack("bundle out -o leak.tar.gz").exits(0);
    let all = lab.run("tar").args("xzOf leak.tar.gz").native().succeeded().stdout;
    assert_has(&all, "regions-merged");
    assert_lacks(&all, "/job/");
}
