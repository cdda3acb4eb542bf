//! The time, with no call to libc.

use rustix::time::{ClockId, clock_gettime};

#[inline(always)]
pub fn nanoseconds(clock: ClockId) -> u64 {
    let now = clock_gettime(clock);
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}
