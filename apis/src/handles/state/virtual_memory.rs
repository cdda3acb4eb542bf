//! Memory from `cuMemCreate`, which lives until it is both released and unmapped.

use rustc_hash::FxHashMap;

use crate::Resource;
use crate::handles::objects::entries::{LOWEST_POINTER, has_room};
use crate::handles::objects::key::Hidden;
use crate::handles::objects::parent::ParentId;
use crate::handles::rule::VirtualOp;
use crate::handles::rule::arguments::{arg, field, field32};
use crate::handles::{Actor, Call, HandleType, Recorder};

static IMPORTED: HandleType = HandleType { name: "allocation" };
const LOCATION_TYPE_OFFSET: u64 = 8;
/// A whole device, or one of its locality domains.
const LOCATIONS_ON_DEVICE: [u32; 2] = [1, 6];

/// A block can outlive its handle, whose value may then name another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct BlockId(u64);

struct Block<A> {
    allocation: Option<A>,
    holder: Actor,
    /// References by handle, mappings, and releases in flight.
    holds: u32,
}

#[derive(Clone, Copy)]
struct Mapping {
    size: u64,
    block: BlockId,
}

pub(crate) struct VirtualMemory<A> {
    last_block: u64,
    blocks: FxHashMap<BlockId, Block<A>>,
    /// With the number of references.
    handles: FxHashMap<Hidden, (BlockId, u32)>,
    mappings: FxHashMap<Hidden, Mapping>,
}

impl<A> Default for VirtualMemory<A> {
    fn default() -> Self {
        let (blocks, handles, mappings) = Default::default();
        Self { last_block: 0, blocks, handles, mappings }
    }
}

impl<A: Copy> VirtualMemory<A> {
    /// The application's blocks that are not mapped, so that only a handle can lead to them.
    pub fn held_by_handle(&self) -> impl Iterator<Item = (Hidden, Option<A>)> {
        self.handles.iter().filter_map(|(&handle, &(block, references))| {
            let Block { allocation, holder, holds } = *self.blocks.get(&block)?;
            let is_pointer = handle.reveal() >= LOWEST_POINTER;
            (holder == Actor::Application && holds == references && is_pointer)
                .then_some((handle, allocation))
        })
    }

    /// Gives up one reference by handle, but keeps its hold until `finish_release`.
    pub fn begin_release(&mut self, call: &impl Call) -> Option<BlockId> {
        let handle = Hidden::new(arg(call, 1));
        let (block, references) = self.handles.get_mut(&handle)?;
        let block = *block;
        *references -= 1;
        if *references == 0 {
            self.handles.remove(&handle);
        }
        Some(block)
    }

    pub fn finish_release(
        &mut self,
        block: BlockId,
        worked: bool,
        call: &impl Call,
        recorder: &mut impl Recorder<Allocation = A>,
    ) {
        if !worked {
            self.add_reference(arg(call, 1), block, recorder);
        }
        self.let_go(block, 1, recorder);
    }

    /// After a call that worked. Unmapping can wait until then, since the addresses stay reserved.
    pub fn apply(
        &mut self,
        op: VirtualOp,
        call: &impl Call,
        recorder: &mut impl Recorder<Allocation = A>,
    ) -> Option<()> {
        match op {
            VirtualOp::Create => {
                let on_device =
                    LOCATIONS_ON_DEVICE.contains(&field32(call, 3, LOCATION_TYPE_OFFSET)?);
                let resource = if on_device { Resource::Device } else { Resource::Pinned };
                self.create(resource, None, arg(call, 2), call, recorder)?;
            }
            VirtualOp::Import => {
                self.create(Resource::Handle, Some(&IMPORTED), 1, call, recorder)?
            }
            VirtualOp::Retain => {
                let block = self.mapping_at(arg(call, 2))?.block;
                self.add_reference(field(call, 1, 0)?, block, recorder);
            }
            VirtualOp::Map => {
                let (start, size) = (arg(call, 1), arg(call, 2));
                let &(block, _) = self.handles.get(&Hidden::new(arg(call, 4)))?;
                has_room(&mut self.mappings, recorder).then_some(())?;
                self.hold(block);
                let stale = self.mappings.insert(Hidden::new(start), Mapping { size, block })?;
                self.let_go(stale.block, 1, recorder);
            }
            VirtualOp::Unmap => self.unmap(arg(call, 1), arg(call, 2), recorder),
            VirtualOp::Release => {}
        }
        Some(())
    }

    fn create(
        &mut self,
        resource: Resource,
        handle_type: Option<&'static HandleType>,
        amount: u64,
        call: &impl Call,
        recorder: &mut impl Recorder<Allocation = A>,
    ) -> Option<()> {
        let handle = field(call, 1, 0)?;
        // Importing one's own memory can answer with the handle that it has already.
        if let Some(&(block, _)) = self.handles.get(&Hidden::new(handle))
            && handle_type.is_some()
        {
            self.add_reference(handle, block, recorder);
        } else if has_room(&mut self.blocks, recorder) && has_room(&mut self.handles, recorder) {
            self.last_block += 1;
            let block = BlockId(self.last_block);
            let allocation =
                recorder.record(resource, handle_type, amount, call.actor(), ParentId::NONE);
            self.blocks.insert(block, Block { allocation, holder: call.actor(), holds: 0 });
            self.add_reference(handle, block, recorder);
        }
        Some(())
    }

    fn add_reference(
        &mut self,
        handle: u64,
        block: BlockId,
        recorder: &mut impl Recorder<Allocation = A>,
    ) {
        if !has_room(&mut self.handles, recorder) {
            return;
        }
        self.hold(block);
        let known = self.handles.entry(Hidden::new(handle)).or_insert((block, 0));
        if known.0 == block {
            known.1 = known.1.saturating_add(1);
        } else {
            let (stale, references) = std::mem::replace(known, (block, 1));
            self.let_go(stale, references, recorder);
        }
    }

    /// One call may unmap several mappings. They usually adjoin, which saves a search.
    fn unmap(&mut self, mut start: u64, size: u64, recorder: &mut impl Recorder<Allocation = A>) {
        let end = start.saturating_add(size);
        while start < end {
            if let Some(mapping) = self.mappings.remove(&Hidden::new(start)) {
                self.let_go(mapping.block, 1, recorder);
                start = start.saturating_add(mapping.size);
            } else {
                let starts = self.mappings.keys().map(|key| key.reveal());
                start = starts.filter(|&later| later > start).min().unwrap_or(end);
            }
        }
    }

    fn mapping_at(&self, address: u64) -> Option<&Mapping> {
        self.mappings.get(&Hidden::new(address)).or_else(|| {
            self.mappings.iter().find_map(|(start, mapping)| {
                (address.wrapping_sub(start.reveal()) < mapping.size).then_some(mapping)
            })
        })
    }

    fn hold(&mut self, id: BlockId) {
        if let Some(block) = self.blocks.get_mut(&id) {
            block.holds = block.holds.saturating_add(1);
        }
    }

    fn let_go(&mut self, id: BlockId, holds: u32, recorder: &mut impl Recorder<Allocation = A>) {
        let Some(block) = self.blocks.get_mut(&id) else { return };
        block.holds = block.holds.saturating_sub(holds);
        if block.holds == 0
            && let Some(allocation) = self.blocks.remove(&id).and_then(|block| block.allocation)
        {
            recorder.free(allocation);
        }
    }
}
