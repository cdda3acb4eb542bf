//! Python frames, from real interpreters. Each says itself what its frames are.

use crate::harness::{Lab, Outcome, ReportChecks, Run, available, source, wheels};
use crate::schema::SCHEMA;
use crate::tool::{POCL, assert_has, assert_lacks};
use gputrack_ledger::options;
use gputrack_report::text::frames;
use gputrack_report::{Ended, Report, Resource, Warning};
use gputrack_stubs::CUDA_LOSING_ONCE;
use serde_json::{Value, json};
use std::env;
use std::path::{Path, PathBuf};

/// How many of a stack's innermost Python frames are kept.
const KEPT: usize = 64;

/// The installs of the oldest CPython and the newest, or those in `GPUTRACK_TEST_PYTHONS`.
pub fn installs() -> Vec<PathBuf> {
    let listed = env::var_os("GPUTRACK_TEST_PYTHONS").map(|all| env::split_paths(&all).collect());
    let mut all = listed.unwrap_or(vec![wheels("python-oldest"), wheels("python-newest")]);
    all.retain(|install| available(install.join("bin/python3")));
    all
}

fn lab_with_foo() -> Lab {
    let lab = Lab::new();
    lab.library("libfoo.so", "python/libfoo.c", "");
    lab
}

/// Under `gputrack run`, with its reports in `out`.
fn cases(lab: &Lab, install: &Path, options: &str, names: &str) -> Run {
    let _ = std::fs::remove_dir_all(lab.path("out"));
    let run = lab.command(&format!("run -o out {options} --")).arg(install.join("bin/python3"));
    run.arg(source("python/cases.py")).args(names).env(options::LIBRARY, "libfoo:foo")
}

fn python_frames(report: &Report, api: &str) -> Vec<Value> {
    let stack = serde_json::to_value(&report.host(api).stacks[0]).unwrap();
    stack["python"].as_array().cloned().unwrap_or_default()
}

/// What cases.py has printed.
fn expected(outcome: &Outcome) -> Vec<(String, Vec<Value>)> {
    outcome.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn frames_are_those_that_python_itself_sees() {
    let lab = lab_with_foo();
    let names = "plain long_function generator coroutine constructor handler names recursion \
                 threads native_thread at_exit";
    for install in installs() {
        let outcome = cases(&lab, &install, "--all-stacks", names).native().succeeded();
        let (report, expected) = (lab.load("out"), expected(&outcome));
        assert_eq!((expected.len(), &report.warnings), (16, &vec![]), "{install:?}");
        for (api, mut frames) in expected {
            frames.truncate(KEPT);
            assert_eq!(report.host(&api).stacks[0].kept, 200 * 64);
            assert_eq!(python_frames(&report, &api), frames, "{api} in {install:?}");
        }
    }
}

#[test]
fn the_users_line_leads_however_deep_a_package_goes() {
    let lab = lab_with_foo();
    for install in installs() {
        let outcome = cases(&lab, &install, "", "package").native().succeeded();
        let all = expected(&outcome).remove(0).1;
        let own = all.iter().find(|frame| frame["function"] == "package").unwrap();
        let frames = python_frames(&lab.load("out"), "foo_package");
        assert_eq!((&frames[..KEPT], &frames[KEPT..]), (&all[..KEPT], &[own.clone()][..]));
        outcome.says(&format!("< foo_package < package (cases.py:{})", own["line"]));
    }
}

#[test]
fn a_forked_worker_that_is_killed_leaves_its_lines() {
    let lab = lab_with_foo();
    for install in installs() {
        let outcome = cases(&lab, &install, "", "plain child").native().succeeded();
        let (report, expected) = (lab.load("out"), expected(&outcome));
        let child = report.host("foo_child").process.unwrap();
        assert_eq!((report.processes[child].ended, expected.len()), (Ended::Abnormal, 2));
        for (api, frames) in expected {
            assert_eq!(python_frames(&report, &api), frames, "{api} in {install:?}");
        }
    }
}

#[test]
fn threads_can_make_calls_while_the_interpreter_shuts_down() {
    let lab = lab_with_foo();
    for install in installs() {
        for _ in 0..5 {
            cases(&lab, &install, "--all-stacks", "daemons").native().succeeded();
            let report = lab.load("out");
            assert_eq!(report.processes[0].ended, Ended::Exit);
            assert_eq!(python_frames(&report, "foo_daemon")[0]["function"], "call_for_ever");
        }
    }
}

fn embedding(lab: &Lab, library: &Path) -> Run {
    let run = lab.run(lab.program("python/embed.c", "-lfoo")).arg(library);
    run.env(options::LIBRARY, "libfoo:foo").env(options::ALL_STACKS, "1")
}

#[test]
fn a_python_can_be_loaded_late_and_unloaded() {
    let lab = lab_with_foo();
    let code = "import ctypes\nfoo = ctypes.CDLL('./libfoo.so')\n\
                for call in range(200): foo.foo_embedded(call)";
    let ask = "import sysconfig as s; print('libpython' + s.get_config_var('LDVERSION') + '.so')";
    for (index, install) in installs().into_iter().enumerate() {
        let name = lab.run(install.join("bin/python3")).arg("-c").arg(ask).native().succeeded();
        let library = install.join("lib").join(name.stdout.trim());
        // Not every install has a shared library, but the oldest must.
        if (index > 0 && !library.exists()) || !available(&library) {
            continue;
        }
        let unused = embedding(&lab, &library).env("PYTHONHOME", &install);
        let used = unused.clone().arg(code).report();
        let line = json!({"file": "<string>", "line": 3, "function": "<module>"});
        assert_eq!(python_frames(&used, "foo_embedded"), [line], "{install:?}");
        for report in [used, unused.report()] {
            for api in ["foo_plain", "foo_at_exit", "foo_daemon"] {
                assert_eq!(report.host(api).stacks[0].kept, 200 * 64);
                assert!(python_frames(&report, api).is_empty());
            }
        }
    }
}

#[test]
fn an_unknown_version_or_build_gets_native_stacks_and_a_warning() {
    let lab = lab_with_foo();
    for version in ["3.8.18", "3.12.1", "3.15.0a1", "3.99.0"] {
        let flags = format!("-DVERSION=\"{version}\"");
        let report = embedding(&lab, &lab.library("libpython.so", "python/unknown.c", &flags));
        let report = report.report();
        let warning = report.warning(Warning::UNKNOWN_PYTHON).unwrap();
        assert!(warning.message.contains(&format!(" {version},")) && !warning.leaves_a_gap());
        let frames = &report.host("foo_at_exit").stacks[0].frames;
        assert!(frames.iter().any(|frame| frame.function.as_deref() == Some("main")));
        assert!(python_frames(&report, "foo_at_exit").is_empty());
    }
}

#[test]
fn names_stay_text_in_every_output() {
    let Some(install) = installs().pop() else { return };
    let lab = lab_with_foo();
    cases(&lab, &install, "--all-stacks", "names").native().says("étape (entraîné.py:2)");
    let view = |format| lab.gputrack(&format!("report out --format {format}")).succeeded().stdout;
    for (format, chinese) in [
        ("text", "步骤 (<b>训练&`.py:2)"),
        ("markdown", "步骤 (<b>训练&`.py:2)"),
        ("html", "步骤 (&lt;b&gt;训练&amp;`.py:2)"),
    ] {
        let page = view(format);
        assert_has(&page, chinese);
        assert_has(&page, "𠮷 (🚀");
        assert_lacks(&page, "_PyEval_EvalFrame");
        assert!(format == "html" || !page.contains('\x1b'));
    }
    for tool in ["valgrind", "lsan"] {
        let rules = lab.gputrack(&format!("suppress out --format {tool}")).succeeded().stdout;
        assert_lacks(&rules, ".py");
    }

    let written = view("json");
    lab.write("again.json", &written);
    assert_eq!(lab.gputrack("report again.json --format json").stdout, written);
    if available("/usr/bin/jsonschema") {
        lab.write("schema", SCHEMA);
        lab.write("report", written);
        lab.run("/usr/bin/jsonschema").args("schema -i report").native().exits(0);
    }

    lab.gputrack("bundle out -o bundle.tar.gz").exits(0);
    let contents = lab.run("tar").args("-xzOf bundle.tar.gz").native().succeeded().stdout;
    assert_has(&contents, "\"entraîné.py\"");
    ["zoé", "数据", "programs/python"].iter().for_each(|folder| assert_lacks(&contents, folder));
}

#[test]
fn two_lines_that_share_a_native_path_are_two_sites() {
    let lab = Lab::new();
    for install in installs() {
        let run = lab.run(install.join("bin/python3")).arg(source("python/streams.py"));
        let report = run.arg(lab.path(CUDA_LOSING_ONCE).join("libcudart.so")).report();
        let stacks = &report.finding("cudaStreamCreate", Resource::Handle).stacks;
        let sites: Vec<_> = stacks.iter().map(|s| (frames::outline(s), s.kept)).collect();
        let site = |line, kept| (format!("cudaStreamCreate < <module> (streams.py:{line})"), kept);
        assert_eq!(sites, [site(14, 400), site(12, 200)], "{install:?}");
    }
}

#[test]
fn pyopencl_buffers_are_put_on_the_line_that_asked_for_them() {
    let python = wheels("pyopencl").join("bin/python");
    if !available(&python) || !available(POCL) {
        return;
    }
    let lab = Lab::new();
    let run = lab.command("run -o out --").arg(python).arg(source("python/train.py"));
    let outcome = lab.on_pocl(run).succeeded();
    outcome.says("300 buffers created at train.py:14").says("< step (train.py:14)");
    let report = lab.load("out");
    let frames = &report.finding("clCreateBuffer", Resource::Handle).stacks[0].frames;
    let mut files = frames.iter().filter(|f| f.module.is_none()).filter_map(|f| f.file.as_ref());
    assert_has(files.next().unwrap(), "site-packages/pyopencl/array.py");
}
