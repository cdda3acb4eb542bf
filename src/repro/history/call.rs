//! One recorded call, and one thing that a call made.

use crate::repro::table::{CType, Function, Habit, Name, Role};
use std::borrow::Cow;
use std::rc::Rc;

/// Places in a history's lists. A later call has a greater one.
pub type CallId = usize;
pub type ObjectId = usize;

#[derive(Clone)]
pub struct Call {
    pub function: &'static Function,
    /// The function's name, with the mark of a per-thread default stream if it was called so.
    pub symbol: Cow<'static, str>,
    pub thread: u32,
    /// One for each parameter.
    pub values: Vec<Value>,
    /// The status, if it failed.
    pub failure: Option<i32>,
    pub returns: Option<ObjectId>,
    pub makes: Vec<ObjectId>,
    /// What it cannot do without.
    pub uses: Vec<ObjectId>,
    pub ends: Option<ObjectId>,
    /// The group or capture that was open on its thread.
    pub within: Option<ObjectId>,
    /// Why it cannot be made again.
    pub flaw: Option<Rc<str>>,
    /// Equal for calls with the same arguments, on objects that were made and changed alike.
    pub shape: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Number(i64),
    Null,
    /// C that takes the place of what was passed.
    Fixed(Name),
    Status,
    /// Room for a result that nothing reads.
    Output,
    Object {
        id: ObjectId,
        offset: u64,
    },
    /// The address of the variable that holds an object.
    Address(ObjectId),
    New(Vec<ObjectId>),
    /// Events or nodes to wait for, which can be done without.
    After(Vec<ObjectId>),
    Array(Vec<Value>),
    Struct(Vec<Value>),
    Properties(Vec<Value>),
    /// Bulk data, of this size if that is known.
    Zeros(Option<u64>),
    /// A kernel's argument.
    Bytes(Vec<u8>),
    Text(Vec<u8>),
}

pub struct Object {
    pub noun: Name,
    /// None for what has no handle, such as a group.
    pub c_type: Option<CType>,
    pub maker: CallId,
    /// None for what is only borrowed, such as a platform.
    pub releaser: Option<Name>,
    pub users: Vec<CallId>,
    pub changes: Vec<CallId>,
    pub ended_by: Option<CallId>,
}

impl Call {
    pub fn new(function: &'static Function, thread: u32, values: Vec<Value>) -> Self {
        Self {
            function,
            symbol: function.name.into(),
            thread,
            values,
            failure: None,
            returns: None,
            makes: Vec::new(),
            uses: Vec::new(),
            ends: None,
            within: None,
            flaw: None,
            shape: 0,
        }
    }

    pub fn value_as(&self, wanted: fn(&Role) -> bool) -> Option<&Value> {
        self.function.position(wanted).map(|position| &self.values[position])
    }

    pub fn changes(&self) -> Option<ObjectId> {
        match self.value_as(|role| matches!(role, Role::Changes))? {
            Value::Object { id, .. } => Some(*id),
            _ => None,
        }
    }

    /// A change undoes an earlier one of the same kind: the same function, on the same part.
    pub fn kind_of_change(&self) -> (Name, u64) {
        let slot = self.value_as(|role| matches!(role, Role::Slot));
        match slot.or(self.value_as(|role| matches!(role, Role::Changes))) {
            Some(Value::Number(slot)) => (self.function.name, *slot as u64),
            Some(Value::Object { offset, .. }) => (self.function.name, *offset),
            _ => (self.function.name, 0),
        }
    }

    pub fn is_ambient(&self) -> bool {
        matches!(self.function.habit, Habit::Ambient | Habit::Starts) && self.ends.is_none()
    }
}

impl Value {
    pub fn add_inputs(&self, inputs: &mut Vec<ObjectId>) {
        match self {
            Self::Object { id, .. } | Self::Address(id) => inputs.push(*id),
            Self::Array(parts) | Self::Struct(parts) | Self::Properties(parts) => {
                parts.iter().for_each(|part| part.add_inputs(inputs));
            }
            _ => {}
        }
    }
}
