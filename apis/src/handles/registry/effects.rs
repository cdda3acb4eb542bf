//! What each operation does to the registry, once its call is known to have worked.

use super::Registry;
use crate::handles::objects::key::{Hidden, Key};
use crate::handles::objects::parent::ParentId;
use crate::handles::rule::arguments::{arg, arg32, holder};
use crate::handles::rule::place;
use crate::handles::rule::{Also, Create, Export, Form, Op, Place, Rule};
use crate::handles::state::captures::{Capture, stream_key};
use crate::handles::state::contexts::ThreadScope;
use crate::handles::state::graphs::MemoryNodes;
use crate::handles::{Actor, Call, Recorder};

impl<A: Copy> Registry<A> {
    /// After a call that worked, and for which `before` began nothing.
    #[inline]
    pub(super) fn apply(
        &mut self,
        op: &Op,
        call: &impl Call,
        result: u64,
        scope: &mut ThreadScope,
        recorder: &mut impl Recorder<Allocation = A>,
    ) {
        let stream = |position, scope: &ThreadScope| stream_key(arg(call, position), scope);
        match *op {
            Op::Create(ref create) => self.create(create, call, result, scope, recorder),
            Op::Retain(kind, place) => {
                if let Some(value) = place.read(kind.form, call, result)
                    && let Some(entry) = self.entries.get_mut(Key::new(kind, value, call))
                {
                    entry.retain(call.actor());
                }
            }
            Op::ReleaseArray(kind, array, length) => {
                for value in place::array(kind.form, call, array, arg32(call, length)) {
                    let key = Key::in_group(kind, value, call, scope.share_group);
                    self.entries.remove(key, recorder);
                }
            }
            Op::Empty(kind, position) => {
                if let Some(parent) = self.parent_id(kind, arg(call, position), call) {
                    self.empty(parent, Key::new(kind, arg(call, position), call), recorder);
                }
            }
            Op::ReleaseAll(kind) => {
                self.entries.remove_all_in(Key::new(kind, 0, call).namespace, recorder);
            }
            Op::Export(export) => _ = hand_out(export, call, result, recorder),
            Op::Graph(kinds, op) => {
                self.graphs.apply(kinds, op, call, &mut self.entries, recorder);
            }
            Op::BeginCapture { platform, to_graph } => {
                self.name_default_stream(scope);
                let (parent, memory) = (scope.current(platform), MemoryNodes::default());
                self.captures.begin(
                    stream(1, scope),
                    Capture { parent, to_graph, memory },
                    recorder,
                );
            }
            Op::RecordEvent => {
                self.captures.record(Hidden::new(arg(call, 1)), stream(2, scope), recorder);
            }
            Op::WaitForEvent => {
                self.name_default_stream(scope);
                self.captures.join(stream(1, scope), Hidden::new(arg(call, 2)), recorder);
            }
            Op::Context(platform, op) => self.follow_context(platform, op, call, scope, recorder),
            Op::MakeCurrent(kind, position) => {
                let context = Key::new(kind, arg(call, position), call);
                scope.share_group = self.share_groups.of(context).unwrap_or(ParentId::NONE);
            }
            Op::Virtual(op) => _ = self.virtual_memory.apply(op, call, recorder),
            Op::Release(..) | Op::EnqueueFree(..) | Op::EndCapture(_) | Op::Group(_) => {}
        }
    }

    pub(super) fn apply_also(
        &mut self,
        rule: &Rule,
        call: &impl Call,
        result: u64,
        scope: &mut ThreadScope,
        recorder: &mut impl Recorder<Allocation = A>,
    ) -> Option<()> {
        let created = || {
            let Create { kind, place, .. } = rule.creation()?;
            Some(Key::new(kind, place.read(kind.form, call, result)?, call))
        };
        match rule.also {
            Also::Nothing | Also::InStream(_) => {}
            Also::Event(ref event) => self.create(event, call, result, scope, recorder),
            Also::Instantiates(kinds) => {
                let (graph, executable) = (Key::new(kinds.graph, arg(call, 2), call), created()?);
                self.graphs.copy_memory(graph, executable, &mut self.entries, recorder);
            }
            // A runtime's nested call is the same capture.
            Also::Extends(kinds) if call.actor() == Actor::Application => {
                let graph = Key::new(kinds.graph, arg(call, 2), call);
                self.graphs.add_capture(graph, &mut self.entries, Actor::Application, recorder);
            }
            Also::Extends(_) => {}
            Also::DeliversLate if created().is_none() => {
                self.promise(&rule.creation()?, call, result, scope, recorder);
            }
            Also::DeliversLate => {}
            Also::SharesWith(position) => {
                let context = created()?;
                let other = Key { value: Hidden::new(arg(call, position)), ..context };
                let group = self.share_groups.of(other);
                let group = group.unwrap_or_else(|| self.contexts.new_parent());
                self.share_groups.add(context, group, recorder);
            }
        }
        Some(())
    }

    pub(super) fn name_default_stream(&mut self, scope: &mut ThreadScope) {
        if scope.default_stream == ParentId::NONE {
            scope.default_stream = self.contexts.new_parent();
        }
    }
}

fn hand_out(
    export: Export,
    call: &impl Call,
    result: u64,
    recorder: &mut impl Recorder,
) -> Option<()> {
    let is_descriptor = export.only_if.is_none_or(|(at, types)| types.contains(&arg32(call, at)));
    let descriptor = export.place.read(Form::Int, call, result).filter(|_| is_descriptor)?;
    let holder = match export.place {
        Place::At(out) => holder(call, out),
        _ => call.actor(),
    };
    recorder.hand_out_descriptor(i32::try_from(descriptor).ok()?, holder);
    Some(())
}
