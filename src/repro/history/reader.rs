//! Follows a trace from its start, and keeps track of what is alive.

use super::arguments::{Arguments, little_endian};
use super::call::{Call, Object, ObjectId, Value};
use super::live::Live;
use super::{History, shapes::Shapes};
use crate::repro::table::{CType, Function, Habit, Majors, Name, Role, TABLE};
use gputrack_apis::{base_name, without_stream_suffix};
use gputrack_ledger::trace::Record;
use std::collections::BTreeMap;
use std::io::{self, BufRead};

#[derive(Default)]
struct Reader<'a> {
    /// The leaking function.
    api: &'a str,
    /// What that retains or releases.
    counted_noun: Option<Name>,
    /// For an object of that noun, a handleless one for each retain that is not yet undone.
    references: BTreeMap<ObjectId, Vec<ObjectId>>,
    history: History,
    live: Live,
    shapes: Shapes,
    /// For each object, its handle and how many references the program holds.
    held: Vec<(u64, u32)>,
    /// What a call with no handle to it will close.
    open: Vec<Open>,
    /// By thread, the latest ambient call that named an object which was not known yet.
    early: BTreeMap<u32, (&'static Function, Record)>,
    /// By the function that made it, the object that stands in for all the unknown ones of its kind.
    stand_ins: BTreeMap<Name, ObjectId>,
}

struct Open {
    id: ObjectId,
    closer: &'static Function,
    thread: u32,
    /// The closer's subject, where the opener has one of that name.
    subject: Option<u64>,
    /// Whether its thread's calls are part of it.
    is_scope: bool,
}

/// A line that cannot be read is one that a kill or a full disk cut short.
pub fn read(trace: impl BufRead, api: &str, majors: &Majors) -> io::Result<History> {
    let counted_noun = TABLE.function(api).and_then(Function::counted_noun);
    let mut reader = Reader { api, counted_noun, ..Reader::default() };
    let mut floats = BTreeMap::new();
    for line in trace.split(b'\n') {
        let Ok(mut record) = serde_json::from_slice::<Record>(&line?) else { continue };
        if !record.floats.is_empty() {
            floats.insert(record.thread, record.floats);
        } else if let Some(function) = TABLE.function_in(&record.symbol, majors) {
            record.floats = floats.remove(&record.thread).unwrap_or_default();
            reader.add(&Arguments { function, record: &record });
            if function.habit == Habit::Ambient {
                reader.place_early_setting(function, record);
            }
        }
    }
    Ok(reader.history)
}

fn failure(arguments: &Arguments) -> Option<i32> {
    let Arguments { function, record } = arguments;
    if function.returns.noun().is_some() {
        let status = || arguments.pointed_to(|role| matches!(role, Role::Status));
        return (record.result == 0).then(|| status().map_or(-1, |status| status as i32));
    }
    let (status, pending) = (record.result as i32, TABLE.library(function.family).pending);
    Some(status).filter(|_| !function.returns.is_void() && status != 0 && Some(status) != pending)
}

/// A function that a role names, and the type of what it leaves in its first parameter.
fn made_by(maker: Name) -> (&'static Function, CType) {
    let function = TABLE.function(maker).expect("the tables list what their roles name");
    (function, function.parameters[0].c_type.pointee())
}

fn object(id: ObjectId) -> Value {
    Value::Object { id, offset: 0 }
}

/// The position of what a closing call is about: its memory, or else its first argument.
fn subject_of(closer: &Function) -> usize {
    closer.position(|role| matches!(role, Role::Device)).unwrap_or(0)
}

impl Reader<'_> {
    fn add(&mut self, arguments: &Arguments) {
        let mut call = self.inputs(arguments);
        if call.failure.is_none() {
            if self.only_counts_references(&mut call) && !self.pair_reference(&mut call) {
                return;
            }
            self.close(&mut call, arguments);
            self.outputs(&mut call, arguments);
            if let Some(stand_in) = call.stand_in().filter(|_| base_name(&call.symbol) != self.api)
            {
                call = Call { returns: call.returns, makes: call.makes, ..stand_in };
            }
        }
        self.push(call);
    }

    /// CUDA's runtime makes the primary context current first, and only then asks for it where that
    /// can be seen. Such a call is put after the one that hands its object out.
    fn place_early_setting(&mut self, function: &'static Function, record: Record) {
        let thread = record.thread;
        let Some(call) = self.history.calls.last() else { return };
        let (is_flawed, has_made) = (call.flaw.is_some(), !call.makes.is_empty());
        if is_flawed {
            self.early.insert(thread, (function, record));
        } else if let Some((function, record)) = self.early.remove(&thread).filter(|_| has_made) {
            self.add(&Arguments { function, record: &record });
        }
    }

    fn inputs(&mut self, arguments: &Arguments) -> Call {
        let Arguments { function, record } = *arguments;
        let mut call = Call::new(function, record.thread, Vec::new());
        let stream_suffix = &record.symbol[without_stream_suffix(&record.symbol).len()..];
        if !stream_suffix.is_empty() {
            call.symbol = format!("{}{stream_suffix}", function.name).into();
        }
        for (position, parameter) in function.parameters.iter().enumerate() {
            let value = match parameter.role {
                // A token is good for one use, and may have come from another process.
                Role::From(maker) => Ok(object(self.invent(maker, record.thread))),
                Role::Or(maker) => {
                    let known = self.known(maker, arguments.word(position));
                    Ok(object(known.unwrap_or_else(|| self.stand_in(maker, record.thread))))
                }
                _ => arguments.value(position, &self.live),
            };
            let value = value.unwrap_or_else(|why| {
                let flaw = format!("the argument `{}` of {} {why}", parameter.name, function.name);
                call.flaw.get_or_insert(flaw.into());
                Value::Null
            });
            value.add_inputs(&mut call.uses);
            call.values.push(value);
        }
        let History { calls, objects, .. } = &self.history;
        let inherited = call.uses.iter().find_map(|&id| calls[objects[id].maker].flaw.clone());
        call.flaw = call.flaw.take().or(inherited);
        call.failure = failure(arguments);
        call
    }

    /// The object with this handle, if it is of the kind that `maker` makes and can be made again.
    fn known(&self, maker: Name, handle: u64) -> Option<ObjectId> {
        let History { calls, objects, .. } = &self.history;
        let id = self.live.id(made_by(maker).1.noun()?, handle)?;
        calls[objects[id].maker].flaw.is_none().then_some(id)
    }

    fn stand_in(&mut self, maker: Name, thread: u32) -> ObjectId {
        let id = self.stand_ins.get(maker).copied().unwrap_or_else(|| self.invent(maker, thread));
        *self.stand_ins.entry(maker).or_insert(id)
    }

    /// Adds a call that the program did not make, and returns what that makes.
    fn invent(&mut self, maker: Name, thread: u32) -> ObjectId {
        let (function, c_type) = made_by(maker);
        let inputs = function.parameters[1..].iter().map(|parameter| match parameter.role {
            Role::Or(maker) => object(self.stand_in(maker, thread)),
            Role::Fixed(text) => Value::Fixed(text),
            _ => Value::Output,
        });
        let mut call = Call::new(function, thread, inputs.collect());
        call.values.iter().for_each(|value| value.add_inputs(&mut call.uses));
        let id = self.make(&mut call, Some(c_type), function.releasers.first().copied());
        call.values.insert(0, Value::New(vec![id]));
        self.push(call);
        id
    }

    fn only_counts_references(&mut self, call: &mut Call) -> bool {
        if let Some(retained) = call.value_as(|role| matches!(role, Role::Retains)) {
            if let Value::Object { id, .. } = *retained {
                self.held[id].1 += 1;
            }
            return true;
        }
        let Some(&(Value::Object { id, .. } | Value::Address(id))) =
            call.value_as(|role| matches!(role, Role::Ends))
        else {
            return false;
        };
        let references = &mut self.held[id].1;
        *references = references.saturating_sub(1);
        let is_last = *references == 0 && self.history.objects[id].releaser.is_some();
        call.ends = is_last.then_some(id);
        !is_last
    }

    /// Makes a retain and the release that undoes it a pair, if they are of the kind that leaks.
    fn pair_reference(&mut self, call: &mut Call) -> bool {
        let counted = call.value_as(|role| matches!(role, Role::Retains | Role::Ends));
        let Some(&Value::Object { id, .. }) = counted else { return false };
        if call.function.counted_noun() != self.counted_noun {
            return false;
        }
        if call.value_as(|role| matches!(role, Role::Retains)).is_some() {
            let reference = self.make(call, None, None);
            self.references.entry(id).or_default().push(reference);
            return true;
        }
        call.ends = self.references.get_mut(&id).and_then(Vec::pop);
        call.uses.extend(call.ends);
        call.ends.is_some()
    }

    fn close(&mut self, call: &mut Call, arguments: &Arguments) {
        if call.function.habit == Habit::Closes {
            let fits = |open: &Open| {
                open.closer.name == call.function.name
                    && open
                        .subject
                        .is_none_or(|subject| subject == arguments.word(subject_of(call.function)))
            };
            let on_thread =
                self.open.iter().rposition(|open| fits(open) && open.thread == call.thread);
            match on_thread.or_else(|| self.open.iter().rposition(fits)) {
                Some(at) => call.ends = Some(self.open.remove(at).id),
                None => {
                    call.flaw = Some(format!("{} ends nothing that was seen", call.symbol).into())
                }
            }
            call.uses.extend(call.ends);
        }
        let scope = self.open.iter().rfind(|open| open.is_scope && open.thread == call.thread);
        call.within = scope.map(|open| open.id);
    }

    fn outputs(&mut self, call: &mut Call, arguments: &Arguments) {
        let function = call.function;
        if function.returns.noun().is_some() {
            let (releaser, handle) = (function.releasers.first().copied(), arguments.record.result);
            call.returns = Some(self.hand_out(call, arguments, function.returns, releaser, handle));
        }
        let found = arguments.pointed_to(|role| matches!(role, Role::Found)).unwrap_or(u64::MAX);
        for (position, parameter) in function.parameters.iter().enumerate() {
            let c_type = match parameter.role {
                Role::Out { .. } => parameter.c_type.pointee(),
                Role::Answer { question, asked, element, .. }
                    if arguments.word(question) == asked as u64 =>
                {
                    CType { is_const: false, base: element, stars: 0 }
                }
                _ => continue,
            };
            let Some(bytes) = arguments.memory(position) else { continue };
            let handles = bytes.chunks_exact(c_type.size()).map(little_endian).take(found as usize);
            let releaser = function.releasers.last().copied();
            let ids =
                handles.map(|handle| self.hand_out(call, arguments, c_type, releaser, handle));
            let ids = Vec::from_iter(ids);
            call.values[position] = if ids.is_empty() { Value::Output } else { Value::New(ids) };
        }
        self.begin(call, arguments);
    }

    fn begin(&mut self, call: &mut Call, arguments: &Arguments) {
        let function = call.function;
        let releaser = function.releasers.first().and_then(|name| TABLE.function(name));
        let Some(closer) = releaser.filter(|releaser| releaser.habit == Habit::Closes) else {
            return;
        };
        let objects = &self.history.objects;
        let id = call.makes.iter().copied().find(|&id| objects[id].releaser == Some(closer.name));
        let id = id.unwrap_or_else(|| self.make(call, None, Some(closer.name)));
        let first = closer.parameters.get(subject_of(closer));
        let namesake =
            first.and_then(|first| function.parameters.iter().position(|p| p.name == first.name));
        self.open.push(Open {
            id,
            closer,
            thread: call.thread,
            subject: namesake.map(|position| arguments.word(position)),
            is_scope: function.habit == Habit::None
                && first.is_none_or(|first| first.c_type.noun() == Some("stream")),
        });
    }

    fn hand_out(
        &mut self,
        call: &mut Call,
        arguments: &Arguments,
        c_type: CType,
        releaser: Option<Name>,
        handle: u64,
    ) -> ObjectId {
        let id = self.make(call, Some(c_type), releaser);
        let noun = self.history.objects[id].noun;
        // Asking again for a device or the primary context gives the one that is known already.
        let is_shared = releaser
            .and_then(|name| TABLE.function(name))
            .is_none_or(|releaser| releaser.habit == Habit::Closes);
        let is_known = self.live.id(noun, handle).is_some_and(|known| {
            let maker = self.history.calls.get(self.history.objects[known].maker);
            // A query only finds what another call has made.
            let was_only_found =
                self.history.objects[known].releaser.is_none() && releaser.is_some();
            let is_alive = |&parent: &ObjectId| self.history.objects[parent].ended_by.is_none();
            !was_only_found && maker.is_none_or(|maker| maker.uses.iter().all(is_alive))
        });
        if !(is_shared && is_known) && (handle != 0 || c_type.base.underlying.is_some()) {
            let size =
                call.function.parameters.iter().position(|parameter| parameter.name == "size");
            self.live.add(noun, handle, id, size.map_or(0, |size| arguments.word(size)));
        }
        self.held[id].0 = handle;
        id
    }

    fn make(&mut self, call: &mut Call, c_type: Option<CType>, releaser: Option<Name>) -> ObjectId {
        let id = self.history.objects.len();
        self.history.objects.push(Object {
            noun: c_type.and_then(CType::noun).unwrap_or_default(),
            c_type,
            maker: self.history.calls.len(),
            releaser,
            users: Vec::new(),
            changes: Vec::new(),
            ended_by: None,
        });
        self.held.push((0, 1));
        call.makes.push(id);
        id
    }

    fn push(&mut self, mut call: Call) {
        let History { calls, objects, ambient } = &mut self.history;
        if call.is_ambient() && call.flaw.is_none() && call.failure.is_none() {
            ambient.entry((call.function.name, call.thread)).or_default().push(calls.len());
        }
        call.shape = self.shapes.add(&call);
        for &id in call.uses.iter().chain(&call.within) {
            objects[id].users.push(calls.len());
        }
        if let Some(id) = call.changes().filter(|_| call.flaw.is_none()) {
            objects[id].changes.push(calls.len());
        }
        if let Some(id) = call.ends {
            objects[id].ended_by = Some(calls.len());
            self.live.remove(objects[id].noun, self.held[id].0, id);
        }
        calls.push(call);
    }
}

#[cfg(test)]
mod tests {
    /// The calls of CUDA 13.0's static runtime, in their order.
    #[test]
    fn a_context_that_is_made_current_before_it_is_retained_is_set_after_that() {
        let trace = r#"{"f":"cuCtxSetCurrent","t":1,"a":[1048576],"r":0,"m":[]}
            {"f":"cuCtxGetCurrent","t":1,"a":[8],"r":0,"m":[[0,[0,0,16,0,0,0,0,0]]]}
            {"f":"cuDevicePrimaryCtxRetain","t":1,"a":[8,0],"r":0,"m":[[0,[0,0,16,0,0,0,0,0]]]}"#;
        let history = super::read(trace.as_bytes(), "cuMemAlloc", &Default::default()).unwrap();
        let setting = &history.calls[history.ambient[&("cuCtxSetCurrent", 1)][0]];
        let maker = &history.calls[history.objects[setting.uses[0]].maker];
        assert_eq!(maker.function.name, "cuDevicePrimaryCtxRetain");
    }
}
