//! Whose growth it is. A false accusation is the worst result, so doubt ends in `unknown`.
//!
//! The application is blamed for what its own code asked for, and `makers` says when it didn't. A
//! library is blamed once the application has met every duty, and `doubts` says when it may not have.

mod case;
mod doubts;
mod evidence;
mod makers;

use super::facts::Facts;
use super::groups::{Group, pins};
use crate::model::{Finding, FindingKey, Kind, Owner, Resource};
use case::Case;
use gputrack_apis::Family;
use gputrack_apis::handles::evidence::launches_graph;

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

/// Memory that a graph's launch allocated keeps alive all that the graph did.
fn keeps_alive(holder: &FindingKey, memory: &FindingKey) -> bool {
    let is_a_graphs =
        Family::by_name(&holder.library).is_some_and(|family| launches_graph(family, &holder.api));
    let graph = || FindingKey {
        resource: Resource::Handle,
        handle_type: Some("graph".to_owned()),
        ..holder.clone()
    };
    pins(holder, memory) || (is_a_graphs && pins(&graph(), memory))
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
            let holder = cause.unwrap_or(index);
            let forgotten = self.forgotten(holder);
            return Some(match self.other_maker(holder) {
                Some(maker) => (Owner::Unknown, format!("{forgotten}; {maker}"), cause),
                None => (Owner::Application, forgotten, cause),
            });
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
            other.source == group.source
                && other.key.resource == Resource::Handle
                && other.is_growing()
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
        if matches!(group.key.resource, Resource::Handle | Resource::Fd)
            && Self::is_forgotten(group)
        {
            return Some(index);
        }
        let explains = |holder: &Group| match group.key.kind {
            // The application's own allocation needs no explaining, except by its handle.
            _ if Self::is_forgotten(group) => holder.source == group.source,
            Kind::Call => keeps_alive(&holder.key, &group.key),
            Kind::Thread => holder.key.library == group.key.library,
            Kind::Load => false,
        };
        let holders = self.groups.iter().enumerate();
        holders
            .filter(|(_, holder)| Self::is_forgotten(holder) && explains(holder))
            .min_by_key(|&(other, holder)| {
                (
                    holder.source != group.source,
                    holder.key.resource != Resource::Handle,
                    other != index,
                )
            })
            .map(|(other, _)| other)
    }
}
