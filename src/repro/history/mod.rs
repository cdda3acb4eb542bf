//! A trace, with its handles and addresses turned into objects: which call made each, and which
//! calls used, changed and released it.

mod arguments;
mod call;
mod live;
mod reader;
mod shapes;

pub use call::{Call, CallId, Object, ObjectId, Value};
pub use reader::read;

use super::table::{Name, Role, TABLE};
use std::collections::BTreeMap;

/// How many of an object's first and latest changes are looked at.
const CHANGES_SEARCHED: usize = 256;

#[derive(Default)]
pub struct History {
    /// In order, without retains and the releases that only undo them.
    pub calls: Vec<Call>,
    pub objects: Vec<Object>,
    /// The calls that set something for later ones, by function and thread.
    pub ambient: BTreeMap<(Name, u32), Vec<CallId>>,
}

impl History {
    /// The calls that gave an object the state it had at `moment`: the latest of each kind.
    pub fn changes_before(&self, object: ObjectId, moment: CallId) -> Vec<CallId> {
        let changes = &self.objects[object].changes;
        let earlier = &changes[..changes.partition_point(|&change| change < moment)];
        let latest = &earlier[earlier.len().saturating_sub(CHANGES_SEARCHED)..];
        let searched = earlier.iter().take(CHANGES_SEARCHED).chain(latest);
        let by_kind = searched.map(|&change| (self.calls[change].kind_of_change(), change));
        BTreeMap::from_iter(by_kind).into_values().collect()
    }

    /// A call that releases an object. Its other arguments are those of the same name in the call
    /// that made the object.
    pub fn release_of(&self, id: ObjectId) -> Option<Call> {
        let object = &self.objects[id];
        let (function, maker) = (TABLE.function(object.releaser?)?, &self.calls[object.maker]);
        let values = function.parameters.iter().map(|parameter| {
            let namesake = maker.function.parameters.iter().position(|p| p.name == parameter.name);
            match (parameter.role, namesake) {
                (Role::Ends, _) if parameter.c_type.noun().is_none() => Value::Address(id),
                (Role::Ends, _) => Value::Object { id, offset: 0 },
                (Role::Fixed(text), _) => Value::Fixed(text),
                (Role::After(_), _) => Value::After(Vec::new()),
                (Role::Out { is_optional: true, .. }, _) => Value::Null,
                (Role::Out { .. }, _) => Value::Output,
                (_, Some(position)) => maker.values[position].clone(),
                (_, None) => Value::Number(0),
            }
        });
        Some(Call { ends: Some(id), ..Call::new(function, maker.thread, values.collect()) })
    }
}
