//! The file descriptors that GPU calls have opened.
//!
//! A close that is missed does little harm: the number is soon reused, which replaces its entry.

use super::charge::Charge;
use super::sites::{self, What};
use super::{STATE, ledger};
use crate::arch::Registers;
use crate::sys::Lock;
use gputrack_core::report::Resource;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(bytemuck::Zeroable)]
pub struct Descriptors {
    any: AtomicBool,
    open: Lock<BTreeMap<i32, Charge>>,
}

pub fn any_tracked() -> bool {
    STATE.descriptors.any.load(Relaxed)
}

pub fn opened(descriptor: i32, caller: Registers) -> Option<()> {
    let charge = ledger::is_own().then(|| sites::charge(What::of(Resource::Fd), 1, caller))??;
    STATE.descriptors.any.store(true, Relaxed);
    let stale = STATE.descriptors.open.lock()?.insert(descriptor, charge)?;
    sites::refund(stale, 0);
    Some(())
}

pub fn closed(descriptor: i32, caller: usize) -> Option<()> {
    let mut open = STATE.descriptors.open.lock()?;
    open.get(&descriptor).filter(|_| ledger::is_own())?;
    sites::refund(open.remove(&descriptor)?, caller);
    Some(())
}
