//! One recorded call, and one thing that a call made.

use crate::repro::table::{CType, Function, Habit, Name, Role, TABLE};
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
    /// Why the call that it stands in for could not be.
    pub stands_in: Option<Rc<str>>,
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
    /// A kernel's argument, or an attribute's value.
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
            stands_in: None,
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

    /// The events or nodes that it comes after.
    pub fn awaited(&self) -> &[ObjectId] {
        match self.value_as(|role| matches!(role, Role::After(_))) {
            Some(Value::After(ids)) => ids,
            _ => &[],
        }
    }

    /// Whether it returns only when the device has done earlier work.
    pub fn waits(&self) -> bool {
        let mut arguments = self.function.parameters.iter().zip(&self.values);
        self.function.habit == Habit::Waits
            || arguments
                .any(|(known, value)| known.name == "blocking" && *value != Value::Number(0))
    }

    /// The call that makes from source what this one makes from compiled code, with an empty text.
    pub fn stand_in(&self) -> Option<Self> {
        let position = self.function.position(|role| matches!(role, Role::Code(_)))?;
        let Role::Code(name) = self.function.parameters[position].role else { return None };
        let function = TABLE.function(name)?;
        let values = function.parameters.iter().map(|parameter| match parameter.role {
            Role::Source { .. } => Value::Text(Vec::new()),
            Role::Fixed(text) => Value::Fixed(text),
            _ => self.namesake(parameter.name).cloned().unwrap_or(Value::Number(1)),
        });
        let mut call = Self::new(function, self.thread, values.collect());
        call.values.iter().for_each(|value| value.add_inputs(&mut call.uses));
        Some(Self { stands_in: self.flaw.clone(), ..call })
    }

    pub fn namesake(&self, name: Name) -> Option<&Value> {
        Some(&self.values[self.function.parameters.iter().position(|known| known.name == name)?])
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
