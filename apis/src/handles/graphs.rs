//! What is in each graph: the nodes that were added to it, and the memory that a launch allocates.
//!
//! That memory outlives the graph, until a launched free node or an ordinary free releases it.

use rustc_hash::FxHashMap;

use super::arguments::{arg, field, field32, holder};
use super::entries::{Entries, has_room};
use super::entry::Entry;
use super::key::{Hidden, Key};
use super::kind::GraphKinds;
use super::parent::ParentId;
use super::rule::GraphOp;
use super::{Accounts, Actor, Call, HandleType};
use crate::Resource;

static NODE: HandleType = HandleType { name: "node" };
static CAPTURE: HandleType = HandleType { name: "capture" };

/// In a `CUgraphNodeParams`: its types, and where the parameters of each start.
const CHILD_GRAPH: u32 = 4;
const ALLOCATION: u32 = 10;
const FREE: u32 = 11;
const PARAMETERS: u64 = 16;
/// In the parameters of an allocation, and of a child graph.
const SIZE: u64 = 104;
const ADDRESS: u64 = 112;
const OWNERSHIP: u64 = 8;
const MOVE: u32 = 1;

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Allocates(u64),
    Frees,
    AllocatesAndFrees,
}

/// What a launch does to each address.
#[derive(Default)]
pub(super) struct MemoryNodes(FxHashMap<Hidden, Effect>);

impl MemoryNodes {
    pub fn allocate(&mut self, address: u64, size: u64, accounts: &mut impl Accounts) {
        self.add(Hidden::new(address), Effect::Allocates(size), accounts);
    }

    pub fn free(&mut self, address: u64, accounts: &mut impl Accounts) {
        self.add(Hidden::new(address), Effect::Frees, accounts);
    }

    fn add(&mut self, address: Hidden, effect: Effect, accounts: &mut impl Accounts) {
        let is_own = self.0.get(&address).is_some_and(|&earlier| earlier != Effect::Frees);
        let effect =
            if effect == Effect::Frees && is_own { Effect::AllocatesAndFrees } else { effect };
        if has_room(&mut self.0, accounts) {
            self.0.insert(address, effect);
        }
    }

    /// Leaves out what a launch has nothing to do for.
    fn add_all(&mut self, later: &Self, accounts: &mut impl Accounts) {
        let lasting = later.0.iter().filter(|(_, effect)| **effect != Effect::AllocatesAndFrees);
        lasting.for_each(|(&address, &effect)| self.add(address, effect, accounts));
    }
}

struct Contents<C> {
    nodes: FxHashMap<Hidden, Option<C>>,
    /// How many captures have added to it. Each is among the nodes, under its number.
    captures: u64,
    memory: MemoryNodes,
}

/// By the key of each graph or executable graph that has any.
pub(super) struct Graphs<C>(FxHashMap<Key, Contents<C>>);

impl<C> Default for Graphs<C> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

/// The child graph in a `CUgraphNodeParams`, if the parent is to take it over.
pub(super) fn moved_child(call: &impl Call, parameters: u8) -> Option<u64> {
    let is_moved = field32(call, parameters, 0)? == CHILD_GRAPH
        && field32(call, parameters, PARAMETERS + OWNERSHIP)? == MOVE;
    field(call, parameters, PARAMETERS).filter(|_| is_moved)
}

impl<C: Copy> Graphs<C> {
    #[inline]
    pub fn any(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn has(&self, graph: Key) -> bool {
        self.0.contains_key(&graph)
    }

    /// None for a graph that is part of another, such as a loop's body: no call ends its life.
    fn contents(
        &mut self,
        graph: Key,
        entries: &mut Entries<C>,
        accounts: &mut impl Accounts<Charge = C>,
    ) -> Option<&mut Contents<C>> {
        entries.get_mut(graph, accounts).filter(|_| has_room(&mut self.0, accounts))?;
        let (nodes, captures, memory) = Default::default();
        Some(self.0.entry(graph).or_insert(Contents { nodes, captures, memory }))
    }

    pub fn add_memory(
        &mut self,
        graph: Key,
        memory: &MemoryNodes,
        entries: &mut Entries<C>,
        accounts: &mut impl Accounts<Charge = C>,
    ) {
        if !memory.0.is_empty()
            && let Some(contents) = self.contents(graph, entries, accounts)
        {
            contents.memory.add_all(memory, accounts);
        }
    }

    /// Adds what a launch of `source` would allocate and free to `graph`.
    pub fn copy_memory(
        &mut self,
        source: Key,
        graph: Key,
        entries: &mut Entries<C>,
        accounts: &mut impl Accounts<Charge = C>,
    ) -> Option<()> {
        let memory = std::mem::take(&mut self.0.get_mut(&source)?.memory);
        self.add_memory(graph, &memory, entries, accounts);
        self.0.get_mut(&source).map(|contents| contents.memory = memory)
    }

    /// The calls that a capture makes into nodes are not followed, so the capture counts as one.
    pub fn add_capture(
        &mut self,
        graph: Key,
        entries: &mut Entries<C>,
        holder: Actor,
        accounts: &mut impl Accounts<Charge = C>,
    ) -> Option<()> {
        let contents = self.contents(graph, entries, accounts)?;
        contents.captures += 1;
        contents.add(contents.captures, &CAPTURE, holder, accounts);
        Some(())
    }

    /// After a call that worked.
    pub fn apply(
        &mut self,
        kinds: &GraphKinds,
        op: GraphOp,
        call: &impl Call,
        entries: &mut Entries<C>,
        accounts: &mut impl Accounts<Charge = C>,
    ) -> Option<()> {
        let executable = || Key::new(kinds.executable, arg(call, 1), call);
        let graph = || Key::new(kinds.graph, arg(call, 2), call);
        match op {
            GraphOp::DestroyNode => {
                let node = Hidden::new(arg(call, 1));
                let charge = self.0.values_mut().find_map(|graph| graph.nodes.remove(&node))??;
                accounts.refund(charge);
            }
            GraphOp::Update => {
                self.forget(executable(), accounts);
                self.copy_memory(graph(), executable(), entries, accounts);
            }
            GraphOp::Launch => self.0.get(&executable())?.launch(kinds, call, entries, accounts),
            _ => self.contents(graph(), entries, accounts)?.add_node(op, call, accounts)?,
        }
        Some(())
    }

    /// For any object that is destroyed.
    #[inline]
    pub fn forget(&mut self, graph: Key, accounts: &mut impl Accounts<Charge = C>) {
        if self.any()
            && let Some(contents) = self.0.remove(&graph)
        {
            contents.refund(accounts);
        }
    }
}

impl<C: Copy> Contents<C> {
    /// A runtime's call reports the node that its nested call has reported already.
    fn add(
        &mut self,
        node: u64,
        handle_type: &'static HandleType,
        holder: Actor,
        accounts: &mut impl Accounts<Charge = C>,
    ) {
        if let Some(Some(charge)) = self.nodes.remove(&Hidden::new(node)) {
            accounts.refund(charge);
        }
        if has_room(&mut self.nodes, accounts) {
            let charge = accounts.charge(Resource::Handle, Some(handle_type), 1, holder);
            self.nodes.insert(Hidden::new(node), charge);
        }
    }

    fn add_node(
        &mut self,
        op: GraphOp,
        call: &impl Call,
        accounts: &mut impl Accounts<Charge = C>,
    ) -> Option<()> {
        self.add(field(call, 1, 0)?, &NODE, holder(call, 1), accounts);
        let allocation = |position, start| {
            field(call, position, start + ADDRESS).zip(field(call, position, start + SIZE))
        };
        let (allocated, freed) = match op {
            GraphOp::AddAllocation => (allocation(5, 0), None),
            GraphOp::AddFree => (None, Some(arg(call, 5))),
            GraphOp::AddAny(position) => match field32(call, position, 0)? {
                ALLOCATION => (allocation(position, PARAMETERS), None),
                FREE => (None, field(call, position, PARAMETERS)),
                _ => (None, None),
            },
            _ => (None, None),
        };
        if let Some((address, size)) = allocated {
            self.memory.allocate(address, size, accounts);
        }
        freed.map(|address| self.memory.free(address, accounts))
    }

    /// Each launch allocates at the same addresses, so it takes the place of the one before.
    fn launch(
        &self,
        kinds: &GraphKinds,
        call: &impl Call,
        entries: &mut Entries<C>,
        accounts: &mut impl Accounts<Charge = C>,
    ) {
        for (address, &effect) in &self.memory.0 {
            let key = Key::new(kinds.memory, address.reveal(), call);
            let Effect::Allocates(size) = effect else {
                entries.remove(key, accounts);
                continue;
            };
            let holder = holder(call, 1);
            entries.insert(key, accounts, |accounts| {
                let bytes = accounts.charge(Resource::Device, None, size, holder);
                Entry::new([None, bytes], holder, kinds.memory.form, ParentId::NONE)
            });
        }
    }

    fn refund(self, accounts: &mut impl Accounts<Charge = C>) {
        self.nodes.into_values().flatten().for_each(|charge| accounts.refund(charge));
    }
}
