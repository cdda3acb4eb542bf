//! Every pair of the handle table, on stand-ins that are generated from it.

use crate::harness::{FindingChecks, Lab, ReportChecks};
use gputrack_apis::base_name;
use gputrack_apis::handles::{Step, pairs};
use gputrack_report::{Finding, Owner, Verdict};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;

fn line(step: &Step) -> String {
    let [object, object_at, numbers_at] =
        [step.object, step.object_at, step.numbers_at].map(|position| position.unwrap_or(0));
    let (library, symbol) = (step.library, step.symbol);
    let status = step.status.map_or(-1, |status| status as i64);
    format!("{library}.so {symbol} {object} {object_at} {numbers_at} {status}\n")
}

#[test]
fn a_release_that_is_left_out_is_the_applications_and_one_that_is_made_leaves_nothing() {
    let (lab, pairs) = (Lab::new(), pairs());
    assert!(pairs.len() > 700, "{}", pairs.len());
    let mut functions = BTreeMap::<&str, BTreeSet<&str>>::new();
    for step in pairs.iter().flatten() {
        functions.entry(step.library).or_default().insert(step.symbol);
    }
    for (library, names) in &functions {
        let names = names.iter().map(|name| format!("FUNCTION({name})\n"));
        fs::write(lab.path(&format!("include/{library}.h")), String::from_iter(names)).unwrap();
        let flags = format!("-DNAMES=<{library}.h>");
        lab.library(&format!("{library}.so"), "stand_ins/pair_library.c", &flags);
    }
    let player = lab.program("stand_ins/pair_player.c", "-rdynamic");

    for library in functions.keys() {
        let own = || pairs.iter().filter(|[create, _]| create.library == *library);
        fs::write(lab.path("script"), String::from_iter(own().flatten().map(line))).unwrap();
        let forgetting = lab.run(&player).args("forget script").report();
        for [create, _] in own() {
            let api = base_name(create.symbol);
            let findings = forgetting.findings.iter().filter(|finding| finding.key.api == api);
            // The script makes a context of its own on the way, whose device is not known.
            let worst = |it: &Finding| forgetting.find(api, it.key.kind, it.key.resource).unwrap();
            let blamed = findings
                .map(worst)
                .map(|f| f.assert_verdict(Verdict::Growing).assert_owner(Owner::Application));
            assert!(blamed.count() > 0, "nothing is counted for {}", create.symbol);
        }
        let releasing = lab.run(&player).args("release script").report();
        assert!(own().flatten().all(|step| releasing.calls(base_name(step.symbol)) > 0));
        assert!(releasing.findings.is_empty(), "{}", releasing.listing());
    }
}
