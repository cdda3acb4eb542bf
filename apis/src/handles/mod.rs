//! Handles and device memory: who holds what.
//!
//! `table` lists what each vendor function creates, retains or releases, as a [`Rule`]. The
//! [`Registry`] applies rules to calls and tells a [`Recorder`] of each allocation and each free.
//! [`covers`] and [`pins`] answer the verdicts' questions about the table.
//!
//! The registry keeps the live [`objects`], and in `state` whatever else it must know of a driver.
//!
//! It follows each thread's current context from its calls, and never asks the driver. Calls that another must
//! follow, such as `ncclGroupStart`, are compared by their counts.
//!
//! The rules rest on these behaviours, which the probes of `tests/gpu` showed on the H200:
//!
//! | Behaviour | So gputrack |
//! |---|---|
//! | cuFFT's handles start at 1, and are reused | takes a value that comes back for a new plan |
//! | A failed `cufftPlanMany` writes handle 0, and leaves nothing to destroy | counts no plan |
//! | A pool caches freed memory until a synchronisation | counts what was requested and not freed, and not what the pool holds |
//! | Destroying a graph does not free the memory that its launch allocated | frees no memory with a graph |
//! | Stream-ordered allocations and cuFFT plans survive `cudaDeviceReset` | keeps counting them |
//! | A non-blocking `ncclCommInitRankConfig` returns `ncclInProgress`, with the handle written | takes that status for success |
//! | On NVIDIA's OpenCL, an open event holds a reference to its context | lets a forgotten event explain a context's memory |

pub mod brackets;
pub mod evidence;
pub mod objects;
mod pairs;
mod recorder;
mod registry;
mod rule;
mod state;
mod table;

pub use evidence::{covers, pins};
pub use objects::live::applications_objects;
pub use pairs::{Step, pairs};
pub use recorder::Recorder;
pub use registry::{Concerns, Pending, Registry};
pub use rule::Rule;
pub use state::contexts::ThreadScope;
pub use table::rule;

#[derive(Debug)]
pub struct HandleType {
    /// As in reports, and as a noun in sentences: `plan`, `event`.
    pub name: &'static str,
}

/// On whose behalf a call is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Actor {
    Application,
    Library,
}

/// One call in flight, as the shim sees it.
pub trait Call {
    /// Integer-class arguments count from 1: the registers, then the words on the stack.
    fn arg(&self, position: usize) -> u64;
    /// Before the call: points a null argument at a zeroed word that lasts as long as the call.
    /// From then on, `arg` gives that word's address.
    fn supply_out_arg(&mut self, position: usize);
    /// None where the address is not readable.
    fn read_u32(&self, address: u64) -> Option<u32>;
    fn read_u64(&self, address: u64) -> Option<u64>;
    fn actor(&self) -> Actor;
    /// Tells two loaded copies of a library apart.
    fn library_instance(&self) -> u32;
    /// For a nested call: whether the application passed this pointer to the outermost call,
    /// and gets what this call leaves there as it is.
    fn is_outer_argument(&self, pointer: u64) -> bool;
}

#[cfg(test)]
mod tests;
