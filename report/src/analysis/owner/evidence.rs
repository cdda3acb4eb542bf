//! The sentence that says why the application, or a library, is blamed.

use super::case::{Case, place};
use crate::analysis::clauses::objects;
use crate::analysis::groups::{Group, object_type, pins};
use crate::model::{FindingKey, Resource};
use crate::text::frames::{caller, library_name};
use crate::text::numbers::{count, grouped};
use gputrack_ledger::Address;

/// What is done to these objects at their start and their end, in their API's words.
fn verbs(key: &FindingKey) -> (&'static str, &'static str) {
    match (key.resource, object_type(key), &*key.library) {
        (Resource::Fd, ..) => ("exported", "closed"),
        (Resource::Handle, "node" | "capture", _) => ("added to a graph", "destroyed"),
        (Resource::Handle, noun, _) if noun.ends_with("mapping") => ("made", "unmapped"),
        (Resource::Handle, noun, _) if noun.ends_with(" allocation") => ("made", "freed"),
        (Resource::Handle, _, "opencl" | "unified-runtime") => ("created", "released"),
        (Resource::Handle, _, "opengl") => ("created", "deleted"),
        (Resource::Handle, ..) => ("created", "destroyed"),
        _ => ("made", "freed"),
    }
}

impl Case<'_> {
    /// "200 plans created at fft.c:31, none destroyed".
    pub fn forgotten(&self, index: usize) -> String {
        let (group, finding) = (&self.groups[index], &self.findings[index]);
        let (made, ended) = verbs(&group.key);
        let Some(member) = group.culprits().find(|m| m.site.is_applications()) else {
            return String::new();
        };
        let counters = member.site.counters;
        let call_site = || finding.stacks.first().and_then(caller).map(place);
        let at = self
            .own_code(index)
            .or_else(call_site)
            .map(|at| format!(" at {at}"))
            .unwrap_or_default();
        let held =
            member.growth().filter(|_| !group.key.resource.is_bytes()).map_or(0, |it| it.total);
        let fate = match (&finding.freed_by, counters.born.saturating_sub(counters.blocks.into())) {
            (Some(by), _) if held > 0 && 2 * held < counters.born => {
                format!("{} of them left for {by} to free", grouped(held))
            }
            (Some(by), _) => format!("left for {by} to free"),
            (None, 0) => format!("none {ended}"),
            (None, gone) => format!("only {} {ended}", grouped(gone)),
        };
        let others = group.culprits().filter(|m| m.site.is_applications()).count() - 1;
        let elsewhere = format!("; the same at {}", count(others, "more place"));
        let elsewhere = if others > 0 { &elsewhere } else { "" };
        format!("{} {made}{at}, {fate}{elsewhere}", objects(&group.key, counters.born))
    }

    /// "all 200 plans were destroyed; the memory is held by libcufft".
    pub fn library_evidence(&self, index: usize) -> String {
        let group = &self.groups[index];
        let api_module =
            self.facts.sources[group.source].module.and_then(|module| self.facts.files.get(module));
        let holder = self.allocating_frame(index).and_then(|frame| frame.module.as_deref());
        let holder = holder.or(api_module.map(|file| &*file.path));
        let holder = library_name(holder.unwrap_or(&group.key.library));
        let held = match group.key.resource {
            Resource::Handle | Resource::Fd | Resource::Thread => {
                let left = group.site.counters.peak.max(group.site.counters.level);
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
        let counted = own.map(|other| (other, self.handed_out(other)));
        let cycled = counted
            .filter(|&(other, born)| born > 1 && other.site.counters.level < born.div_ceil(2));
        match cycled.max_by_key(|&(_, born)| born) {
            Some((other, born)) => {
                let (all, (_, ended)) = (objects(&other.key, born), verbs(&other.key));
                match other.site.counters.level {
                    0 => format!("all {all} were {ended}; {held}"),
                    open => format!("all but {} of {all} were {ended}; {held}", grouped(open)),
                }
            }
            None => format!("no handle of the application's piles up; {held}"),
        }
    }

    /// How many objects the application got from an API. A runtime's object is reported by its
    /// nested call to the driver too, so those count only where the API itself reports none.
    fn handed_out(&self, group: &Group) -> u64 {
        let born = |is_nested: bool| {
            let sites = (0..).zip(self.facts.ledger.sites.iter()).filter(|(id, site)| {
                site.total == group.site.total
                    && site.total.0 != *id
                    && site.is_applications()
                    && (site.frames[0] != Address::NONE) == is_nested
            });
            sites.fold(0, |sum, (_, site)| site.counters.born.saturating_add(sum))
        };
        Some(born(false)).filter(|&direct| direct > 0).unwrap_or_else(|| born(true))
    }
}
