//! Blocks that outlive their call, but are known to die soon after: an event's, a graph node's.
//!
//! Once a site has emptied often enough, its blocks stay in the nursery past the end of their call,
//! and so cost the ledger nothing. One that is still there some calls later is charged after all,
//! under the call number that it was born with, and its site has to earn the favour again. A site
//! that leaks never empties, so its blocks are always charged at once.

use super::STATE;
use super::call_path::Path;
use super::host;
use super::nursery::Birth;
use super::sites::{Account, What};
use super::thread::{self, Thread};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// How often a site must have been found empty.
pub const EMPTIES_TO_EARN: u32 = 100;

/// A block lingers for between one and two times this many of its thread's calls.
const PATIENCE: u64 = 32;

/// The keys of the paths whose blocks may linger.
#[derive(bytemuck::Zeroable)]
pub struct ShortLived([AtomicU64; 4096]);

impl ShortLived {
    #[inline(always)]
    fn cell(&self, key: u64) -> &AtomicU64 {
        &self.0[(key >> 8) as usize % self.0.len()]
    }

    #[inline(always)]
    pub fn has(&self, key: u64) -> bool {
        self.cell(key).load(Relaxed) == key
    }

    pub fn set(&self, key: u64, short_lived: bool) {
        self.cell(key).store(if short_lived { key } else { 0 }, Relaxed);
    }
}

/// Charges the blocks that have lingered since before the last time that this came round.
#[inline(always)]
pub fn review(thread: &mut Thread) {
    let now = thread.counter.total();
    if now >= thread.nursery.reviewed_at + PATIENCE {
        let last = std::mem::replace(&mut thread.nursery.reviewed_at, now);
        expel(thread, last);
    }
}

/// Charges those born by the thread's call number `until`.
#[inline(never)]
pub fn expel(thread: &mut Thread, until: u64) {
    charge(thread, until);
    thread.nursery.forget_departed(&STATE.young);
}

/// At exit, for threads that may still be running too.
pub fn charge_every_threads() {
    thread::each(|thread| charge(thread, u64::MAX));
}

/// It changes nothing of the thread's: a block is claimed through its cell, as a free would.
fn charge(thread: &Thread, until: u64) {
    let lingering = thread.nursery.lingering(&STATE.young);
    let mut overdue: Vec<_> = lingering.filter(|block| block.birth.thread_call <= until).collect();
    overdue.sort_unstable_by_key(|block| block.birth.thread_call);
    for block in overdue {
        STATE.short_lived.set(block.key, false);
        let Birth { row, row_call, thread_call } = block.birth;
        let (counter, mut path) = (&thread.counter, Path { key: block.key, ..Path::default() });
        let ago = (
            counter.calls(row).saturating_sub(row_call),
            counter.total().saturating_sub(thread_call),
        );
        let account = Account::backdated(row, thread_call as u32, ago);
        if let Some(charge) =
            account.and_then(|mut open| open.charge(What::HOST, block.size as u64, &mut path))
        {
            let address = !block.inverted;
            host::keep(address, &[charge], || STATE.young.cancel(address, block.ticket));
        }
    }
}
