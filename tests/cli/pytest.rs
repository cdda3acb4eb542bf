//! `pytest --gputrack`, from the checkout.

use crate::harness::{Lab, Outcome, Run, available, source, wheels};
use crate::pools::Framework;
use crate::tool::{GPUTRACK, POCL, assert_has, assert_lacks, line_marked};
use gputrack_ledger::options;
use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

const TENSORS: &str = "pytest/tensor_suite.py";
const WAYS: &str = "pytest/ways_suite.py";

/// Where an environment of scripts/install-test-deps has its packages.
pub fn packages(name: &str) -> Option<PathBuf> {
    let lib = Some(wheels(name).join("lib")).filter(|lib| available(lib))?;
    Some(lib.read_dir().unwrap().next()?.unwrap().path().join("site-packages"))
}

/// Copies the suite into the lab, so that pytest finds no settings above it.
fn pytest(lab: &Lab, python: &Path, modules: &[PathBuf], suite: &str) -> Run {
    lab.write("suite.py", std::fs::read(source(suite)).unwrap());
    lab.write("pytest.ini", "[pytest]\nasyncio_default_fixture_loop_scope = function\n");
    let own = [Path::new(env!("CARGO_MANIFEST_DIR")).join("python"), lab.path("site-packages")];
    let folder = Path::new(GPUTRACK).parent().unwrap().display();
    lab.run(python)
        .args("-B -m pytest -p gputrack.pytest_plugin -p no:cacheprovider -rA -vv suite.py")
        .env("PYTHONPATH", env::join_paths(own.iter().chain(modules)).unwrap())
        .env("PATH", format!("{folder}:{}", env::var("PATH").unwrap()))
        .env("XDG_CACHE_HOME", lab.path("cache"))
        .env("COLUMNS", "300")
        .env(options::OUT, "")
}

/// On the stand-in for PyTorch.
fn with_tensors(python: &str, pytests: &str, suite: &str) -> Option<(Lab, Run)> {
    let python = Some(wheels(python).join("bin/python3")).filter(|python| available(python))?;
    let Framework { lab, pool, .. } = Framework::pytorch("");
    lab.library("libfoo.so", "pytest/libfoo.c", "");
    let run = pytest(&lab, &python, &[packages(pytests)?], suite);
    Some((lab, run.env("POOL", pool).env(options::LIBRARY, "libfoo:foo")))
}

/// The tests that ended so, each with the reason, from pytest's short summary.
fn ended<'a>(outcome: &'a Outcome, how: &str) -> BTreeMap<&'a str, &'a str> {
    let start = format!("{how} suite.py::");
    let lines = outcome.stdout.lines().filter_map(|line| line.strip_prefix(&start));
    lines.map(|line| line.split_once(" - ").unwrap_or((line, ""))).collect()
}

fn only_leaks_fail(outcome: &Outcome) {
    let (failed, passed) = (ended(outcome.exits(1), "FAILED"), ended(outcome, "PASSED"));
    let is_right = failed.keys().all(|name| name.contains("leak"))
        && passed.keys().all(|name| !name.contains("leak"));
    assert!(is_right && (failed.len(), passed.len()) == (14, 21), "{}", outcome.stdout);
    for (test, amount, mark) in [
        ("test_leak", "1.0 MiB of device", "tensor"),
        ("test_leak_too_small_for_the_reserve", "512 B of device", "small"),
        ("test_leak_in_a_fixture", "8,192 B of device", "fixture"),
        ("test_leak_in_a_library", "600 B of host", "first_caller"),
        ("test_leak_at_the_same_site", "600 B of host", "second_caller"),
    ] {
        let line = line_marked(TENSORS, mark);
        let reason = format!("keeps {amount} memory on each of 40 repeats at suite.py:{line}");
        assert!(failed[test].ends_with(&reason), "{test}: {}", outcome.stdout);
    }
    for (period, rises) in [(2, 20), (3, 13), (4, 10)] {
        assert_has(
            failed[&*format!("test_leak_now_and_then[{period}]")],
            &format!("1.0 MiB of device memory on {rises} of 40 repeats"),
        );
    }
    outcome.prints("14 leaking, 1 inconclusive, 17 clean, 1 with no GPU call, 1 not checked");
    outcome.prints("test_keeps_ever_more_rarely: inconclusive: ");
    outcome.prints("test_cannot_be_repeated: not checked, since a repeat did not pass: assert 2");
}

#[test]
fn on_pocl_only_the_test_that_forgets_a_buffer_fails() {
    let Some(pytests) = packages("pytest").filter(|_| packages("pyopencl").is_some()) else {
        return;
    };
    if !available(POCL) {
        return;
    }
    let (lab, suite) = (Lab::new(), "pytest/opencl_suite.py");
    let run = pytest(&lab, &wheels("pyopencl").join("bin/python"), &[pytests], suite);
    let outcome = lab.on_pocl(run.arg("--gputrack"));
    let failed = ended(outcome.exits(1).prints("1 failed, 2 passed"), "FAILED");
    let place = format!("at suite.py:{}", line_marked(suite, "forgets"));
    assert_has(
        failed["test_forgets"],
        &format!("1.0 MiB of device memory on each of 40 repeats {place}"),
    );
    outcome.prints("Held by suite.forgotten[*] (a list that had reached");
}

#[test]
fn only_tests_that_keep_more_each_time_fail_and_nothing_is_left_or_said_twice() {
    for (python, pytests) in [("python-oldest", "pytest-oldest"), ("python-newest", "pytest")] {
        let Some((lab, run)) = with_tensors(python, pytests, TENSORS) else { continue };
        let outcome = run.args("--gputrack --junitxml results.xml").native();
        only_leaks_fail(&outcome);
        outcome.prints("weights were made 1 times").prints("kept.append(Tensor(MIB)) # tensor");
        assert_eq!(outcome.stdout.matches("printed once").count(), 1);
        assert_eq!(lab.read("results.xml").matches("<testcase ").count(), 35);
        assert_eq!(outcome.stderr, "");
        let names = lab.path("").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
        names.for_each(|name| assert_lacks(name.to_str().unwrap(), "gputrack."));
    }
}

#[test]
fn xdists_workers_are_measured_too() {
    let Some((_lab, run)) = with_tensors("pytest", "pytest", TENSORS) else { return };
    only_leaks_fail(&run.args("--gputrack -n 2").native());
}

#[test]
fn without_the_flag_each_test_runs_once_and_passes() {
    let Some((_lab, run)) = with_tensors("pytest", "pytest", TENSORS) else { return };
    let outcome = run.arg("--strict-markers").native();
    assert_lacks(&outcome.exits(0).prints("35 passed").stdout, "gputrack:");
}

#[test]
fn beside_other_plugins_only_the_leaks_end_differently() {
    let Some((lab, run)) = with_tensors("pytest-plugins", "pytest-plugins", WAYS) else { return };
    lab.write("conftest.py", std::fs::read(source("pytest/conftest_hooks.py")).unwrap());
    let run = run.args("--doctest-modules --cov=suite --benchmark-max-time=0.001");
    let native = run.clone().native();
    native.exits(1).prints("TOTAL").prints("2 rerun").prints("PASSED suite.py::test_forked");
    let leaks = [
        "test_leak_in_a_coroutine",
        "test_leak_in_a_flaky_test",
        "test_leak_in_a_forked_test",
        "test_leak_in_an_xfail_test",
        "test_leak_under_hypothesis",
    ];
    for options in ["--gputrack", "--gputrack -n 1"] {
        let watched = run.clone().args(options).native();
        for how in ["PASSED", "FAILED", "ERROR", "SKIPPED", "XFAIL", "XPASS"] {
            let others = |outcome| {
                let mut tests = ended(outcome, how);
                tests.retain(|name, _| !leaks.contains(name));
                tests
            };
            assert_eq!(others(&watched), others(&native), "{}", watched.stdout);
        }
        let failed = ended(watched.exits(1), "FAILED");
        assert!(leaks.iter().all(|leak| failed.contains_key(leak)), "{}", watched.stdout);
        watched.prints("TOTAL").prints("gputrack: 5 leaking");
    }
}

#[test]
fn a_leak_fails_the_session_even_if_the_test_may_fail() {
    let Some((_lab, run)) = with_tensors("pytest-plugins", "pytest-plugins", WAYS) else { return };
    run.args("--gputrack -k xfail_test").native().exits(1).prints("1 failed");
}

#[test]
fn a_bad_limit_fails_its_test() {
    let Some((lab, run)) = with_tensors("pytest", "pytest", TENSORS) else { return };
    lab.write("suite.py", "import pytest\n@pytest.mark.gputrack_limit('a lot')\ndef test(): pass");
    let outcome = run.arg("--gputrack").native();
    assert_has(ended(outcome.exits(1), "FAILED")["test"], "such as 4096 or '2 MiB', got 'a lot'");
}

#[test]
fn a_session_that_measured_nothing_cannot_pass() {
    let Some((lab, run)) = with_tensors("pytest", "pytest", TENSORS) else { return };
    let run = run.arg("--gputrack");
    let only = |test| run.clone().args("-k").arg(test).native();
    only("test_cannot_be_repeated").exits(1).prints("cannot pass: no test could be repeated");
    run.clone().arg("--gputrack-repeats=0").native().exits(4).says("a count such as 3, got '0'");
    lab.write("suite.py", "def test_idle(): pass");
    only("test_idle").exits(1).prints("cannot pass: no GPU call was measured");
}

#[test]
fn with_an_output_folder_there_is_a_report_as_well() {
    let Some((lab, run)) = with_tensors("pytest", "pytest", TENSORS) else { return };
    let run = run.args("--gputrack -k test_leak_in_a_library").env(options::OUT, "out");
    run.native().exits(1).prints("1 leaking");
    lab.gputrack("check out").exits(1).prints("GROWING foo_keep +600 B per call");
}
