//! Checks that a rule hides no growth.

use super::rule::Rule;
use gputrack_report::text::phrases;
use gputrack_report::{Finding, FrameRole, Kind, Stack, Verdict};

/// The findings that grow, or may.
pub struct Growing<'a>(pub Vec<&'a Finding>);

impl Growing<'_> {
    /// Why the rule must not be written, if so.
    pub fn objection(&self, rule: &Rule) -> Option<String> {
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
