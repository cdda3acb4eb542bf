//! `check --format`, through the readers that CI servers have.

use crate::harness::{Lab, available, source, wheels};
use crate::made_up::{report, with_gap};
use crate::tool::assert_has;
use gputrack_report::text::printable;
use gputrack_report::{Frame, FrameRole, Report, Stack, Verdict};
use gputrack_stubs::CUDA_LOSING_1200;
use serde_json::{Value, json};

const NAME: &str = "</a>]]>&\"'\n::error::x\r##[error]%0A,a:b\0\x1b[1](2){0}\\\u{ffff}步🚀";
const FILE: &str = "src/a b,c:d%41#?&<\"步.c";

/// One finding that fails, one that `--allow known` excuses, one in doubt, and a gap.
fn hostile(lab: &Lab) -> Report {
    let mut report = with_gap(report(&[(NAME, 9, 600.0), ("known", 9, 8.0), ("short", 3, 8.0)]));
    let frame = |file: &str| Frame {
        role: FrameRole::User,
        module: Some("/opt/app".into()),
        offset: Some(1),
        function: Some("step".into()),
        file: Some(file.into()),
        line: Some(7),
        ..Frame::default()
    };
    let own = format!("{}/build/../{FILE}", lab.path("checkout").display());
    let frames = vec![frame("/usr/local/cuda/include/cuda_runtime.h"), frame(&own)];
    report.findings[0].stacks = vec![Stack { frames, ..Stack::default() }];
    report.findings[2].verdict = Verdict::Inconclusive;
    report.processes[0].command = vec![NAME.into()];
    report.warnings[0].message = NAME.into();
    report
}

/// From a folder inside a checkout.
fn check(lab: &Lab, report: &Report, format: &str, code: i32) -> String {
    lab.write("checkout/.git/HEAD", "");
    lab.save("checkout/build/report", report);
    let run = lab.run("env").args("-C checkout/build").arg(crate::tool::GPUTRACK);
    run.args("check report --allow known --format").arg(format).native().exits(code).stdout.clone()
}

fn junit(lab: &Lab, report: &Report, code: i32) -> Option<Value> {
    let python = Some(wheels("pytest").join("bin/python")).filter(|python| available(python))?;
    lab.write("junit.xml", check(lab, report, "junit", code));
    let read = lab.run(python).arg(source("read_junit.py")).arg("junit.xml").native().succeeded();
    serde_json::from_str(&read.stdout).ok()
}

fn sarif(lab: &Lab, report: &Report, code: i32) -> Value {
    let (text, schema) = (check(lab, report, "sarif", code), wheels("sarif-schema.json"));
    if available(&schema) && available("/usr/bin/jsonschema") {
        let validate = || lab.run("/usr/bin/jsonschema").arg(&schema).args("-i log").native();
        lab.write("log", &text);
        validate().exits(0);
        lab.write("log", text.replace("\"2.1.0\"", "\"2\""));
        validate().exits(1);
    }
    serde_json::from_str::<Value>(&text).unwrap()["runs"][0].take()
}

/// Each line as the runner reads it: the command, its properties and its message.
fn github(lab: &Lab, report: &Report, code: i32) -> Vec<Value> {
    let data = |text: &str| text.replace("%0D", "\r").replace("%0A", "\n").replace("%25", "%");
    let read = |line: &str| {
        let (head, message) = line.strip_prefix("::").unwrap().split_once("::").unwrap();
        let (command, properties) = head.split_once(' ').unwrap();
        let mut read = json!({"command": command, "message": data(message)});
        for (key, value) in properties.split(',').map(|pair| pair.split_once('=').unwrap()) {
            read[key] = data(&value.replace("%3A", ":").replace("%2C", ",")).into();
        }
        read
    };
    check(lab, report, "github", code).split_terminator(['\n', '\r']).map(read).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[test]
fn junit_has_a_case_for_each_finding_and_keeps_names_as_text() {
    let lab = Lab::new();
    let Some(cases) = junit(&lab, &hostile(&lab), 1) else { return };
    let name = printable(NAME).replace('\u{ffff}', "\u{fffd}");
    assert_eq!(cases.as_array().unwrap().len(), 4);
    assert_has(text(&cases[0]["Error"][1]), &format!("host-not-measured: {name}"));
    assert_eq!(cases[1]["name"], format!("{name} (host)"));
    assert_eq!([&cases[1]["file"], &cases[1]["line"]], [FILE, "7"]);
    assert_has(text(&cases[1]["Failure"][0]), &format!("GROWING {name}: +600 B per call"));
    assert_has(text(&cases[2]["Skipped"][0]), "allowed known");
    assert_has(text(&cases[3]["Skipped"][0]), "inconclusive short");
}

#[test]
fn sarif_follows_its_schema_and_keeps_names_as_text() {
    let lab = Lab::new();
    let run = sarif(&lab, &hostile(&lab), 1);
    let results = run["results"].as_array().unwrap();
    let levels = results.iter().map(|result| (text(&result["ruleId"]), text(&result["level"])));
    let expected = [("growing", "error"), ("inconclusive", "warning")];
    assert_eq!(levels.collect::<Vec<_>>(), expected);
    let uri = "src/a%20b%2Cc%3Ad%2541%23%3F%26%3C%22%E6%AD%A5.c";
    assert_eq!(
        results[0]["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": uri, "uriBaseId": "SRCROOT"}, "region": {"startLine": 7}})
    );
    assert_has(text(&results[0]["message"]["text"]), r"\[1\](2){{0}}\\");
    assert_eq!(results[1]["locations"][0]["physicalLocation"]["region"]["startLine"], 1);
    let last = run["invocations"][0]["toolExecutionNotifications"].as_array().unwrap().last();
    assert_has(text(&last.unwrap()["message"]["text"]), "allowed known");
    assert!(text(&run["originalUriBaseIds"]["SRCROOT"]["uri"]).ends_with("/checkout/"));
}

#[test]
fn no_name_can_start_or_end_a_workflow_command() {
    let lab = Lab::new();
    let lines = github(&lab, &hostile(&lab), 1);
    let commands: Vec<_> = lines.iter().map(|line| text(&line["command"])).collect();
    assert_eq!(commands, ["error", "notice", "warning", "warning", "error"]);
    assert_eq!(lines[0]["title"], format!("gputrack: {} (host)", printable(NAME)));
    assert_eq!([&lines[0]["file"], &lines[0]["line"]], [FILE, "7"]);
    assert_eq!(lines[3]["message"], format!("host-not-measured: {}", printable(NAME)));
}

#[test]
fn json_has_names_as_they_are() {
    let lab = Lab::new();
    let read: Value = serde_json::from_str(&check(&lab, &hostile(&lab), "json", 1)).unwrap();
    let [first, second] = [0, 1].map(|index| &read["findings"][index]);
    assert_eq!([&read["result"], &first["api"], &first["file"]], ["failed", NAME, FILE]);
    assert_eq!([&first["fails"], &second["fails"]], [true, false]);
    assert_eq!(second["excuse"], "allowed");
}

#[test]
fn no_format_calls_clean_what_was_not_measured() {
    let (lab, clean) = (Lab::new(), report(&[("known", 200, 0.0)]));
    for (report, code) in [(clean.clone(), 0), (with_gap(clean), 2), (report(&[]), 2)] {
        let passes = code == 0;
        if let Some(cases) = junit(&lab, &report, code) {
            assert_eq!(cases[0]["Error"].is_null(), passes);
        }
        assert_eq!(sarif(&lab, &report, code)["invocations"][0]["executionSuccessful"], passes);
        assert_eq!(github(&lab, &report, code).pop().unwrap()["command"] != "error", passes);
        assert_has(
            &check(&lab, &report, "json", code),
            if passes { "passed" } else { "not-measured" },
        );
    }
}

#[test]
fn a_real_leak_is_put_on_the_line_that_made_the_call() {
    let lab = Lab::new();
    lab.build_cuda(CUDA_LOSING_1200);
    lab.gputrack("run -o out ./cuda plan:50").exits(0);
    let outcome = lab.gputrack("check out --format json -o result");
    assert_eq!(outcome.exits(1).says("GROWING cufftPlanMany").stdout, "");
    let finding = &crate::tool::json_of(&lab.path("result"))["findings"][0];
    assert!(text(&finding["file"]).ends_with("tests/programs/stand_ins/cuda.c"), "{finding}");
    let program = std::fs::read_to_string(source("stand_ins/cuda.c")).unwrap();
    let line = program.lines().nth(finding["line"].as_u64().unwrap() as usize - 1);
    assert_has(line.unwrap(), "cufftPlanMany(");
    lab.gputrack("check out --format xml").exits(2).says("text, json, junit, sarif, github");
}
