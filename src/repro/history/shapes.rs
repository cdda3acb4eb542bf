//! Tells calls that do the same thing from those that don't, whatever their handles' values.

use super::call::{Call, ObjectId, Value};
use crate::repro::table::Name;
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

/// For each object, the shape of the call that made it and of its latest change of each kind.
#[derive(Default)]
pub struct Shapes(Vec<(u64, BTreeMap<(Name, u64), u64>)>);

impl Shapes {
    /// The call's shape. Calls must come in order.
    pub fn add(&mut self, call: &Call) -> u64 {
        let changed = call.changes();
        let mut hasher = DefaultHasher::new();
        (call.function.name, call.failure).hash(&mut hasher);
        call.values.iter().for_each(|value| self.hash(value, changed, &mut hasher));
        if let Some(id) = changed {
            // A change is noted without the earlier ones, or no state would ever recur.
            self.0[id].1.insert(call.kind_of_change(), hasher.finish());
            self.0[id].1.hash(&mut hasher);
        }
        let shape = hasher.finish();
        self.0.extend(call.makes.iter().map(|_| (shape, BTreeMap::new())));
        shape
    }

    fn hash(&self, value: &Value, changed: Option<ObjectId>, hasher: &mut DefaultHasher) {
        match value {
            Value::Object { id, .. } if changed == Some(*id) => self.0[*id].0.hash(hasher),
            Value::Object { id, .. } | Value::Address(id) => self.0[*id].hash(hasher),
            Value::New(ids) | Value::After(ids) => ids.len().hash(hasher),
            Value::Array(parts) | Value::Struct(parts) | Value::Properties(parts) => {
                parts.iter().for_each(|part| self.hash(part, changed, hasher));
            }
            plain => plain.hash(hasher),
        }
    }
}
