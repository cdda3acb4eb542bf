//! What each operation does to the book, once its call is known to have worked.

use super::Book;
use crate::handles::arguments::{arg, arg32, holder};
use crate::handles::captures::{Capture, stream_key};
use crate::handles::contexts::ThreadScope;
use crate::handles::graphs::MemoryNodes;
use crate::handles::key::{Hidden, Key};
use crate::handles::parent::ParentId;
use crate::handles::rule::{Also, Create, Export, Form, Op, Place, Rule};
use crate::handles::{Accounts, Actor, Call, place};

impl<C: Copy> Book<C> {
    /// After a call that worked, and for which `before` began nothing.
    #[inline]
    pub(super) fn apply(
        &mut self,
        op: &Op,
        call: &impl Call,
        result: u64,
        scope: &mut ThreadScope,
        accounts: &mut impl Accounts<Charge = C>,
    ) {
        let stream = |position, scope: &ThreadScope| stream_key(arg(call, position), scope);
        match *op {
            Op::Create(ref create) => self.create(create, call, result, scope, accounts),
            Op::Retain(kind, place) => {
                if let Some(value) = place.read(kind.form, call, result)
                    && let Some(entry) = self.entries.get_mut(Key::new(kind, value, call), accounts)
                {
                    entry.retain(call.actor());
                }
            }
            Op::ReleaseArray(kind, array, length) => {
                for value in place::array(kind.form, call, array, arg32(call, length)) {
                    let key = Key::in_group(kind, value, call, scope.share_group);
                    self.entries.remove(key, accounts);
                }
            }
            Op::ReleaseAll(kind) => {
                self.entries.remove_all_in(Key::new(kind, 0, call).namespace, accounts);
            }
            Op::Export(export) => _ = hand_out(export, call, result, accounts),
            Op::Graph(kinds, op) => {
                self.graphs.apply(kinds, op, call, &mut self.entries, accounts);
            }
            Op::BeginCapture { platform, to_graph } => {
                self.name_default_stream(scope);
                let (parent, memory) = (scope.current(platform), MemoryNodes::default());
                self.captures.begin(
                    stream(1, scope),
                    Capture { parent, to_graph, memory },
                    accounts,
                );
            }
            Op::RecordEvent => {
                self.captures.record(Hidden::new(arg(call, 1)), stream(2, scope), accounts);
            }
            Op::WaitForEvent => {
                self.name_default_stream(scope);
                self.captures.join(stream(1, scope), Hidden::new(arg(call, 2)), accounts);
            }
            Op::Context(platform, op) => self.follow_context(platform, op, call, scope, accounts),
            Op::MakeCurrent(kind, position) => {
                let context = Key::new(kind, arg(call, position), call);
                scope.share_group = self.share_groups.of(context).unwrap_or(ParentId::NONE);
            }
            Op::Virtual(op) => _ = self.virtual_memory.apply(op, call, accounts),
            Op::Release(..) | Op::EnqueueFree(..) | Op::EndCapture(_) | Op::Group(_) => {}
        }
    }

    pub(super) fn apply_also(
        &mut self,
        rule: &Rule,
        call: &impl Call,
        result: u64,
        scope: &mut ThreadScope,
        accounts: &mut impl Accounts<Charge = C>,
    ) -> Option<()> {
        let created = || {
            let Create { kind, place, .. } = rule.creation()?;
            Some(Key::new(kind, place.read(kind.form, call, result)?, call))
        };
        match rule.also {
            Also::Nothing | Also::InStream(_) => {}
            Also::Event(ref event) => self.create(event, call, result, scope, accounts),
            Also::Instantiates(kinds) => {
                let (graph, executable) = (Key::new(kinds.graph, arg(call, 2), call), created()?);
                self.graphs.copy_memory(graph, executable, &mut self.entries, accounts);
            }
            // A runtime's nested call is the same capture.
            Also::Extends(kinds) if call.actor() == Actor::Application => {
                let graph = Key::new(kinds.graph, arg(call, 2), call);
                self.graphs.add_capture(graph, &mut self.entries, Actor::Application, accounts);
            }
            Also::Extends(_) => {}
            Also::DeliversLate if created().is_none() => {
                self.promise(&rule.creation()?, call, result, scope, accounts);
            }
            Also::DeliversLate => {}
            Also::SharesWith(position) => {
                let context = created()?;
                let other = Key { value: Hidden::new(arg(call, position)), ..context };
                let group = self.share_groups.of(other);
                let group = group.unwrap_or_else(|| self.contexts.new_parent());
                self.share_groups.add(context, group, accounts);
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
    accounts: &mut impl Accounts,
) -> Option<()> {
    let is_descriptor = export.only_if.is_none_or(|(at, types)| types.contains(&arg32(call, at)));
    let descriptor = export.place.read(Form::Int, call, result).filter(|_| is_descriptor)?;
    let holder = match export.place {
        Place::At(out) => holder(call, out),
        _ => call.actor(),
    };
    accounts.hand_out_descriptor(i32::try_from(descriptor).ok()?, holder);
    Some(())
}
