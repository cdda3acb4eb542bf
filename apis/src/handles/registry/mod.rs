//! The registry: applies the table's rules to calls. It makes no call and takes no lock of its own.
//!
//! An object enters after the call that made it. It leaves before the call that releases it,
//! because another thread may be given the same value before that call returns.

mod creations;
mod current;
mod effects;
mod endings;
mod groups;

use super::objects::entries::{Entries, Released};
use super::objects::key::Key;
use super::objects::parent::ParentId;
use super::rule::arguments::{arg, arg32};
use super::rule::place;
use super::rule::{Also, ContextOp, Create, GraphOp, Kind, Op, Place, Quirk, Rule, VirtualOp};
use super::state::captures::{Capture, Captures, stream_key};
use super::state::contexts::{Contexts, ThreadScope};
use super::state::graphs::{Graphs, MemoryNodes, moved_child};
use super::state::promises::Promises;
use super::state::share_groups::ShareGroups;
use super::state::virtual_memory::{BlockId, VirtualMemory};
use super::{Call, Recorder};

/// Every live handle and block of device memory in the process, with its allocations.
pub struct Registry<A> {
    pub(super) entries: Entries<A>,
    contexts: Contexts,
    captures: Captures,
    graphs: Graphs<A>,
    promises: Promises,
    share_groups: ShareGroups,
    pub(super) virtual_memory: VirtualMemory<A>,
}

impl<A> Default for Registry<A> {
    fn default() -> Self {
        let (entries, contexts, captures, graphs, promises, share_groups, virtual_memory) =
            Default::default();
        Self { entries, contexts, captures, graphs, promises, share_groups, virtual_memory }
    }
}

/// What the registry is following that makes more calls its concern. A copy spares the others its lock.
#[derive(Clone, Copy, PartialEq)]
pub struct Concerns(pub u8);

impl Concerns {
    const CAPTURE: u8 = 1;
    /// A graph that has nodes or memory in the registry.
    const CONTENTS: u8 = 2;

    #[inline]
    pub fn of<A: Copy>(registry: &Registry<A>) -> Self {
        let (capture, contents) =
            (u8::from(registry.captures.any()), u8::from(registry.graphs.any()));
        Self(capture * Self::CAPTURE + contents * Self::CONTENTS)
    }

    pub fn has_capture(self) -> bool {
        self.0 & Self::CAPTURE != 0
    }

    /// Whether the registry need not hear of such a call at all.
    #[inline(always)]
    pub fn leave_out(self, rule: &Rule) -> bool {
        match rule.op {
            Op::RecordEvent | Op::WaitForEvent => self.0 & Self::CAPTURE == 0,
            Op::Graph(_, GraphOp::Launch | GraphOp::Update) => self.0 & Self::CONTENTS == 0,
            _ => false,
        }
    }
}

/// What `before` hands to `after`.
#[derive(Clone, Copy)]
pub struct Pending<A>(Option<Begun<A>>);

impl<A> Default for Pending<A> {
    fn default() -> Self {
        Self(None)
    }
}

#[derive(Clone, Copy)]
enum Begun<A> {
    Release(Released<A>),
    ReleaseBlock(BlockId),
    /// What has this parent ends, if the call works.
    End(ParentId),
    /// The graph that this call answers with is not a new one.
    KnownGraph,
}

impl<A: Copy> Registry<A> {
    #[inline]
    pub fn before(
        &mut self,
        rule: &Rule,
        call: &mut impl Call,
        scope: &mut ThreadScope,
        recorder: &mut impl Recorder<Allocation = A>,
    ) -> Pending<A> {
        if self.capture_of(rule, call, scope).is_some() {
            return Pending(None);
        }
        let mut release = |kind, value: Option<u64>| {
            let key = Key::in_group(kind, value?, call, scope.share_group);
            self.promises.claim(key, &mut self.entries, recorder);
            self.entries.release(key, call.actor(), recorder).map(Begun::Release)
        };
        Pending(match rule.op {
            Op::Release(kind, place) => release(kind, place.read(kind.form, call, 0)),
            Op::Graph(kinds, GraphOp::AddAny(at)) => release(kinds.graph, moved_child(call, at)),
            Op::Create(Create {
                place: Place::At(array),
                quirk: Quirk::ArrayCountedAt(count),
                ..
            }) => {
                if arg(call, array) != 0 && arg(call, count) == 0 {
                    call.supply_out_arg(count.into());
                }
                None
            }
            // Marks the list. A value that is reused meanwhile loses the mark, and so stays.
            Op::EnqueueFree(kind, _) => {
                let mark = self.contexts.new_parent();
                for key in enqueued_frees(kind, call) {
                    if let Some(entry) = self.entries.get_mut(key) {
                        entry.parent = mark;
                    }
                }
                Some(Begun::End(mark))
            }
            Op::EndCapture(_) => {
                let capture = self.captures.of(stream_key(arg(call, 1), scope));
                capture.filter(|capture| capture.to_graph).map(|_| Begun::KnownGraph)
            }
            // With any other context current, a reset clears only the runtime's own state.
            Op::Context(platform, ContextOp::ResetDevice) => {
                Some(scope.current(platform)).filter(|parent| parent.is_primary()).map(Begun::End)
            }
            Op::Virtual(VirtualOp::Release) => {
                self.virtual_memory.begin_release(call).map(Begun::ReleaseBlock)
            }
            _ => None,
        })
    }

    #[inline]
    pub fn after(
        &mut self,
        rule: &Rule,
        call: &impl Call,
        result: u64,
        pending: Pending<A>,
        scope: &mut ThreadScope,
        recorder: &mut impl Recorder<Allocation = A>,
    ) {
        let worked = rule.worked(result);
        match (&rule.op, pending.0) {
            (_, Some(Begun::Release(released))) if !worked => {
                self.entries.restore(released, recorder)
            }
            (op, Some(Begun::Release(Released::Object { key, entry }))) => {
                if let &Op::Graph(kinds, op) = op {
                    let parent = Key::new(kinds.graph, arg(call, 2), call);
                    self.graphs.copy_memory(key, parent, &mut self.entries, recorder);
                    self.graphs.apply(kinds, op, call, &mut self.entries, recorder);
                }
                self.finish_release(op, key, entry, call, scope, recorder);
            }
            (_, Some(Begun::ReleaseBlock(block))) => {
                self.virtual_memory.finish_release(block, worked, call, recorder);
            }
            // A capture ends even if it failed, and so does a group.
            (Op::EndCapture(graph), begun) => {
                let capture = self.captures.end(stream_key(arg(call, 1), scope));
                if worked && begun.is_none() {
                    self.create(graph, call, result, scope, recorder);
                }
                if let Some(Capture { memory, .. }) = capture.filter(|_| worked)
                    && let Some(value) = graph.place.read(graph.kind.form, call, result)
                {
                    let key = Key::new(graph.kind, value, call);
                    self.graphs.add_memory(key, &memory, &mut self.entries, recorder);
                }
            }
            (&Op::Group(op), _) => self.follow_group(op, call, result, scope, recorder),
            _ if !worked => {}
            (Op::EnqueueFree(kind, event), Some(Begun::End(mark))) => {
                for key in enqueued_frees(kind, call) {
                    if self.entries.get(key).is_some_and(|entry| entry.parent == mark) {
                        self.entries.remove(key, recorder);
                        self.end_mapping(kind, key, call, recorder);
                    }
                }
                self.create(event, call, result, scope, recorder);
            }
            (_, Some(Begun::End(parent))) => self.end(parent, recorder),
            _ => match self.capture_of(rule, call, scope) {
                Some(capture) => _ = add_to_capture(&rule.op, call, &mut capture.memory, recorder),
                None => self.apply(&rule.op, call, result, scope, recorder),
            },
        }
        if worked && !matches!(rule.also, Also::Nothing) {
            self.apply_also(rule, call, result, scope, recorder);
        }
    }

    /// The capture that a stream-ordered call goes into, if there is one.
    #[inline]
    fn capture_of(
        &mut self,
        rule: &Rule,
        call: &impl Call,
        scope: &ThreadScope,
    ) -> Option<&mut Capture> {
        let Also::InStream(stream) = rule.also else { return None };
        self.captures.of(stream_key(arg(call, stream), scope))
    }
}

/// A captured allocation or free takes effect at each launch of its graph.
fn add_to_capture(
    op: &Op,
    call: &impl Call,
    memory: &mut MemoryNodes,
    recorder: &mut impl Recorder,
) -> Option<()> {
    match *op {
        Op::Create(Create { kind, place, bytes, .. }) => {
            memory.allocate(place.read(kind.form, call, 0)?, bytes?.1.read(call)?, recorder);
        }
        Op::Release(kind, place) => memory.free(place.read(kind.form, call, 0)?, recorder),
        _ => {}
    }
    Some(())
}

/// What `clEnqueueSVMFree` frees. Given a callback, it leaves the freeing to that.
fn enqueued_frees(kind: &'static Kind, call: &impl Call) -> impl Iterator<Item = Key> {
    let length = if arg(call, 4) == 0 { arg32(call, 2) } else { 0 };
    place::array(kind.form, call, 3, length).map(move |value| Key::new(kind, value, call))
}
