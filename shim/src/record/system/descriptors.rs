//! The file descriptors that GPU calls have opened.
//!
//! A close that is missed does little harm: the number is soon reused, which replaces its entry.

use crate::arch::Registers;
use crate::record::calls::threads;
use crate::record::ledger::ledger_file;
use crate::record::sites::allocation::Allocation;
use crate::record::sites::{Deallocator, What};
use crate::sys::{Lock, PerProcess};
use gputrack_report::Resource;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(bytemuck::Zeroable)]
pub struct Descriptors {
    any: AtomicBool,
    open: Lock<BTreeMap<i32, Allocation>>,
}

pub(crate) static DESCRIPTORS: PerProcess<Descriptors> = PerProcess::new();

pub fn any_tracked() -> bool {
    DESCRIPTORS.any.load(Relaxed)
}

pub fn opened(descriptor: i32, caller: Registers) -> Option<()> {
    let record = || threads::with(|thread| thread.record(What::of(Resource::Fd), 1, caller));
    let allocation = ledger_file::is_own().then(record)??;
    DESCRIPTORS.any.store(true, Relaxed);
    let stale = DESCRIPTORS.open.lock()?.insert(descriptor, allocation)?;
    threads::deallocator(0).free(stale);
    Some(())
}

/// Records a descriptor anew, for the caller that a GPU call has given it to.
pub fn hand_out(
    descriptor: i32,
    by: Deallocator,
    record: impl FnOnce() -> Option<Allocation>,
) -> Option<()> {
    let mut open = DESCRIPTORS.open.lock().filter(|_| ledger_file::is_own())?;
    if let Some(as_opened) = open.remove(&descriptor) {
        by.free(as_opened);
    }
    DESCRIPTORS.any.store(true, Relaxed);
    open.insert(descriptor, record()?);
    Some(())
}

pub fn closed(descriptor: i32, caller: usize) -> Option<()> {
    let mut open = DESCRIPTORS.open.lock()?;
    open.get(&descriptor).filter(|_| ledger_file::is_own())?;
    threads::deallocator(caller).free(open.remove(&descriptor)?);
    Some(())
}
