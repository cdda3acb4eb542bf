//! Reports and ledgers that users have kept. The samples were written by releases, and never change.

use crate::harness::Lab;
use gputrack_report::{Finding, Report};
use serde_json::Value;
use std::collections::BTreeMap;

/// Each is a ledger and the report that its release made of it, under `tests/cli/samples`.
const SAMPLES: [&str; 3] = ["clfft-version-1", "tensors-version-2", "regions-version-2"];

pub fn unpack(lab: &Lab, name: &str) -> String {
    let packed = format!("{}/tests/cli/samples/{name}.gz", env!("CARGO_MANIFEST_DIR"));
    let mut file = std::fs::File::create(lab.path(name)).unwrap();
    let mut bytes = flate2::read::GzDecoder::new(std::fs::File::open(packed).unwrap());
    std::io::copy(&mut bytes, &mut file).unwrap();
    name.to_owned()
}

fn as_read(lab: &Lab, file: &str) -> Value {
    let json = lab.gputrack(&format!("report {file} --format json")).succeeded().stdout;
    serde_json::from_str(&json).unwrap()
}

/// Findings may have changed places, since their order follows from their figures.
fn is_within(stored: &Value, read: &Value) -> bool {
    match (stored, read) {
        (Value::Object(fields), _) => fields.iter().all(|(name, it)| is_within(it, &read[name])),
        (Value::Array(all), Value::Array(others)) => {
            all.len() == others.len()
                && all.iter().all(|it| others.iter().any(|other| is_within(it, other)))
        }
        (Value::Number(one), Value::Number(other)) => {
            let [one, other] = [one, other].map(|it| it.as_f64().unwrap());
            (one - other).abs() <= 1e-12 * one.abs()
        }
        _ => stored == read,
    }
}

#[test]
fn a_stored_report_opens_with_every_field() {
    let lab = Lab::new();
    for name in SAMPLES {
        let file = unpack(&lab, &format!("{name}.json"));
        let (stored, read): (Value, _) =
            (serde_json::from_str(&lab.read(&file)).unwrap(), as_read(&lab, &file));
        for (field, value) in stored.as_object().unwrap() {
            assert!(is_within(value, &read[field]), "{name}: {field}: {value}\n{}", read[field]);
        }
    }
}

#[test]
fn a_stored_ledger_gives_the_figures_that_its_release_did() {
    let lab = Lab::new();
    for name in SAMPLES {
        let [report, ledger] =
            ["json", "ledger"].map(|kind| unpack(&lab, &format!("{name}.{kind}")));
        let (then, now) = (lab.load(&report), lab.load(&ledger));
        assert_eq!((&then.apis, &then.pools), (&now.apis, &now.pools), "{name}");
        let kept = |report: &Report| {
            let kept = |it: &Finding| (it.key.clone(), it.curve.last().copied());
            let findings = report.findings.iter().filter(|it| it.key.kind.is_gpu_library());
            findings.map(kept).collect::<BTreeMap<_, _>>()
        };
        assert_eq!((&then.processes, kept(&then)), (&now.processes, kept(&now)), "{name}");
        assert!(then.growing().next().is_some());
        for was in then.growing() {
            let is = now.growing().find(|it| it.key == was.key).expect(&was.key.api);
            // A release may draw the line between start-up and growth a call or two elsewhere.
            assert!(is.total().abs_diff(was.total()) <= was.total() / 40, "{name}: {is:?}");
            assert_eq!((is.owner, &is.regions), (was.owner, &was.regions), "{name}");
        }
        lab.gputrack(&format!("check {ledger} --strict --baseline {report}")).exits(0);
    }
}
