//! Records what a call in flight hands out, and what it releases.

use crate::arch::Registers;
use crate::record::calls::context::Context;
use crate::record::live_sets::{failures, peaks};
use crate::record::sites::allocation::Allocation;
use crate::record::sites::call_path::{Caller, Path, stack_of_call};
use crate::record::sites::{self, Deallocator, SourceWriter, What, unrecorded};
use crate::record::standby;
use crate::record::system::descriptors;
use crate::sys::pages::Reader;
use crate::sys::status;
use crate::unwind::RecentWalks;
use gputrack_apis::handles::objects::ParentId;
use gputrack_apis::handles::{Actor, HandleType, Recorder};
use gputrack_ledger::Event;
use gputrack_report::Resource;

pub struct CallRecorder<'a> {
    memory: &'a Reader,
    context: &'a Context,
    walks: &'a mut RecentWalks,
    /// Where a nested call came from.
    nested: Option<Registers>,
    /// Once it has been looked up.
    caller: Option<Caller>,
    /// It stays open from an object's handle to its bytes.
    writer: Option<SourceWriter>,
    has_freed: bool,
    has_recorded: bool,
    bytes: Option<(What, u64)>,
}

impl<'a> CallRecorder<'a> {
    #[inline(always)]
    pub fn new(
        memory: &'a Reader,
        context: &'a Context,
        walks: &'a mut RecentWalks,
        nested: Option<Registers>,
    ) -> Self {
        let (caller, writer, has_freed, has_recorded, bytes) = Default::default();
        Self { memory, context, walks, nested, caller, writer, has_freed, has_recorded, bytes }
    }

    /// No table may be locked.
    #[inline]
    pub fn finish(self) {
        drop(self.writer);
        if let Some((what, size)) = self.bytes {
            failures::note_success(what.resource, size);
            if what.resource == Resource::Device {
                peaks::after_call(what.device);
            }
        }
    }

    fn deallocator(&mut self) -> Deallocator {
        self.writer = None;
        Deallocator::new(Some(self.context), 0)
    }

    pub fn has_only_freed(&self) -> bool {
        self.has_freed && !self.has_recorded
    }
}

impl Recorder for CallRecorder<'_> {
    type Allocation = Allocation;

    fn record(
        &mut self,
        resource: Resource,
        handle_type: Option<&'static HandleType>,
        amount: u64,
        holder: Actor,
        parent: ParentId,
    ) -> Option<Allocation> {
        let (context, memory) = (self.context, self.memory);
        self.has_recorded = true;
        let name = handle_type.map_or("", |of| of.name);
        let device = parent.device().filter(|_| resource == Resource::Device);
        let what = What { handle_type: name, holder, device, ..What::of(resource) };
        self.bytes = resource.is_bytes().then_some((what, amount)).or(self.bytes);
        let writer = self.writer.take();
        if standby::is_on() {
            drop(writer);
            return unrecorded::add(context.source, what, amount);
        }
        let mut path = match self.nested {
            Some(caller) => Path::trace(memory, context, caller),
            None => {
                let look_up = || Caller::of_call(handle_type, memory, context, self.walks);
                Path::of_call(memory, context, resource, *self.caller.get_or_insert_with(look_up))
            }
        };
        let from = self.nested.unwrap_or(context.caller);
        let writer = self.writer.insert(writer.or_else(|| SourceWriter::open(context))?);
        let site = writer.site_for(what, &path)?;
        if resource == Resource::Device && writer.wants_first_stack(site, &path) {
            path.stack = stack_of_call(memory, context, from);
        }
        Some(writer.record_at(site, what, amount, &mut path))
    }

    fn free(&mut self, allocation: Allocation) {
        self.has_freed = true;
        self.deallocator().free(allocation);
    }

    fn free_both(&mut self, both: [Allocation; 2]) {
        self.has_freed = true;
        self.deallocator().free_all(&both);
    }

    fn transfer(&mut self, allocation: Allocation, holder: Actor) -> Allocation {
        self.writer = None;
        sites::transfer(allocation, holder).unwrap_or(allocation)
    }

    fn out_of_memory(&mut self) {
        status::stop(Event::OutOfMemory);
    }

    fn hand_out_descriptor(&mut self, descriptor: i32, holder: Actor) {
        let by = self.deallocator();
        descriptors::hand_out(descriptor, by, || {
            self.record(Resource::Fd, None, 1, holder, ParentId::NONE)
        });
    }
}
