//! The figures that say why the application, or a library, is blamed.

use super::case::Case;
use crate::analysis::groups::{Group, pins};
use crate::analysis::site_verdict::SiteVerdict;
use crate::model::callers::caller;
use crate::model::names::library_name;
use crate::model::{Blame, Forgotten, Released, Resource};
use gputrack_ledger::Address;
use std::collections::BTreeSet;

impl Case<'_> {
    pub fn forgotten(&self, index: usize) -> Forgotten {
        let (group, finding) = (&self.groups[index], &self.findings[index]);
        let sites = || group.culprits().filter(|site| site.record.is_applications());
        // The sentence names a place, which may have several callers.
        let mut places: BTreeSet<_> = sites().map(SiteVerdict::place).collect();
        let place = sites().next().map(SiteVerdict::place).filter(|place| places.remove(place));
        let sum = |of: fn(&SiteVerdict) -> u64| {
            sites().filter(|site| Some(site.place()) == place).map(of).fold(0, u64::saturating_add)
        };
        let (made, open) =
            (sum(|site| site.record.counters.born), sum(|site| site.record.counters.blocks.into()));
        let held = sum(|site| match site.growth() {
            Some(it) if it.per_call > 0.0 => {
                (it.total as f64 * it.blocks_per_call / it.per_call).round() as u64
            }
            _ => 0,
        });
        Forgotten {
            key: group.key.clone(),
            caller: self.own_code(index).or_else(|| caller(finding.stacks.first()?)).cloned(),
            made,
            released: made.saturating_sub(open),
            held,
            freed_by: finding.freed_by.clone(),
            other_sites: places.len(),
        }
    }

    pub fn library(&self, index: usize) -> Blame {
        let group = &self.groups[index];
        let api_module =
            self.facts.sources[group.source].module.and_then(|module| self.facts.files.get(module));
        let holder = self.allocating_frame(index).and_then(|frame| frame.module.as_deref());
        let holder = holder.or(api_module.map(|file| &*file.path));
        let holder = library_name(holder.unwrap_or(&group.key.library));
        let own = self.groups.iter().filter(|other| {
            other.key.resource == Resource::Handle
                && other.total.is_applications()
                && other.key.library == group.key.library
                && pins(&other.key, &group.key)
        });
        // A few that stay open for the whole run are no cycle to speak of.
        let counted = own.map(|other| (other, self.handed_out(other)));
        let cycled = counted
            .filter(|&(other, born)| born > 1 && other.total.counters.level < born.div_ceil(2));
        let released = cycled.max_by_key(|&(_, made)| made).map(|(other, made)| Released {
            key: other.key.clone(),
            made,
            open: other.total.counters.level,
        });
        let left = group.total.counters.peak.max(group.total.counters.level);
        Blame::Library { holder: holder.to_owned(), left, released }
    }

    /// How many objects the application got from an API. A runtime's object is reported by its
    /// nested call to the driver too, so those count only where the API itself reports none.
    fn handed_out(&self, group: &Group) -> u64 {
        let born = |is_nested: bool| {
            let sites = (0..).zip(self.facts.ledger.sites.iter()).filter(|(id, site)| {
                site.total == group.total.total
                    && site.total.0 != *id
                    && site.is_applications()
                    && (site.frames[0] != Address::NONE) == is_nested
            });
            sites.fold(0, |sum, (_, site)| site.counters.born.saturating_add(sum))
        };
        Some(born(false)).filter(|&direct| direct > 0).unwrap_or_else(|| born(true))
    }
}
