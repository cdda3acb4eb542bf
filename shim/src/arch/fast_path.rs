//! What the trampoline needs to begin and end a plain call by itself, with no call to the shim.
//!
//! It only counts the call, and notes where it is. Most allocate nothing, and never get a context.

use super::frame::Hook;
use std::cell::Cell;
use std::sync::atomic::AtomicU32;

/// Only x86-64's trampoline has one.
#[repr(C)]
pub struct FastPath {
    /// The frame of the thread's only call, if all that runs between `lowest_sp` and there is inside it.
    pub base: Cell<usize>,
    /// A call can begin with its frame between these. `ceiling` is 0 until the thread may take the path.
    pub lowest_sp: Cell<usize>,
    pub ceiling: Cell<usize>,
    /// The thread's calls by any path, and the count at which to sample the process's totals.
    pub calls: Cell<u64>,
    pub next_sample: Cell<u64>,
    /// It has the process's stamp for as long as the path may be taken.
    pub gate: Cell<*const AtomicU32>,
    /// Where calls are counted, as [`shard`] has it, and whether other threads count there too.
    pub shard: Cell<*const ()>,
    pub is_shard_shared: Cell<bool>,
    /// Whether the call at `base` has no context yet. `hook` and the rest are what to make that from.
    pub is_pending: Cell<bool>,
    /// In standby, how many more plain calls are only a jump.
    pub skips: Cell<u32>,
    pub hook: Cell<*const Hook>,
    pub return_address: Cell<usize>,
    pub caller_fp: Cell<usize>,
}

impl FastPath {
    /// Whether code with this stack pointer is surely inside the thread's only call.
    #[inline(always)]
    pub fn encloses(&self, sp: usize) -> bool {
        (self.lowest_sp.get()..self.base.get()).contains(&sp)
    }

    /// Forgets the thread's call and its shard.
    pub fn close(&self) {
        self.ceiling.set(0);
        self.skips.set(0);
        self.is_pending.set(false);
        self.base.set(0);
    }
}

/// Offsets in a shard: of its count of all calls, the sources of its latest 256, and each source's count.
pub mod shard {
    pub const TOTAL: usize = 0;
    pub const RECENT: usize = 128;
    pub const CALLS: usize = RECENT + 2 * 256;
}

/// Offsets among the thread's own variables.
pub mod in_local {
    pub const BUSY: usize = 1;
    pub const FORKS: usize = 4;
    /// The bytes until the next heap sample.
    pub const TO_NEXT_MARK: usize = 8;
    pub const FAST_PATH: usize = 16;
}
