//! The named stretches of work that each thread is in.
//!
//! [`names`] numbers the names, and merges them where too many differ only by their [`ids`].
//! [`open`] is a thread's open regions, and [`nesting`] makes one small number of them all.
//!
//! A forked child goes on in its parent's regions, and its libraries keep the numbers that they were
//! given. So none of this is cleared, and none of it takes a lock.

mod ids;
pub mod names;
pub mod nesting;
pub mod open;

use crate::python;
use gputrack_ledger::RegionId;
use names::NameId;

/// The regions that this thread is in. `from` is the code that called the shim. It cannot panic.
#[inline(always)]
pub fn current(from: usize) -> RegionId {
    if names::any() { look_up(from) } else { RegionId::NONE }
}

#[inline(never)]
fn look_up(from: usize) -> RegionId {
    let mut region = open::names().fold(RegionId::NONE, nesting::inside);
    python::each_open_region(from, |name| region = nesting::inside(region, NameId(name)));
    region
}
