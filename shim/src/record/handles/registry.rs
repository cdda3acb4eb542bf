//! The handle registry, and a recorder for it that needs no call in flight.

use super::young_objects::{YOUNG_OBJECTS, YoungObject};
use crate::record::sites;
use crate::record::sites::Deallocator;
use crate::record::sites::allocation::Allocation;
use crate::record::sites::backdating::Backdater;
use crate::sys::{Lock, PerProcess, status};
use gputrack_apis::handles::objects::{Entry, Key, ParentId};
use gputrack_apis::handles::{Actor, HandleType, Recorder, Registry};
use gputrack_ledger::Event;
use gputrack_report::Resource;

pub static REGISTRY: PerProcess<Lock<Registry<Allocation>>> = PerProcess::new();

/// Empties the registry. Each is given as its inverted value, and its allocations.
pub fn take_applications_objects() -> Vec<(usize, [Option<Allocation>; 2])> {
    let mut objects = Vec::new();
    if let Some(registry) = REGISTRY.lock().map(|mut registry| std::mem::take(&mut *registry)) {
        gputrack_apis::handles::applications_objects(&registry, |value, allocations| {
            objects.push((value as usize, allocations))
        });
    }
    objects
}

/// Visits the allocations of the application's objects, each with its object's value.
pub fn each_of_application(mut visit: impl FnMut(usize, Allocation)) -> Option<()> {
    let mut visit = |value: u64, allocations: [Option<Allocation>; 2]| {
        allocations.into_iter().flatten().for_each(|allocation| visit(value as usize, allocation))
    };
    // No young object moves to the registry while that is locked.
    let registry = REGISTRY.lock()?;
    gputrack_apis::handles::applications_objects(&registry, |value, all| visit(!value, all));
    for YoungObject { key, entry, .. } in YOUNG_OBJECTS.all() {
        key.pointer()
            .filter(|_| entry.holder() == Actor::Application)
            .inspect(|&it| visit(it, entry.allocations));
    }
    Some(())
}

/// Records what becomes of objects after the calls that made them.
pub struct LateRecorder {
    by: Deallocator,
    backdater: Backdater,
    pub has_freed: bool,
}

impl LateRecorder {
    #[inline(always)]
    pub fn new(by: Deallocator) -> Self {
        Self { by, backdater: Backdater::default(), has_freed: false }
    }

    /// Gives up the source that the latest young object was recorded under.
    #[inline(always)]
    pub fn close(&mut self) {
        self.backdater.close();
    }

    /// Its entry, with the allocations in the ledger.
    pub fn recorded(&mut self, young: YoungObject) -> Entry<Allocation> {
        let YoungObject { mut entry, birth, shard, is_deferred, .. } = young;
        if is_deferred {
            let writer = self.backdater.at(&birth, shard);
            match writer {
                Some(writer) => {
                    entry.allocations = entry.allocations.map(|due| writer.record_due(due?))
                }
                None => entry.allocations = [None; 2],
            }
        }
        entry
    }
}

impl Recorder for LateRecorder {
    type Allocation = Allocation;

    fn record(
        &mut self,
        _: Resource,
        _: Option<&'static HandleType>,
        _: u64,
        _: Actor,
        _: ParentId,
    ) -> Option<Allocation> {
        None
    }

    #[inline]
    fn free(&mut self, allocation: Allocation) {
        self.close();
        self.has_freed = true;
        self.by.free(allocation);
    }

    fn transfer(&mut self, allocation: Allocation, holder: Actor) -> Allocation {
        self.close();
        sites::transfer(allocation, holder).unwrap_or(allocation)
    }

    fn out_of_memory(&mut self) {
        status::stop(Event::OutOfMemory);
    }

    #[inline]
    fn take_young(&mut self, key: Key) -> Option<Entry<Allocation>> {
        YOUNG_OBJECTS.take_to_register(key).map(|young| self.recorded(young))
    }

    fn end_young(&mut self, parent: ParentId) {
        for young in YOUNG_OBJECTS.take_children(parent) {
            self.recorded(young).free(self);
        }
    }

    #[inline]
    fn count_registered(&mut self, key: Key, change: i8) {
        YOUNG_OBJECTS.count_registered(key, change);
    }
}
