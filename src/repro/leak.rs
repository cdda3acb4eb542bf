//! The leak to reproduce, and whether another run has the same one.

use anyhow::{Result, bail};
use gputrack_apis::base_name;
use gputrack_report::callers;
use gputrack_report::text::phrases;
use gputrack_report::thresholds::STANDARD_ERRORS;
use gputrack_report::{Finding, FrameRole, Kind, Library, Owner, Report, Verdict};
use std::collections::BTreeSet;

/// Rates are the same within this share, or within their noise.
const TOLERANCE: f64 = 0.02;

/// The largest growth that is a library's, or else that may be.
pub fn choose<'a>(report: &'a Report, api: Option<&str>) -> Result<&'a Finding> {
    let is_asked = |Finding { key, .. }: &&Finding| {
        key.kind != Kind::Heap && api.is_none_or(|api| key.api == base_name(api))
    };
    let growing = Vec::from_iter(report.growing().filter(is_asked));
    let vendors = Vec::from_iter(growing.iter().copied().filter(|f| f.owner != Owner::Application));
    let is_replayable = |finding: &&&Finding| finding.key.kind != Kind::Load;
    let rank = |finding: &&&Finding| (finding.owner != Owner::Library, finding.key.kind);
    if let Some(&first) = vendors.iter().filter(is_replayable).min_by_key(rank) {
        return Ok(first);
    }
    if let Some(load) = vendors.first() {
        bail!(
            "what grows is {}; its reproducer is dlopen and dlclose in a loop",
            phrases::subject(&load.key)
        );
    }
    if let Some(own) = growing.first() {
        bail!(
            "the leak under {} is the application's own: {}. A vendor cannot fix that; \
             `gputrack run` shows the place",
            own.key.api,
            own.evidence.as_deref().unwrap_or("its objects pile up"),
        );
    }
    let others = Vec::from_iter(BTreeSet::from_iter(report.growing().map(|f| &*f.key.api)));
    let doubtful =
        report.findings.iter().filter(is_asked).find(|f| f.verdict == Verdict::Inconclusive);
    match (api, doubtful, report.warnings.iter().find(|warning| warning.leaves_a_gap())) {
        (Some(api), ..) if !others.is_empty() => {
            bail!("nothing grows under {api}; give --api one of these: {}", others.join(", "))
        }
        (_, _, Some(gap)) => {
            bail!("no growth was seen, but the run was not fully measured: {}", gap.message)
        }
        (_, Some(finding), _) => bail!(
            "nothing to reproduce yet: {} may grow, but the run was too short to tell; run it for longer",
            finding.key.api
        ),
        _ => bail!(
            "nothing to reproduce: nothing grows. If it should, make the program repeat the suspect work"
        ),
    }
}

/// The same growth in a candidate's report, at whatever rate.
pub fn again<'a>(leak: &Finding, report: &'a Report) -> Option<&'a Finding> {
    let found = report.growing().find(|finding| finding.key == leak.key)?;
    let (ours, theirs) = (allocators(found), allocators(leak));
    let is_same_place = ours.is_empty() || theirs.is_empty() || !ours.is_disjoint(&theirs);
    let is_tidy = report.growing().all(|finding| finding.owner != Owner::Application);
    (is_same_place && is_tidy).then_some(found)
}

/// The library's code that asked for the growing blocks.
fn allocators(finding: &Finding) -> BTreeSet<(&str, u64)> {
    let stacks = finding.stacks.iter().filter(|stack| stack.verdict == Verdict::Growing);
    let allocator = stacks.filter_map(|stack| {
        let mut inside = stack.frames.iter().take_while(|frame| frame.role == FrameRole::Vendor);
        let frame = inside.find(|frame| !callers::is_runtime(frame))?;
        Some((frame.build_id.as_deref().or(frame.module.as_deref())?, frame.offset?))
    });
    allocator.collect()
}

/// The call after which the amount began to rise.
pub fn onset(leak: &Finding) -> u64 {
    let mut points = leak.curve.iter().skip_while(|(call, _)| *call == 0).peekable();
    let start = points.peek().map_or(0, |(_, kept)| *kept);
    points.take_while(|(_, kept)| *kept <= start).last().map_or(0, |(call, _)| *call)
}

/// The library whose code keeps the memory, which may lie beneath the one that was called.
pub fn holder<'a>(leak: &Finding, report: &'a Report) -> Option<&'a Library> {
    let mut inside = leak.stacks.first()?.frames.iter().take_while(|f| f.role != FrameRole::User);
    inside
        .find_map(|frame| report.libraries.iter().find(|l| frame.module.as_ref() == Some(&l.path)))
}

fn margin(one: &Finding, other: &Finding) -> f64 {
    (one.per_call * TOLERANCE).max(STANDARD_ERRORS * one.noise.hypot(other.noise))
}

pub fn is_same_rate(leak: &Finding, found: &Finding) -> bool {
    (leak.per_call - found.per_call).abs() <= margin(leak, found)
}

/// A program's rate is a mean over calls of which only some may leak, so a reproducer's can be
/// higher. A thread's is per GPU call of any kind, and says nothing here.
pub fn is_fast_enough(leak: &Finding, found: &Finding) -> bool {
    leak.key.kind == Kind::Thread || found.per_call >= leak.per_call - margin(leak, found)
}

/// Whether a run of as many cycles keeps more than another, as one does that never waits.
pub fn keeps_more(found: &Finding, than: &Finding) -> bool {
    found.per_call * found.calls as f64 > (than.per_call + margin(than, found)) * than.calls as f64
}
