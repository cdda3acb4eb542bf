//! Every file that has been loaded. Entries are never removed, so stacks outlive their modules.

use crate::notes;
use gputrack_apis::Family;
use gputrack_ledger::Module;
use gputrack_ledger::Stored;
use gputrack_report::Warning;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

const CAPACITY: usize = Module::PLAN.limit;
/// Programs that compile and load code by the thousand must leave room for GPU libraries.
const CAPACITY_FOR_OTHERS: usize = CAPACITY - 512;

pub struct File {
    /// Its place here, and among the ledger's modules.
    pub index: usize,
    pub opened_as: String,
    pub path: String,
    pub build_id: String,
    pub family: Option<&'static Family>,
    /// As in the ledger.
    pub flags: u32,
}

static FILES: [AtomicPtr<File>; CAPACITY] = [const { AtomicPtr::new(null_mut()) }; CAPACITY];

pub fn all() -> impl Iterator<Item = &'static File> {
    // SAFETY: each is null or a leaked box.
    FILES.iter().map_while(|file| unsafe { file.load(Ordering::Acquire).as_ref() })
}

/// The entry for a file, new unless it was loaded before. Only the scan calls it, one at a time.
pub fn register(file: File) -> Option<&'static File> {
    let same = |known: &&File| known.path == file.path && known.build_id == file.build_id;
    all().find(same).or_else(|| {
        let index = all().count();
        let has_room = file.family.is_some() || index < CAPACITY_FOR_OTHERS;
        let Some(place) = FILES.get(index).filter(|_| has_room) else {
            let message = format!(
                "more than {CAPACITY_FOR_OTHERS} files were loaded, so frames in later ones have no name"
            );
            notes::add(Warning::DETAIL_LOST, message);
            return None;
        };
        let file = Box::leak(Box::new(File { index, ..file }));
        place.store(file, Ordering::Release);
        Some(&*file)
    })
}

impl File {
    /// Whether it is a GPU library, or one that a GPU call loaded.
    pub fn is_vendors(&self) -> bool {
        self.flags & Module::STATIC_FAMILY == 0
            && (self.family.is_some() || self.flags & Module::LOADED_IN_CALL != 0)
    }
}
