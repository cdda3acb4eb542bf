//! Adds up what the latest searches found to hold some sites' blocks.

use super::facts::Facts;
use super::filling;
use super::groups::Group;
use super::site_verdict::SiteVerdict;
use crate::model::names::file_name;
use crate::model::{FindingKey, HeldArrays, Holder, Resource};
use crate::symbols::{self, Module};
use gputrack_ledger::{HOLDS, SiteId, Tick};
use std::collections::BTreeMap;

const HOLDERS_PER_FINDING: usize = 8;

type Record = gputrack_ledger::Holder;

/// Each site's records from its latest search.
pub struct Holders(BTreeMap<SiteId, Vec<Record>>);

impl Holders {
    pub fn read(facts: &Facts) -> Self {
        let mut latest = BTreeMap::<SiteId, Vec<Record>>::new();
        for record in facts.ledger.holders.iter() {
            let records = latest.entry(record.site).or_default();
            records.retain(|earlier| earlier.search == record.search);
            records.extend((records.len() < HOLDERS_PER_FINDING).then_some(record));
        }
        Self(latest)
    }

    pub fn of_group(&self, facts: &Facts, group: &Group) -> Vec<Holder> {
        let began = |site: &SiteVerdict| site.growth().map_or(Tick(0), |growth| growth.first_birth);
        self.of(facts, &group.key, group.suspects().map(|site| (site.id, began(site))))
    }

    pub fn at_attach(&self, facts: &Facts) -> Vec<HeldArrays> {
        let mut all = BTreeMap::<SiteId, HeldArrays>::new();
        for record in facts.ledger.holders.iter().filter(|it| it.array.len > 0) {
            let arrays = all.entry(record.site).or_insert_with(|| HeldArrays {
                api: facts.ledger.text(record.array),
                device: (record.device as u32).checked_sub(1),
                holders: self.of(
                    facts,
                    &FindingKey::heap(Resource::Host),
                    [(record.site, Tick(0))].into_iter(),
                ),
                ..HeldArrays::default()
            });
            arrays.bytes = arrays.bytes.saturating_add(record.size);
            arrays.count = arrays.count.saturating_add(record.count);
        }
        let mut all = Vec::from_iter(all.into_values());
        all.sort_by_key(|arrays| std::cmp::Reverse(arrays.bytes));
        all
    }

    /// Largest first. Each site comes with when it began to grow, since an earlier search tells nothing.
    pub fn of(
        &self,
        facts: &Facts,
        key: &FindingKey,
        sites: impl Iterator<Item = (SiteId, Tick)>,
    ) -> Vec<Holder> {
        let text = |text| facts.ledger.optional_text(text);
        let mut paths = BTreeMap::<_, Record>::new();
        let records = |(site, began)| self.0.get(&site).filter(|records| records[0].tick >= began);
        for record in sites.filter_map(records).flatten() {
            let path =
                (text(record.path), text(record.function), record.hold, record.global.offset());
            let sum = paths.entry(path).or_insert(Record { size: 0, count: 0, ..*record });
            sum.size = sum.size.saturating_add(record.size);
            sum.count = sum.count.saturating_add(record.count);
            sum.length = sum.length.max(record.length);
        }
        let mut sums = Vec::from_iter(paths.into_values());
        sums.sort_by_key(|sum| std::cmp::Reverse(sum.size));
        let holder = |sum: &Record| {
            let place = text(sum.file).zip(text(sum.name));
            let line = place.and_then(|(file, name)| filling::line(file.as_ref(), sum.line, &name));
            let file = sum.global.module().and_then(|module| facts.files.get(module));
            let module =
                file.map(|file| Module { path: &file.path, build_id: file.build_id.as_deref() });
            let global = module.and_then(|module| symbols::variable(module, sum.global.offset()));
            Holder {
                path: global.unwrap_or_else(|| facts.ledger.text(sum.path)),
                module: module.map(|module| file_name(module.path).to_owned()),
                function: text(sum.function),
                kind: HOLDS.get(sum.hold as usize).copied().unwrap_or_default(),
                bytes: if key.resource.is_bytes() { sum.size } else { 0 },
                count: sum.count,
                container: text(sum.container),
                length: Some(sum.length).filter(|&length| length > 0),
                dtype: text(sum.dtype),
                shape: text(sum.shape).and_then(|shape| serde_json::from_str(&shape).ok()),
                file: line.and(text(sum.file)),
                line,
            }
        };
        sums.iter().take(HOLDERS_PER_FINDING).map(holder).collect()
    }
}
