//! The findings in JSON, where those of the heap between calls have a list of their own.

use super::{Finding, FindingKey, Kind, Resource};
use gputrack_apis::pools::KnownPool;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value, json};

#[derive(Serialize, Deserialize)]
struct Lists<F, O> {
    findings: Vec<F>,
    #[serde(default = "Vec::new")]
    outside: Vec<O>,
}

#[derive(Serialize)]
struct Outside<'a> {
    #[serde(flatten)]
    finding: &'a Finding,
    bytes: u64,
    estimated: bool,
}

pub fn serialize<S: Serializer>(all: &[Finding], serializer: S) -> Result<S::Ok, S::Error> {
    let (heap, findings): (Vec<_>, Vec<_>) = all.iter().partition(|it| it.key.kind == Kind::Heap);
    let outside = heap.into_iter().map(|finding| Outside {
        finding,
        bytes: finding.total(),
        estimated: finding.key.is_estimated(),
    });
    Lists { findings, outside: outside.collect() }.serialize(serializer)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Finding>, D::Error> {
    let Lists { mut findings, outside } = Lists::<Finding, _>::deserialize(deserializer)?;
    for entry in outside {
        findings.push(heap_finding(entry).map_err(D::Error::custom)?);
    }
    let keys = findings.iter_mut().flat_map(|it| it.caused_by.iter_mut().chain([&mut it.key]));
    for key in keys.filter(|key| KnownPool::with_blocks(&key.library).is_some()) {
        key.kind = Kind::Pool;
    }
    Ok(findings)
}

/// An entry need not have all of a finding's fields.
fn heap_finding(mut entry: Map<String, Value>) -> serde_json::Result<Finding> {
    let total_bytes = entry.get("bytes").and_then(Value::as_u64).unwrap_or(0);
    let blank =
        Finding { key: FindingKey::heap(Resource::Host), total_bytes, ..Finding::default() };
    let mut fields: Map<String, Value> = serde_json::from_value(json!(blank))?;
    fields.append(&mut entry);
    let finding: Finding = serde_json::from_value(fields.into())?;
    let FindingKey { resource, in_workers, .. } = finding.key;
    Ok(Finding { key: FindingKey { in_workers, ..FindingKey::heap(resource) }, ..finding })
}
