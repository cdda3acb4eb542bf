//! The finding for PyTorch's tensors. A tensor in use is always the application's.

use super::groups::Group;
use crate::model::{Finding, Owner};
use crate::text::frames::{caller, file_name};
use crate::text::numbers::{count, grouped, with_noun};

/// Each line is judged by its own runs, so the finding has those of the line that leads it.
pub fn complete(finding: &mut Finding, group: &Group) {
    let Some(lead) = group.counted().first() else { return };
    let scale = lead.calls as f64 / finding.calls.max(1) as f64;
    for (call, _) in &mut finding.curve {
        *call = (*call as f64 * scale).ceil() as u64;
    }
    finding.curve.reverse();
    finding.curve.dedup_by_key(|point| point.0);
    finding.curve.reverse();
    (finding.calls, finding.freed_by) = (lead.calls, None);
    let Some(growth) = lead.growth() else { return };
    let kept = growth.total as f64 * growth.blocks_per_call / growth.per_call;
    let what = match kept.round() as u64 {
        0 => "ever larger tensors".to_owned(),
        number => with_noun(&grouped(number), "tensor"),
    };
    let line = finding.stacks.first().and_then(caller).and_then(|frame| {
        Some(format!(" made at {}:{}", file_name(frame.file.as_ref()?), frame.line?))
    });
    let others = match group.culprits().count().saturating_sub(1) {
        0 => String::new(),
        others => format!(", and others from {}", count(others, "more line")),
    };
    finding.owner = Owner::Application;
    finding.evidence = Some(format!("it holds {what}{}{others}", line.unwrap_or_default()));
}
