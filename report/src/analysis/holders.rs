//! Adds up what the latest searches found to hold some sites' blocks.

use super::facts::Facts;
use super::filling;
use super::groups::Group;
use super::site_verdict::SiteVerdict;
use crate::judge::Growth;
use crate::judge::thresholds::MARGIN;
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
        let records = |site: &SiteVerdict| {
            let began = site.growth().map_or(Tick(0), |growth| growth.first_birth);
            let all = self.since(site.id, began);
            site.growth().map_or_else(|| all.to_vec(), |growth| of_growth(all, growth))
        };
        sum(facts, &group.key, group.suspects().flat_map(records))
    }

    /// What a search from `since` on found for one site.
    pub fn of_site(&self, facts: &Facts, key: &FindingKey, id: SiteId, since: Tick) -> Vec<Holder> {
        sum(facts, key, self.since(id, since).iter().copied())
    }

    fn since(&self, site: SiteId, since: Tick) -> &[Record] {
        self.0.get(&site).filter(|records| records[0].tick >= since).map_or(&[], Vec::as_slice)
    }

    pub fn at_attach(&self, facts: &Facts) -> Vec<HeldArrays> {
        let mut all = BTreeMap::<SiteId, HeldArrays>::new();
        for record in facts.ledger.holders.iter().filter(|it| it.array.len > 0) {
            let arrays = all.entry(record.site).or_insert_with(|| HeldArrays {
                api: facts.ledger.text(record.array),
                device: (record.device as u32).checked_sub(1),
                holders: self.of_site(
                    facts,
                    &FindingKey::heap(Resource::Host),
                    record.site,
                    Tick(0),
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
}

/// A site has other blocks than those that pile up: the latest, in the loop's variables, and a
/// library's workspaces, which no Python object holds.
fn of_growth(all: &[Record], growth: &Growth) -> Vec<Record> {
    let has_many = !growth.is_table() && all.iter().any(|record| record.count > 1);
    let largest = MARGIN * growth.per_call / growth.blocks_per_call;
    let weighed = |record: &Record| match record.path.len {
        0 => Record { size: record.size.min((largest * record.count as f64) as u64), ..*record },
        _ => *record,
    };
    all.iter().filter(|record| record.count > 1 || !has_many).map(weighed).collect()
}

/// PyTorch keeps a module's parts in dictionaries, which its user knows as attributes.
fn as_written(path: &str) -> String {
    ["._modules['", "._parameters['", "._buffers['"].iter().fold(path.to_owned(), |path, inner| {
        let mut parts = path.split(inner);
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |path, part| match part.split_once("']") {
            Some((index, rest)) if index.parse::<u32>().is_ok() => format!("{path}[{index}]{rest}"),
            Some((name, rest)) => format!("{path}.{name}{rest}"),
            None => format!("{path}{inner}{part}"),
        })
    })
}

/// Largest first.
fn sum(facts: &Facts, key: &FindingKey, records: impl Iterator<Item = Record>) -> Vec<Holder> {
    let text = |text| facts.ledger.optional_text(text);
    let mut paths = BTreeMap::<_, Record>::new();
    for record in records {
        let path = (text(record.path), text(record.function), record.hold, record.global.offset());
        let sum = paths.entry(path).or_insert(Record { size: 0, count: 0, ..record });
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
            path: global.unwrap_or_else(|| as_written(&facts.ledger.text(sum.path))),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_modules_parts_are_its_attributes() {
        let path = "self._modules['layers']._modules['2']._buffers['seen'][*]._modules[...]";
        assert_eq!(as_written(path), "self.layers[2].seen[*]._modules[...]");
    }

    #[test]
    fn workspaces_and_the_latest_block_are_not_what_piles_up() {
        let record = |named: bool, count, size| {
            let mut record = Record { count, size, ..bytemuck::Zeroable::zeroed() };
            record.path.len = named.into();
            record
        };
        let growth = Growth { per_call: 1.0, blocks_per_call: 1.0, ..Growth::default() };
        let all = [record(false, 12, 384), record(true, 256, 256), record(true, 1, 2)];
        assert!(of_growth(&all, &growth).iter().map(|it| it.size).eq([24, 256]));
    }
}
