//! Names the objects of a plan.

use crate::repro::history::{CallId, History, ObjectId, Value};
use crate::repro::plan::Plan;
use crate::repro::table::{CType, Role};
use std::collections::{BTreeMap, BTreeSet};

/// One variable: an object, or the array that a call fills.
pub struct Variable {
    pub name: String,
    pub c_type: CType,
    pub objects: Vec<ObjectId>,
    pub maker: CallId,
}

pub struct Variables {
    pub all: Vec<Variable>,
    by_object: BTreeMap<ObjectId, usize>,
}

impl Variables {
    pub fn of(history: &History, plan: &Plan) -> Self {
        let calls = || plan.calls().map(|call| &history.calls[call]);
        let mut used = BTreeSet::<ObjectId>::new();
        for call in calls() {
            let waited = call.values.iter().filter_map(|value| match value {
                Value::After(ids) => Some(ids),
                _ => None,
            });
            used.extend(
                call.uses.iter().filter(|&&id| call.ends != Some(id)).chain(waited.flatten()),
            );
        }
        let mut groups = Vec::new();
        for call in calls() {
            groups.extend(call.returns.map(|id| vec![id]));
            for (parameter, value) in call.function.parameters.iter().zip(&call.values) {
                let Value::New(ids) = value else { continue };
                let last_used = ids.iter().rposition(|id| used.contains(id));
                match (parameter.role, last_used) {
                    (Role::Out { is_optional: true, .. }, None) if plan.skips_events => {}
                    // Of a list of devices, those after the last one used are not asked for.
                    (Role::Out { .. }, _) if history.objects[ids[0]].releaser.is_none() => {
                        groups.push(ids[..=last_used.unwrap_or(0)].to_vec());
                    }
                    _ => groups.push(ids.clone()),
                }
            }
        }
        Self::name(history, groups)
    }

    fn name(history: &History, groups: Vec<Vec<ObjectId>>) -> Self {
        let (mut all, mut by_object, mut counts) = (Vec::new(), BTreeMap::new(), BTreeMap::new());
        for objects in groups {
            let first = &history.objects[objects[0]];
            let Some(c_type) = first.c_type else { continue };
            let noun = format!("{}{}", first.noun, if objects.len() > 1 { "s" } else { "" });
            let count = counts.entry(noun.clone()).and_modify(|count| *count += 1).or_insert(1);
            let name = if *count == 1 { noun } else { format!("{noun}{count}") };
            by_object.extend(objects.iter().map(|&id| (id, all.len())));
            all.push(Variable { name, c_type, objects, maker: first.maker });
        }
        Self { all, by_object }
    }

    pub fn holding(&self, id: ObjectId) -> Option<&Variable> {
        self.by_object.get(&id).map(|&at| &self.all[at])
    }

    /// `queue`, or `devices[1]`.
    pub fn expression(&self, id: ObjectId) -> Option<String> {
        let Variable { name, objects, .. } = self.holding(id)?;
        let index = objects.iter().position(|&held| held == id)?;
        Some(if objects.len() > 1 { format!("{name}[{index}]") } else { name.clone() })
    }
}

impl Variable {
    pub fn declaration(&self) -> String {
        match self.objects.len() {
            1 => self.c_type.declare(&self.name),
            length => self.c_type.declare(&format!("{}[{length}]", self.name)),
        }
    }
}
