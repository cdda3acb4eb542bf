//! Keeps the ledger.
//!
//! [`call`] brackets each GPU call with a context ([`contexts`]) on its [`thread`]. A heap block
//! starts in that thread's [`nursery`], where most die unrecorded, in the call or
//! [`lingering`] after it; the rest move to the shared
//! [`blocks`] table and are charged to one of their row's [`sites`]. [`handles`], [`mappings`],
//! [`descriptors`] and [`workers`] charge the other resources the same way.
//!
//! Locks are taken in this order: a resource's table, a row's sites, then any one of the rest.

pub mod blocks;
pub mod call;
mod call_path;
mod charge;
pub mod contexts;
pub mod descriptors;
mod handles;
pub mod host;
pub mod ledger;
pub mod ledger_file;
pub mod lingering;
pub mod mappings;
mod nursery;
mod rows;
pub mod sites;
pub mod thread;
pub mod totals;
mod unwind;
pub mod workers;

use crate::sys::{Lock, Wiped};

/// The state of this process's recording, all of which a forked child starts without.
#[derive(bytemuck::Zeroable)]
struct State {
    young: nursery::Young,
    blocks: blocks::Blocks,
    sites: sites::Sites,
    wanted: call_path::Wanted,
    short_lived: lingering::ShortLived,
    rows: rows::Rows,
    ledger: ledger::State,
    threads: Lock<thread::Pool>,
    unwinder: Lock<unwind::Unwinder>,
    handles: Lock<gputrack_core::handles::Book<charge::Charge>>,
    mappings: mappings::Mappings,
    descriptors: descriptors::Descriptors,
    totals: totals::Sampler,
}

static STATE: Wiped<State> = Wiped::new();

pub fn enlist() {
    STATE.enlist();
}
