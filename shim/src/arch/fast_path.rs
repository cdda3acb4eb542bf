//! What the trampoline needs to begin and end a plain call by itself, with no call to the shim.
//!
//! It only counts the call, and notes where it is. Most allocate nothing, and never get a context.

use super::frame::Hook;
use std::cell::Cell;
use std::sync::atomic::AtomicU32;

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

/// The body of a trampoline, from its lines. They can name the offsets of all that it works with,
/// which its module must have imported.
macro_rules! trampoline_body {
    ($($line:expr,)*) => {
        std::arch::naked_asm!(
            $($line,)*
            personality = sym $crate::arch::PERSONALITY, before = const BEFORE, after = const AFTER,
            frame = const FRAME, below = const MAX_STACK_ARGUMENTS,
            hook = const HOOK, extra = const EXTRA, result = const RESULT,
            stack_bytes = const offset_of!(Frame, stack_bytes),
            stamp = const offset_of!(Hook, stamp), source = const offset_of!(Hook, source),
            plain_stack_bytes = const offset_of!(Hook, plain_stack_bytes),
            total = const shard::TOTAL, recent = const shard::RECENT, of_sources = const shard::CALLS,
            busy = const in_local::BUSY, forks = const in_local::FORKS,
            base = const in_local::FAST_PATH + offset_of!(FastPath, base),
            lowest_sp = const in_local::FAST_PATH + offset_of!(FastPath, lowest_sp),
            ceiling = const in_local::FAST_PATH + offset_of!(FastPath, ceiling),
            calls = const in_local::FAST_PATH + offset_of!(FastPath, calls),
            next_sample = const in_local::FAST_PATH + offset_of!(FastPath, next_sample),
            skips = const in_local::FAST_PATH + offset_of!(FastPath, skips),
            gate = const in_local::FAST_PATH + offset_of!(FastPath, gate),
            shard = const in_local::FAST_PATH + offset_of!(FastPath, shard),
            is_shard_shared = const in_local::FAST_PATH + offset_of!(FastPath, is_shard_shared),
            is_pending = const in_local::FAST_PATH + offset_of!(FastPath, is_pending),
            pending_hook = const in_local::FAST_PATH + offset_of!(FastPath, hook),
            return_address = const in_local::FAST_PATH + offset_of!(FastPath, return_address),
            caller_fp = const in_local::FAST_PATH + offset_of!(FastPath, caller_fp),
        )
    };
}

pub(super) use trampoline_body;
