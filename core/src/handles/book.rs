//! The book: applies the table's rules to calls. It makes no call and takes no lock of its own.
//!
//! An object enters after the call that made it. It leaves before the call that releases it,
//! because another thread may be given the same value before that call returns.

use super::arguments::{arg, arg32, field, field32};
use super::contexts::{Contexts, ThreadScope};
use super::entries::{Entries, Entry, Key, Released};
use super::parent::{ParentId, Platform};
use super::rule::{ContextOp, Create, Kind, Life, Op, Place, Quirk, Rule, VirtualOp};
use super::table::CUDA_CONTEXT;
use super::virtual_memory::{BlockId, VirtualMemory};
use super::{Accounts, Actor, Call};
use crate::report::Resource;

/// Every live handle and allocation in the process, with the charges made for it.
pub struct Book<C> {
    pub(super) entries: Entries<C>,
    contexts: Contexts,
    virtual_memory: VirtualMemory<C>,
}

impl<C> Default for Book<C> {
    fn default() -> Self {
        let (entries, contexts, virtual_memory) = Default::default();
        Self { entries, contexts, virtual_memory }
    }
}

/// What `before` hands to `after`.
#[derive(Clone, Copy)]
pub struct Pending<C>(Option<Begun<C>>);

impl<C> Default for Pending<C> {
    fn default() -> Self {
        Self(None)
    }
}

#[derive(Clone, Copy)]
enum Begun<C> {
    Release(Released<C>),
    ReleaseBlock(BlockId),
    /// What has this parent ends, if the call works.
    End(ParentId),
    /// The graph that this call answers with is not a new one.
    CaptureToGraph,
}

impl<C: Copy> Book<C> {
    #[inline]
    pub fn before(
        &mut self,
        rule: &Rule,
        call: &mut impl Call,
        scope: &mut ThreadScope,
        accounts: &mut impl Accounts<Charge = C>,
    ) -> Pending<C> {
        let mut release = |kind, value: Option<u64>| {
            let key = Key::new(kind, value?, call);
            self.entries.release(key, call.actor(), accounts).map(Begun::Release)
        };
        Pending(match rule.op {
            Op::Release(kind, place) => release(kind, place.read(kind.form, call, 0)),
            Op::AddNode(graph, parameters) => release(graph, moved_child_graph(call, parameters)),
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
            Op::EndCapture(_) => self
                .contexts
                .captures_to_graph(arg(call, 1), scope)
                .then_some(Begun::CaptureToGraph),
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
        pending: Pending<C>,
        scope: &mut ThreadScope,
        accounts: &mut impl Accounts<Charge = C>,
    ) {
        let worked = rule.success.is(result);
        match (&rule.op, pending.0) {
            (_, Some(Begun::Release(released))) if !worked => {
                self.entries.restore(released, accounts)
            }
            (op, Some(Begun::Release(Released::Object { key, entry }))) => {
                entry.refund(accounts);
                self.contexts.forget_stream(key.value);
                if matches!(op, Op::Release(Kind { life: Life::Parent, .. }, _)) {
                    self.end(entry.parent, accounts);
                    if scope.current(Platform::Cuda) == entry.parent {
                        scope.pop(Platform::Cuda);
                    }
                }
            }
            (_, Some(Begun::ReleaseBlock(block))) => {
                self.virtual_memory.finish_release(block, worked, call, accounts);
            }
            // A capture ends even if it failed.
            (Op::EndCapture(graph), begun) => {
                self.contexts.end_capture(arg(call, 1), scope);
                if worked && begun.is_none() {
                    self.create(graph, call, result, scope, accounts);
                }
            }
            _ if !worked => {}
            (Op::Create(create), _) => self.create(create, call, result, scope, accounts),
            (&Op::Retain(kind, place), _) => {
                if let Some(value) = place.read(kind.form, call, result)
                    && let Some(entry) = self.entries.get_mut(Key::new(kind, value, call))
                {
                    entry.retain(call.actor());
                }
            }
            (&Op::ReleaseAll(kind), _) => {
                let namespace = Key::new(kind, 0, call).namespace;
                self.entries.remove_where(|key, _| key.namespace == namespace, accounts);
            }
            (Op::EnqueueFree(kind, event), Some(Begun::End(mark))) => {
                for key in enqueued_frees(kind, call) {
                    if self.entries.get(key).is_some_and(|entry| entry.parent == mark) {
                        self.entries.remove(key, accounts);
                    }
                }
                self.create(event, call, result, scope, accounts);
            }
            (_, Some(Begun::End(parent))) => self.end(parent, accounts),
            (&Op::BeginCapture { platform, to_graph }, _) => {
                self.contexts.begin_capture(arg(call, 1), platform, to_graph, scope, accounts);
            }
            (&Op::Context(platform, op), _) => {
                self.follow_context(platform, op, call, scope, accounts)
            }
            (&Op::Virtual(op), _) => _ = self.virtual_memory.apply(op, call, accounts),
            (Op::Release(..) | Op::AddNode(..) | Op::EnqueueFree(..), _) => {}
        }
    }

    #[inline]
    fn create(
        &mut self,
        create: &Create,
        call: &impl Call,
        result: u64,
        scope: &mut ThreadScope,
        accounts: &mut impl Accounts<Charge = C>,
    ) {
        let (array, length) = match (create.quirk, create.place) {
            (Quirk::Array(length), Place::At(array)) => (array, arg32(call, length)),
            (Quirk::ArrayCountedAt(length), Place::At(array)) => {
                (array, field32(call, length, 0).unwrap_or(0))
            }
            (Quirk::StreamOrdered, _) if self.contexts.is_capturing() => return,
            _ => {
                if let Some(value) = create.place.read(create.kind.form, call, result) {
                    self.enter(create, value, call, scope, accounts);
                }
                return;
            }
        };
        for value in words(call, array, length).filter(|&value| value != 0) {
            self.enter(create, value, call, scope, accounts);
        }
    }

    #[inline]
    fn enter(
        &mut self,
        create: &Create,
        value: u64,
        call: &impl Call,
        scope: &mut ThreadScope,
        accounts: &mut impl Accounts<Charge = C>,
    ) {
        let key = Key::new(create.kind, value, call);
        let holder = match (call.actor(), create.place) {
            (Actor::Library, Place::At(out)) if call.is_outer_argument(arg(call, out)) => {
                Actor::Application
            }
            (actor, _) => actor,
        };
        let counted = match create.quirk {
            Quirk::Counted => true,
            Quirk::CountedIfDefaultQueue(properties) => asks_for_default_queue(call, properties),
            _ => false,
        };
        if counted && let Some(entry) = self.entries.get_mut(key) {
            // The runtime's nested call to the driver got there first, but made it for this caller.
            entry.retain(holder);
            if holder == Actor::Application {
                entry.hand_to(holder, accounts);
            }
            return;
        }
        let parent = match (create.quirk, create.kind.life) {
            (Quirk::Within(kind, position), _) => {
                self.parent_id(kind, arg(call, position), call).unwrap_or(ParentId::NONE)
            }
            (_, Life::Parent) => self.contexts.new_parent(),
            (_, Life::Context(platform)) => scope.current(platform),
            (_, Life::ContextIfInternal(platform)) if holder == Actor::Library => {
                scope.current(platform)
            }
            _ => ParentId::NONE,
        };
        if matches!(create.quirk, Quirk::Pushed) {
            scope.push(Platform::Cuda, parent);
        }
        self.entries.insert(key, accounts, |accounts| {
            let handle = create.kind.handle.as_ref().and_then(|handle_type| {
                accounts.charge(Resource::Handle, Some(handle_type), 1, holder)
            });
            let bytes = create.bytes.and_then(|(resource, size)| {
                accounts.charge(resource, None, size.read(call).filter(|&size| size > 0)?, holder)
            });
            Entry::new([handle, bytes], holder, parent)
        });
    }

    fn follow_context(
        &mut self,
        platform: Platform,
        op: ContextOp,
        call: &impl Call,
        scope: &mut ThreadScope,
        accounts: &mut impl Accounts<Charge = C>,
    ) {
        let primary = |position| ParentId::primary(platform, arg32(call, position));
        // A context that the book never saw made is a green one, or a primary one that the runtime
        // retained by private means. Either ends with the thread's device.
        let named = || {
            let context = arg(call, 1);
            let made = self.parent_id(&CUDA_CONTEXT, context, call);
            made.or_else(|| self.contexts.primary_with(context)).unwrap_or(ParentId::NONE)
        };
        match op {
            ContextOp::SetDevice => scope.set_device(platform, arg32(call, 1)),
            ContextOp::SetCurrent if arg(call, 1) == 0 => scope.pop(platform),
            ContextOp::SetCurrent => scope.set(platform, named()),
            ContextOp::Push => scope.push(platform, named()),
            ContextOp::Pop => scope.pop(platform),
            ContextOp::RetainPrimary(device) | ContextOp::PushPrimary(device) => {
                let context = field(call, 1, 0).unwrap_or(0);
                self.contexts.retain_primary(primary(device), context, accounts);
                if matches!(op, ContextOp::PushPrimary(_)) {
                    scope.push(platform, primary(device));
                }
            }
            ContextOp::ReleasePrimary => {
                if self.contexts.release_primary(primary(1)) {
                    self.end(primary(1), accounts);
                }
            }
            ContextOp::ResetPrimary => self.end(primary(1), accounts),
            ContextOp::ResetDevice => {}
        }
    }

    fn parent_id(&self, kind: &'static Kind, value: u64, call: &impl Call) -> Option<ParentId> {
        self.entries.get(Key::new(kind, value, call)).map(|entry| entry.parent)
    }

    /// Releases all that ends with a context or other parent.
    fn end(&mut self, parent: ParentId, accounts: &mut impl Accounts<Charge = C>) {
        self.entries.remove_where(|_, entry| entry.parent == parent, accounts);
        self.contexts.end_captures_in(parent);
    }
}

/// The array that an argument points to, as far as it is readable.
fn words(call: &impl Call, array: u8, length: u32) -> impl Iterator<Item = u64> {
    (0..u64::from(length)).map_while(move |index| field(call, array, index * 8))
}

/// What `clEnqueueSVMFree` frees. Given a callback, it leaves the freeing to that.
fn enqueued_frees(kind: &'static Kind, call: &impl Call) -> impl Iterator<Item = Key> {
    let length = if arg(call, 4) == 0 { arg32(call, 2) } else { 0 };
    words(call, 3, length).map(move |value| Key::new(kind, value, call))
}

/// The child graph in a `CUgraphNodeParams`, if the parent is to take it over.
fn moved_child_graph(call: &impl Call, parameters: u8) -> Option<u64> {
    const NODE_TYPE_GRAPH: u32 = 4;
    const OWNERSHIP_MOVE: u32 = 1;
    let moved = field32(call, parameters, 0)? == NODE_TYPE_GRAPH
        && field32(call, parameters, 24)? == OWNERSHIP_MOVE;
    field(call, parameters, 16).filter(|_| moved)
}

/// Properties are pairs of words, ended by a zero.
fn asks_for_default_queue(call: &impl Call, properties: u8) -> bool {
    const CL_QUEUE_PROPERTIES: u64 = 0x1093;
    const CL_QUEUE_ON_DEVICE_DEFAULT: u64 = 1 << 3;
    let word = |index: u64| field(call, properties, index * 8).filter(|&word| word != 0);
    let pair = (0..).map_while(|pair| word(pair * 2)).position(|name| name == CL_QUEUE_PROPERTIES);
    pair.and_then(|pair| word(pair as u64 * 2 + 1))
        .is_some_and(|bits| bits & CL_QUEUE_ON_DEVICE_DEFAULT != 0)
}
