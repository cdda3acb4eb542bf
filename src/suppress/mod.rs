//! Suppression rules for valgrind and LeakSanitizer that hide start-up and never growth.
//!
//! Rules are proposed for what is kept once, and each is tried against the stacks that grow.

mod rule;
mod syntax;

pub use syntax::Tool;

use anyhow::{Result, ensure};
use gputrack_core::report::{Finding, FrameRole, Kind, Report, Resource, Stack, Verdict};
use gputrack_core::text::frames::library_name;
use gputrack_core::text::{frames, overview, phrases};
use rule::Rule;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
struct Plan {
    /// Each with what it hides.
    rules: BTreeMap<Rule, String>,
    /// What has no rule, and why.
    left_out: BTreeSet<String>,
}

pub fn write(report: &Report, tool: Tool) -> Result<String> {
    ensure!(
        overview::total_calls(report) > 0 && !overview::has_gap(report),
        "the run was not fully measured, so a rule could hide growth that was not seen"
    );
    // The two tools see only the heap.
    let host: Vec<&Finding> =
        report.findings.iter().filter(|f| f.key.resource == Resource::Host).collect();
    let guard =
        Guard(host.iter().copied().filter(|f| f.verdict <= Verdict::Inconclusive).collect());
    let mut plan = Plan::default();
    let mut remaining = Vec::new();
    for &finding in &host {
        let subject = phrases::subject(&finding.key);
        let mut is_hidden = false;
        for rule in broad_rules(report, finding, tool) {
            is_hidden |= plan.propose(rule, &subject, &guard);
        }
        if !is_hidden && finding.one_time > 0 {
            remaining.push(finding);
        }
    }
    if report.processes.iter().all(|process| process.all_stacks) {
        remaining.iter().for_each(|finding| plan.add_fine_rules(finding, tool, &guard));
    } else if !remaining.is_empty() {
        plan.add_driver_rules(report, &guard);
        plan.left_out.insert(
            "start-up that no rule above reaches: a report made with --all-stacks allows finer rules".to_owned(),
        );
    }
    Ok(syntax::file(tool, report, &plan))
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
        Kind::Load | Kind::Thread => Vec::new(),
    }
}

impl Plan {
    /// Takes a rule unless it could hide growth, and says which it was.
    fn propose(&mut self, rule: Rule, hides: &str, guard: &Guard) -> bool {
        let objection = guard.objection(&rule);
        match &objection {
            Some(why) => drop(self.left_out.insert(format!("{hides}: {why}"))),
            None => _ = self.rules.entry(rule).or_insert_with(|| hides.to_owned()),
        }
        objection.is_none()
    }

    /// A driver that the program reaches only through another library starts up beneath that
    /// library's calls and on threads of its own, where no API's name tells it from the growth.
    fn add_driver_rules(&mut self, report: &Report, guard: &Guard) {
        let called: BTreeSet<&String> = report.apis.iter().map(|api| &api.library).collect();
        let files = report.libraries.iter().filter(|library| !called.contains(&library.library));
        for file in files
            .map(|library| frames::file_name(&library.path))
            .filter(|file| file.contains(".so"))
        {
            let stem = library_name(file);
            self.propose(Rule::Inside(stem.to_owned()), &format!("all of {stem}"), guard);
        }
    }

    fn add_fine_rules(&mut self, finding: &Finding, tool: Tool, guard: &Guard) {
        let subject = phrases::subject(&finding.key);
        let mut inseparable = 0;
        for stack in finding.stacks.iter().filter(|stack| stack.verdict > Verdict::Inconclusive) {
            let mut candidates = rule::for_stack(stack, tool).into_iter();
            match candidates.find(|rule| guard.objection(rule).is_none()) {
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

/// The findings that grow, or may.
struct Guard<'a>(Vec<&'a Finding>);

impl Guard<'_> {
    fn objection(&self, rule: &Rule) -> Option<String> {
        if !rule.is_writable() {
            return Some("its name cannot be written as a rule".to_owned());
        }
        self.0.iter().find_map(|finding| {
            let (subject, verdict) = (phrases::subject(&finding.key), finding.verdict);
            let stacks: Vec<&Stack> = finding.stacks.iter().filter(|s| s.verdict <= Verdict::Inconclusive).collect();
            let is_own = matches!(rule, Rule::Under { name, .. } | Rule::Loading(name) if *name == finding.key.api);
            if is_own && finding.key.kind != Kind::Thread || stacks.iter().any(|stack| rule.matches(stack)) {
                return Some(format!("a rule would also hide {subject}, which is {verdict}"));
            }
            // Doubt about one API is no reason to drop the rules for all the others.
            let is_spared = verdict == Verdict::Inconclusive && matches!(rule, Rule::Under { .. } | Rule::Loading(_));
            (!is_spared && !are_complete(finding, &stacks))
                .then(|| format!("{subject} is {verdict}, and not all of its stacks are known"))
        })
    }
}

/// Whether whole stacks account for all of a finding's growth.
fn are_complete(finding: &Finding, stacks: &[&Stack]) -> bool {
    let is_whole = |stack: &&Stack| {
        !stack.partial
            && (finding.key.kind != Kind::Call
                || stack.frames.iter().any(|f| f.role == FrameRole::Api))
    };
    let explained: f64 = stacks.iter().map(|stack| stack.per_call).sum();
    !stacks.is_empty() && stacks.iter().all(is_whole) && explained >= 0.99 * finding.per_call
}
