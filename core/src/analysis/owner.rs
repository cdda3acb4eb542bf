//! Whose growth it is. A false accusation is the worst result, so doubt ends in `unknown`.

use super::clauses::objects;
use super::facts::Facts;
use super::groups::{Group, pins};
use super::member::Member;
use crate::api::{Ecosystem, Family};
use crate::format::tally::Tally;
use crate::handles;
use crate::judge::thresholds::FEWEST_STEPS;
use crate::report::{
    Finding, FindingKey, Frame, FrameRole, Kind, Owner, Reachability, Resource, Verdict,
};
use crate::text::frames::{brief_name, caller, file_name, is_runtime, library_name};
use crate::text::numbers::{count, grouped};
use crate::text::phrases::quantity;

/// `findings` has one entry for each of `groups`.
pub fn assign(facts: &Facts, groups: &[Group], findings: &mut [Finding]) {
    let case = Case { facts, groups, findings: &*findings };
    let owners: Vec<_> = (0..groups.len()).map(|index| case.owner(index)).collect();
    for (finding, owner) in findings.iter_mut().zip(owners) {
        if let Some((owner, evidence, cause)) = owner {
            (finding.owner, finding.evidence) = (owner, Some(evidence));
            finding.caused_by = cause.map(|index| groups[index].key.clone());
        }
    }
}

struct Case<'a> {
    facts: &'a Facts<'a>,
    groups: &'a [Group],
    findings: &'a [Finding],
}

/// Whether objects could hold an API's memory in some way that the handle table doesn't know.
fn may_hold(holder: &FindingKey, memory: &FindingKey) -> bool {
    let ecosystem = |key: &FindingKey| Family::by_name(&key.library).map(|family| family.ecosystem);
    // Unlike OpenCL's, a CUDA event refers to nothing, and no library keeps anything for one.
    let is_inert = holder.handle_type.as_deref() == Some("event")
        && matches!(ecosystem(holder), Some(Ecosystem::Cuda | Ecosystem::Hip))
        && !["cudart", "cuda", "hip"].contains(&&*memory.library);
    // A family that the user added may be built on anything.
    !is_inert && ecosystem(holder).zip(ecosystem(memory)).is_none_or(|(a, b)| a == b)
}

impl Case<'_> {
    /// The owner of a growing finding, the evidence, and the finding that causes it.
    fn owner(&self, index: usize) -> Option<(Owner, String, Option<usize>)> {
        let group = &self.groups[index];
        if !group.is_growing() {
            return None;
        }
        if let Some(cause) = self.cause(index) {
            let cause = Some(cause).filter(|&cause| cause != index);
            return Some((Owner::Application, self.forgotten(cause.unwrap_or(index)), cause));
        }
        if let Some(place) = self.own_code(index) {
            let evidence = format!(
                "allocated by the application's own code at {place}, called back from {}",
                group.key.api
            );
            return Some((Owner::Application, evidence, None));
        }
        if let Some(doubt) = self.doubt(index) {
            return Some((Owner::Unknown, doubt, None));
        }
        let is_own_handle = |other: &Group| {
            other.row == group.row && other.key.resource == Resource::Handle && other.is_growing()
        };
        let cause = self
            .groups
            .iter()
            .position(is_own_handle)
            .filter(|_| group.key.resource == Resource::Device);
        Some((Owner::Library, self.library_evidence(index), cause))
    }

    /// Whether the application's own objects pile up here.
    fn is_forgotten(group: &Group) -> bool {
        group.is_growing() && group.culprits().any(|member| member.site.is_applications())
    }

    /// The forgotten objects that explain a finding, which may be the finding itself.
    fn cause(&self, index: usize) -> Option<usize> {
        let group = &self.groups[index];
        if group.key.resource == Resource::Handle && Self::is_forgotten(group) {
            return Some(index);
        }
        let explains = |holder: &Group| match group.key.kind {
            // The application's own allocation needs no explaining, except by its handle.
            _ if Self::is_forgotten(group) => holder.row == group.row,
            Kind::Call => pins(&holder.key, &group.key),
            Kind::Thread => holder.key.library == group.key.library,
            Kind::Load => false,
        };
        let holders = self.groups.iter().enumerate();
        holders
            .filter(|(_, holder)| Self::is_forgotten(holder) && explains(holder))
            .min_by_key(|&(other, holder)| {
                (holder.row != group.row, holder.key.resource != Resource::Handle, other != index)
            })
            .map(|(other, _)| other)
    }

    /// "200 plans created at fft.c:31, none destroyed".
    fn forgotten(&self, index: usize) -> String {
        let (group, finding) = (&self.groups[index], &self.findings[index]);
        let (made, ended) = match group.key.resource {
            Resource::Handle if group.key.library == "opencl" => ("created", "released"),
            Resource::Handle => ("created", "destroyed"),
            _ => ("made", "freed"),
        };
        let Some(tally) = group.culprits().find(|m| m.site.is_applications()).map(|m| m.site.tally)
        else {
            return String::new();
        };
        let call_site = || finding.stacks.first().and_then(caller).map(place);
        let at = self
            .own_code(index)
            .or_else(call_site)
            .map(|at| format!(" at {at}"))
            .unwrap_or_default();
        let fate = match (&finding.freed_by, tally.born.saturating_sub(tally.blocks.into())) {
            (Some(by), _) => format!("left for {by} to free"),
            (None, 0) => format!("none {ended}"),
            (None, gone) => format!("only {} {ended}", grouped(gone)),
        };
        let others = group.culprits().filter(|m| m.site.is_applications()).count() - 1;
        let elsewhere = format!("; the same at {}", count(others, "more place"));
        let elsewhere = if others > 0 { &elsewhere } else { "" };
        format!("{} {made}{at}, {fate}{elsewhere}", objects(&group.key, tally.born))
    }

    fn allocating_frame(&self, index: usize) -> Option<&Frame> {
        let frames = self.findings[index].stacks.first()?.frames.iter();
        frames.take_while(|frame| frame.role == FrameRole::Vendor).find(|frame| !is_runtime(frame))
    }

    /// Where the application allocated, if it did so itself in a callback.
    fn own_code(&self, index: usize) -> Option<String> {
        let (group, frame) = (&self.groups[index], self.allocating_frame(index)?);
        let caller = group.culprits().next()?.site.frames[2].module();
        let is_here = |module: &usize| {
            let file = self.facts.files.get(*module);
            file.is_some_and(|file| {
                Some(&file.path) == frame.module.as_ref()
                    && file.family.is_none()
                    && !file.loaded_in_call
            })
        };
        let module = self.facts.program.into_iter().chain(caller).find(is_here)?;
        (Some(module) != self.facts.rows[group.row].module).then(|| place(frame))
    }

    /// Why the library can't be blamed, although nothing of the application's is known to hold it.
    fn doubt(&self, index: usize) -> Option<String> {
        let group = &self.groups[index];
        // A pool that a library keeps for reuse is still referenced.
        let is_lost = self.findings[index].reachability == Some(Reachability::Lost);
        let is_batch = |member: &Member| member.site.tally.peak_call >= member.site.tally.cycle / 2;
        let piles_up = |other: &Group, member: &Member| match member.verdict() {
            Verdict::Growing => may_hold(&other.key, &group.key),
            Verdict::Inconclusive => pins(&other.key, &group.key),
            Verdict::Returned => !is_lost && is_batch(member) && pins(&other.key, &group.key),
            _ => false,
        };
        let suspect = |other: &&Group| {
            other
                .members
                .iter()
                .any(|member| member.site.is_applications() && piles_up(other, member))
        };
        if let Some(other) = self.groups.iter().find(suspect) {
            let most = other.site.tally.peak.max(other.site.tally.level);
            return Some(format!(
                "what the application got from {} piled up too, to {}, and may account for this; \
                 release each in its turn and run again",
                other.key.api,
                quantity(&other.key, most),
            ));
        }
        let uncovered = |row: &&super::facts::RowFacts| {
            let family = Family::by_name(&row.family);
            let repeated = row.name == group.key.api || row.calls as f64 >= FEWEST_STEPS;
            row.kind == Kind::Call
                && row.family == group.key.library
                && repeated
                && !family.is_some_and(|family| handles::covers(family, &row.name))
        };
        let row =
            self.facts.rows.iter().find(uncovered).filter(|_| group.key.kind != Kind::Load)?;
        Some(format!(
            "gputrack doesn't know which handles {} makes, so a forgotten one may hold this",
            row.name
        ))
    }

    /// "all 200 plans were destroyed; the memory is held by libcufft".
    fn library_evidence(&self, index: usize) -> String {
        let group = &self.groups[index];
        let api_module =
            self.facts.rows[group.row].module.and_then(|module| self.facts.files.get(module));
        let holder = self.allocating_frame(index).and_then(|frame| frame.module.as_deref());
        let holder = holder.or(api_module.map(|file| &*file.path));
        let holder = library_name(holder.unwrap_or(&group.key.library));
        let held = match group.key.resource {
            Resource::Handle | Resource::Fd | Resource::Thread => {
                let left = group.site.tally.peak.max(group.site.tally.level);
                format!("{} made inside the call are held by {holder}", objects(&group.key, left))
            }
            _ => format!("the memory is held by {holder}"),
        };
        let own = self.groups.iter().filter(|other| {
            other.key.resource == Resource::Handle
                && other.site.is_applications()
                && other.key.library == group.key.library
                && pins(&other.key, &group.key)
        });
        // A few that stay open for the whole run are no cycle to speak of.
        let is_cycled = |other: &&Group| {
            let Tally { born, level, .. } = other.site.tally;
            born > 1 && level < born.div_ceil(2)
        };
        match own.filter(is_cycled).max_by_key(|other| other.site.tally.born) {
            Some(other) => {
                let ended = if other.key.library == "opencl" { "released" } else { "destroyed" };
                let all = objects(&other.key, other.site.tally.born);
                match other.site.tally.level {
                    0 => format!("all {all} were {ended}; {held}"),
                    open => format!("all but {} of {all} were {ended}; {held}", grouped(open)),
                }
            }
            None => format!("no handle of the application's piles up; {held}"),
        }
    }
}

/// The shortest way to tell someone where a frame is.
fn place(frame: &Frame) -> String {
    match (&frame.file, frame.line, brief_name(frame)) {
        (Some(file), Some(line), _) => format!("{}:{line}", file_name(file)),
        (_, _, Some(function)) => function,
        _ => format!(
            "{}+{:#x}",
            file_name(frame.module.as_deref().unwrap_or("?")),
            frame.offset.unwrap_or(0)
        ),
    }
}
