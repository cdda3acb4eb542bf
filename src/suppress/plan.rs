//! Chooses the rules for a report.

use super::growing::Growing;
use super::rule::{self, Rule};
use super::tool::Tool;
use anyhow::{Result, ensure};
use gputrack_report::names::library_name;
use gputrack_report::text::phrases;
use gputrack_report::{Finding, Kind, Report, Resource, Verdict, names};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct Plan {
    /// Each with what it hides.
    pub rules: BTreeMap<Rule, String>,
    /// What has no rule, and why.
    pub left_out: BTreeSet<String>,
}

pub fn plan(report: &Report, tool: Tool) -> Result<Plan> {
    ensure!(
        report.gpu_calls() > 0 && !report.has_gap(),
        "the run was not fully measured, so a rule could hide growth that was not seen"
    );
    // The two tools see only the heap.
    let host: Vec<&Finding> =
        report.findings.iter().filter(|f| f.key.resource == Resource::Host).collect();
    let growing =
        Growing(host.iter().copied().filter(|f| f.verdict <= Verdict::Inconclusive).collect());
    let mut plan = Plan::default();
    let mut remaining = Vec::new();
    for &finding in &host {
        let subject = phrases::subject(&finding.key);
        let mut is_hidden = false;
        for rule in broad_rules(report, finding, tool) {
            is_hidden |= plan.propose(rule, &subject, &growing);
        }
        if !is_hidden && finding.one_time > 0 {
            remaining.push(finding);
        }
    }
    if report.processes.iter().all(|process| process.all_stacks) {
        remaining.iter().for_each(|finding| plan.add_fine_rules(finding, tool, &growing));
    } else if !remaining.is_empty() {
        plan.add_driver_rules(report, &growing);
        plan.left_out.insert(
            "start-up that no rule above reaches: a report made with --all-stacks allows finer rules".to_owned(),
        );
    }
    Ok(plan)
}

/// Rules that need no stack: all that is allocated under an API, or while a library loads.
fn broad_rules(report: &Report, finding: &Finding, tool: Tool) -> Vec<Rule> {
    let name = &finding.key.api;
    match finding.key.kind {
        Kind::Call => {
            let apis = report.apis.iter().filter(|api| api.name == *name);
            let symbols: Vec<&String> = apis.flat_map(|api| &api.symbols).collect();
            let symbols = if symbols.is_empty() || tool == Tool::Lsan && name.contains("::") {
                vec![name]
            } else {
                symbols
            };
            symbols
                .into_iter()
                .map(|symbol| Rule::Under { name: name.clone(), symbol: symbol.clone() })
                .collect()
        }
        Kind::Load if tool == Tool::Valgrind => vec![Rule::Loading(library_name(name).to_owned())],
        _ => Vec::new(),
    }
}

impl Plan {
    /// Takes a rule unless it could hide growth, and says which it was.
    fn propose(&mut self, rule: Rule, hides: &str, growing: &Growing) -> bool {
        let objection = growing.objection(&rule);
        match &objection {
            Some(why) => drop(self.left_out.insert(format!("{hides}: {why}"))),
            None => _ = self.rules.entry(rule).or_insert_with(|| hides.to_owned()),
        }
        objection.is_none()
    }

    /// A driver that the program reaches only through another library starts up beneath that
    /// library's calls and on threads of its own, where no API's name tells it from the growth.
    fn add_driver_rules(&mut self, report: &Report, growing: &Growing) {
        let called: BTreeSet<&String> = report.apis.iter().map(|api| &api.library).collect();
        let files = report.libraries.iter().filter(|library| !called.contains(&library.library));
        for file in
            files.map(|library| names::file_name(&library.path)).filter(|file| file.contains(".so"))
        {
            let stem = library_name(file);
            self.propose(Rule::Inside(stem.to_owned()), &format!("all of {stem}"), growing);
        }
    }

    fn add_fine_rules(&mut self, finding: &Finding, tool: Tool, growing: &Growing) {
        let subject = phrases::subject(&finding.key);
        let mut inseparable = 0;
        for stack in finding.stacks.iter().filter(|stack| stack.verdict > Verdict::Inconclusive) {
            let mut candidates = rule::for_stack(stack, tool).into_iter();
            match candidates.find(|rule| growing.objection(rule).is_none()) {
                Some(rule) => {
                    _ = self.rules.entry(rule).or_insert_with(|| format!("part of {subject}"))
                }
                None => inseparable += 1,
            }
        }
        if inseparable > 0 {
            let why = "this format cannot tell them from the growth";
            self.left_out
                .insert(format!("{inseparable} of the one-time stacks of {subject}: {why}"));
        }
    }
}
