//! Records what a call in flight hands out.

use super::registry::LateRecorder;
use crate::arch::Registers;
use crate::record::calls::context::Context;
use crate::record::live_sets::{failures, peaks};
use crate::record::sites::allocation::Allocation;
use crate::record::sites::call_path::{Caller, Path, stack_of_call};
use crate::record::sites::{Deallocator, SourceWriter, What};
use crate::record::system::descriptors;
use crate::sys::pages::Reader;
use gputrack_apis::handles::objects::{Created, Entry, Key, ParentId};
use gputrack_apis::handles::{Actor, HandleType, Recorder};
use gputrack_report::Resource;

pub struct CallRecorder<'a> {
    memory: &'a Reader,
    context: &'a Context,
    /// Where a nested call came from.
    nested: Option<Registers>,
    /// Once it has been looked up.
    pub caller: Option<Caller>,
    late: LateRecorder,
    has_recorded: bool,
    bytes: Option<(What, u64)>,
}

impl<'a> CallRecorder<'a> {
    #[inline(always)]
    pub fn new(memory: &'a Reader, context: &'a Context, nested: Option<Registers>) -> Self {
        let late = LateRecorder::new(Deallocator::new(Some(context), 0));
        Self { memory, context, nested, caller: None, late, has_recorded: false, bytes: None }
    }

    /// No table may be locked.
    #[inline]
    pub fn finish(self) {
        let bytes = self.bytes;
        drop(self);
        if let Some((what, size)) = bytes {
            failures::note_success(what.resource, size);
            if what.resource == Resource::Device {
                peaks::after_call(what.device);
            }
        }
    }

    pub fn has_only_freed(&self) -> bool {
        self.late.has_freed && !self.has_recorded
    }

    /// The allocations for its handle and for its bytes.
    pub fn record_for(&mut self, object: &Created) -> [Option<Allocation>; 2] {
        let Created { handle_type, bytes, holder, parent, .. } = *object;
        [
            handle_type.and_then(|of| self.record(Resource::Handle, Some(of), 1, holder, parent)),
            bytes.and_then(|(resource, size)| self.record(resource, None, size, holder, parent)),
        ]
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
        let mut path = match self.nested {
            Some(caller) => Path::trace(memory, context, caller),
            None => {
                let look_up = || Caller::of_call(handle_type, memory, context, None);
                Path::of_call(memory, context, resource, *self.caller.get_or_insert_with(look_up))
            }
        };
        let handle_type = handle_type.map_or("", |of| of.name);
        let device = parent.device().filter(|_| resource == Resource::Device);
        let what = What { handle_type, holder, device, ..What::of(resource) };
        let mut writer = SourceWriter::open(context)?;
        if resource == Resource::Device
            && writer.site(what, &path).is_some_and(|site| writer.wants_first_stack(site, &path))
        {
            path.stack = stack_of_call(memory, context, self.nested.unwrap_or(context.caller));
        }
        self.bytes = resource.is_bytes().then_some((what, amount)).or(self.bytes);
        writer.record(what, amount, &mut path)
    }

    fn free(&mut self, allocation: Allocation) {
        self.late.free(allocation);
    }

    fn transfer(&mut self, allocation: Allocation, holder: Actor) -> Allocation {
        self.late.transfer(allocation, holder)
    }

    fn out_of_memory(&mut self) {
        self.late.out_of_memory();
    }

    fn hand_out_descriptor(&mut self, descriptor: i32, holder: Actor) {
        let by = Deallocator::new(Some(self.context), 0);
        descriptors::hand_out(descriptor, by, || {
            self.record(Resource::Fd, None, 1, holder, ParentId::NONE)
        });
    }

    fn take_young(&mut self, key: Key) -> Option<Entry<Allocation>> {
        let entry = self.late.take_young(key);
        self.late.close();
        entry
    }

    fn end_young(&mut self, parent: ParentId) {
        self.late.end_young(parent);
        self.late.close();
    }

    fn count_registered(&mut self, key: Key, change: i8) {
        self.late.count_registered(key, change);
    }
}
