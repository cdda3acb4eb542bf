//! A thread's side of the trampoline's [fast path](crate::arch::FastPath).

use super::thread::Thread;
use crate::arch::{Frame, MAX_STACK_ARGUMENTS, Registers};
use crate::record::{standby, timeline};
use crate::regions;
use crate::sys::{local, status};
use gputrack_ledger::SourceId;
use std::sync::atomic::Ordering::Relaxed;

impl Thread {
    /// Lets the trampoline begin plain calls by itself. The thread must have counted one.
    pub fn open_fast_path(&self) {
        let fast_path = &local().fast_path;
        self.counter.show_shard(fast_path);
        fast_path.gate.set(status::gate());
        fast_path
            .ceiling
            .set(self.stack.end.saturating_sub(Frame::TO_ARGUMENTS + MAX_STACK_ARGUMENTS));
    }

    /// For a plain call in standby. The trampoline's own count stays shut until the thread wakes.
    pub fn skip_plain_calls(&self) {
        local().fast_path.skips.set(standby::CALLS_TO_SKIP);
        local().fast_path.next_sample.set(0);
        timeline::keep_up(timeline::During::Call);
    }

    /// Gives a context to the call that the trampoline has begun, if there is one. Its frame is not
    /// read, since it may have been jumped out of.
    #[inline(always)]
    pub(crate) fn with_pending_call(&mut self) -> &mut Self {
        let fast_path = &local().fast_path;
        if fast_path.is_pending.get() {
            fast_path.is_pending.set(false);
            // SAFETY: the trampoline has stored the address of a static.
            let (hook, base) = (unsafe { &*fast_path.hook.get() }, fast_path.base.get());
            let (ip, fp) = (fast_path.return_address.get(), fast_path.caller_fp.get());
            let caller = Registers { ip, sp: base + Frame::TO_ARGUMENTS, fp };
            self.push_first(
                SourceId(hook.source.load(Relaxed)),
                regions::current(ip),
                base,
                caller,
                hook.next(),
            );
        }
        self
    }
}
