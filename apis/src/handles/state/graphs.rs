//! What is in each graph: the nodes that were added to it, and the memory that a launch allocates.
//!
//! That memory outlives the graph, until a launched free node or an ordinary free releases it.

use rustc_hash::FxHashMap;

use crate::Resource;
use crate::handles::objects::entries::{Entries, has_room};
use crate::handles::objects::entry::Entry;
use crate::handles::objects::key::{Hidden, Key};
use crate::handles::objects::parent::ParentId;
use crate::handles::rule::GraphOp;
use crate::handles::rule::arguments::{arg, field, field32, holder};
use crate::handles::rule::kind::GraphKinds;
use crate::handles::{Actor, Call, HandleType, Recorder};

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
pub(crate) struct MemoryNodes(FxHashMap<Hidden, Effect>);

impl MemoryNodes {
    pub fn allocate(&mut self, address: u64, size: u64, recorder: &mut impl Recorder) {
        self.add(Hidden::new(address), Effect::Allocates(size), recorder);
    }

    pub fn free(&mut self, address: u64, recorder: &mut impl Recorder) {
        self.add(Hidden::new(address), Effect::Frees, recorder);
    }

    fn add(&mut self, address: Hidden, effect: Effect, recorder: &mut impl Recorder) {
        let is_own = self.0.get(&address).is_some_and(|&earlier| earlier != Effect::Frees);
        let effect =
            if effect == Effect::Frees && is_own { Effect::AllocatesAndFrees } else { effect };
        if has_room(&mut self.0, recorder) {
            self.0.insert(address, effect);
        }
    }

    /// Leaves out what a launch has nothing to do for.
    fn add_all(&mut self, later: &Self, recorder: &mut impl Recorder) {
        let lasting = later.0.iter().filter(|(_, effect)| **effect != Effect::AllocatesAndFrees);
        lasting.for_each(|(&address, &effect)| self.add(address, effect, recorder));
    }
}

struct Contents<A> {
    nodes: FxHashMap<Hidden, Option<A>>,
    /// How many captures have added to it. Each is among the nodes, under its number.
    captures: u64,
    memory: MemoryNodes,
}

/// By the key of each graph or executable graph that has any.
pub(crate) struct Graphs<A>(FxHashMap<Key, Contents<A>>);

impl<A> Default for Graphs<A> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

/// The child graph in a `CUgraphNodeParams`, if the parent is to take it over.
pub(crate) fn moved_child(call: &impl Call, parameters: u8) -> Option<u64> {
    let is_moved = field32(call, parameters, 0)? == CHILD_GRAPH
        && field32(call, parameters, PARAMETERS + OWNERSHIP)? == MOVE;
    field(call, parameters, PARAMETERS).filter(|_| is_moved)
}

impl<A: Copy> Graphs<A> {
    #[inline]
    pub fn any(&self) -> bool {
        !self.0.is_empty()
    }

    /// None for a graph that is part of another, such as a loop's body: no call ends its life.
    fn contents(
        &mut self,
        graph: Key,
        entries: &mut Entries<A>,
        recorder: &mut impl Recorder<Allocation = A>,
    ) -> Option<&mut Contents<A>> {
        entries.get_mut(graph).filter(|_| has_room(&mut self.0, recorder))?;
        let (nodes, captures, memory) = Default::default();
        Some(self.0.entry(graph).or_insert(Contents { nodes, captures, memory }))
    }

    pub fn add_memory(
        &mut self,
        graph: Key,
        memory: &MemoryNodes,
        entries: &mut Entries<A>,
        recorder: &mut impl Recorder<Allocation = A>,
    ) {
        if !memory.0.is_empty()
            && let Some(contents) = self.contents(graph, entries, recorder)
        {
            contents.memory.add_all(memory, recorder);
        }
    }

    /// Adds what a launch of `source` would allocate and free to `graph`.
    pub fn copy_memory(
        &mut self,
        source: Key,
        graph: Key,
        entries: &mut Entries<A>,
        recorder: &mut impl Recorder<Allocation = A>,
    ) -> Option<()> {
        let memory = std::mem::take(&mut self.0.get_mut(&source)?.memory);
        self.add_memory(graph, &memory, entries, recorder);
        self.0.get_mut(&source).map(|contents| contents.memory = memory)
    }

    /// The calls that a capture makes into nodes are not followed, so the capture counts as one.
    pub fn add_capture(
        &mut self,
        graph: Key,
        entries: &mut Entries<A>,
        holder: Actor,
        recorder: &mut impl Recorder<Allocation = A>,
    ) -> Option<()> {
        let contents = self.contents(graph, entries, recorder)?;
        contents.captures += 1;
        contents.add(contents.captures, &CAPTURE, holder, recorder);
        Some(())
    }

    /// After a call that worked.
    pub fn apply(
        &mut self,
        kinds: &GraphKinds,
        op: GraphOp,
        call: &impl Call,
        entries: &mut Entries<A>,
        recorder: &mut impl Recorder<Allocation = A>,
    ) -> Option<()> {
        let executable = || Key::new(kinds.executable, arg(call, 1), call);
        let graph = || Key::new(kinds.graph, arg(call, 2), call);
        match op {
            GraphOp::DestroyNode => {
                let node = Hidden::new(arg(call, 1));
                let allocation =
                    self.0.values_mut().find_map(|graph| graph.nodes.remove(&node))??;
                recorder.free(allocation);
            }
            GraphOp::Update => {
                self.forget(executable(), recorder);
                self.copy_memory(graph(), executable(), entries, recorder);
            }
            GraphOp::Launch => self.0.get(&executable())?.launch(kinds, call, entries, recorder),
            _ => self.contents(graph(), entries, recorder)?.add_node(op, call, recorder)?,
        }
        Some(())
    }

    /// For any object that is destroyed.
    #[inline]
    pub fn forget(&mut self, graph: Key, recorder: &mut impl Recorder<Allocation = A>) {
        if self.any()
            && let Some(contents) = self.0.remove(&graph)
        {
            contents.free(recorder);
        }
    }
}

impl<A: Copy> Contents<A> {
    /// A runtime's call reports the node that its nested call has reported already.
    fn add(
        &mut self,
        node: u64,
        handle_type: &'static HandleType,
        holder: Actor,
        recorder: &mut impl Recorder<Allocation = A>,
    ) {
        if let Some(Some(allocation)) = self.nodes.remove(&Hidden::new(node)) {
            recorder.free(allocation);
        }
        if has_room(&mut self.nodes, recorder) {
            let allocation =
                recorder.record(Resource::Handle, Some(handle_type), 1, holder, ParentId::NONE);
            self.nodes.insert(Hidden::new(node), allocation);
        }
    }

    fn add_node(
        &mut self,
        op: GraphOp,
        call: &impl Call,
        recorder: &mut impl Recorder<Allocation = A>,
    ) -> Option<()> {
        self.add(field(call, 1, 0)?, &NODE, holder(call, 1), recorder);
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
            self.memory.allocate(address, size, recorder);
        }
        freed.map(|address| self.memory.free(address, recorder))
    }

    /// Each launch allocates at the same addresses, so it takes the place of the one before.
    fn launch(
        &self,
        kinds: &GraphKinds,
        call: &impl Call,
        entries: &mut Entries<A>,
        recorder: &mut impl Recorder<Allocation = A>,
    ) {
        for (address, &effect) in &self.memory.0 {
            let key = Key::new(kinds.memory, address.reveal(), call);
            let Effect::Allocates(size) = effect else {
                entries.remove(key, recorder);
                continue;
            };
            let holder = holder(call, 1);
            entries.insert(key, recorder, |recorder| {
                let bytes = recorder.record(Resource::Device, None, size, holder, ParentId::NONE);
                Entry::new([None, bytes], holder, kinds.memory.form, ParentId::NONE)
            });
        }
    }

    fn free(self, recorder: &mut impl Recorder<Allocation = A>) {
        self.nodes.into_values().flatten().for_each(|allocation| recorder.free(allocation));
    }
}
