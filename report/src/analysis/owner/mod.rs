//! Whose growth it is. A false accusation is the worst result, so doubt ends in `unknown`.
//!
//! The application is blamed for what its own code asked for, and `makers` says when it didn't. A
//! library is blamed once the application has met every duty, and `doubts` says when it may not have.

mod arrays;
mod case;
mod compilations;
mod doubts;
mod evidence;
mod makers;
mod pools;

use super::facts::Facts;
use super::groups::{Group, pins};
use crate::model::{Blame, Finding, FindingKey, Kind, Pool, Reachability, Resource, Verdict};
use case::Case;
use gputrack_apis::Family;
use gputrack_apis::handles::evidence::launches_graph;

/// `findings` has one entry for each of `groups`.
pub fn assign(facts: &Facts, groups: &[Group], pools: &[Pool], findings: &mut [Finding]) {
    let case = Case { facts, groups, pools, findings: &*findings };
    let growing = (0..groups.len()).filter(|&index| groups[index].is_growing());
    let blames: Vec<_> = growing.map(|index| (index, case.blame(index))).collect();
    let doubts =
        (0..groups.len()).filter(|&index| findings[index].verdict == Verdict::Inconclusive);
    let causes: Vec<_> = doubts.map(|index| (index, case.blocks_behind(index))).collect();
    for (index, cause) in causes {
        findings[index].caused_by = cause.map(|it| groups[it].key.clone());
    }
    for (index, (blame, cause)) in blames {
        let finding = &mut findings[index];
        finding.caused_by = cause.filter(|&it| it != index).map(|it| groups[it].key.clone());
        (finding.owner, finding.blame) = (blame.owner(), Some(blame));
    }
    compilations::gather(facts, findings);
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
    /// Why a growing finding is whose it is, and the finding that causes it.
    fn blame(&self, index: usize) -> (Blame, Option<usize>) {
        let group = &self.groups[index];
        match group.key.kind {
            Kind::Pool => return (self.held(index), None),
            Kind::Heap => {
                let keeper = self.keeper_of_arrays(index);
                let kept = keeper.map(|it| (self.for_objects(it), keeper));
                let known = kept.or_else(|| self.records_of_blocks(index));
                return known.unwrap_or((Blame::BetweenCalls, None));
            }
            Kind::Call | Kind::Thread | Kind::Load => {}
        }
        if let Some(holder) = self.cause(index) {
            let for_pool = self.reserve(holder).or_else(|| self.made_for_blocks(holder));
            let (blame, cause) = for_pool.unwrap_or_else(|| (self.for_objects(holder), None));
            return (blame, cause.or(Some(holder)));
        }
        let own_code = self.own_code(index).cloned().map(Blame::Callback);
        if let Some(blame) = own_code.or_else(|| self.doubt(index)) {
            return self.reserve(index).unwrap_or((blame, None));
        }
        let is_own_handle = |other: &Group| {
            other.source == group.source
                && other.key.resource == Resource::Handle
                && other.is_growing()
        };
        let cause = self.groups.iter().position(is_own_handle);
        (self.library(index), cause.filter(|_| group.key.resource == Resource::Device))
    }

    /// For objects that pile up in the application's hands. Those that it keeps are its own fault,
    /// whichever package made them.
    fn for_objects(&self, index: usize) -> Blame {
        let (finding, objects) = (&self.findings[index], self.forgotten(index));
        let is_lost =
            finding.reachability == Some(Reachability::Lost) && finding.freed_by.is_none();
        match finding.manager().filter(|_| is_lost) {
            Some(manager) => Blame::LostByPackage(objects, manager.package),
            None => Blame::Forgotten(objects, self.other_maker(index)),
        }
    }

    /// Whether the objects that the application got from a GPU library pile up here.
    fn is_forgotten(group: &Group) -> bool {
        group.key.kind.is_gpu_library()
            && group.is_growing()
            && group.culprits().any(|site| site.record.is_applications())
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
            _ => false,
        };
        let holders = self.groups.iter().enumerate();
        holders
            .filter(|(_, holder)| {
                Self::is_forgotten(holder)
                    && holder.key.may_share_device(&group.key)
                    && explains(holder)
            })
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
