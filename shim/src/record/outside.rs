//! Charges what is kept outside GPU calls to a row of its own, from the first GPU call on.
//!
//! It needs no record of the thread: most that come here never make a GPU call.

use super::call_path::Path;
use super::charge::Charge;
use super::sites::{Account, Refunder, What};
use super::survivors::keep;
use super::{rows, timeline};
use crate::arch::Registers;
use crate::regions;
use gputrack_core::handles::Actor;
use gputrack_core::report::Resource;

/// Whether the first GPU call has been made.
pub fn is_watched() -> bool {
    rows::outside().is_some()
}

pub fn charge(resource: Resource, size: u64, caller: Registers) -> Option<Charge> {
    let row = rows::outside()?;
    timeline::keep_up(timeline::During::OtherWork);
    let what = What { holder: Actor::Application, is_by_line: true, ..What::of(resource) };
    let mut path = Path::outside_calls(row, resource, caller);
    Account::outside_calls(row, regions::current(caller.ip))?.charge(what, size, &mut path)
}

/// A heap block that stands for `estimate` bytes.
#[inline(never)]
pub fn sampled(block: usize, estimate: u64, caller: Registers) -> Option<()> {
    let charge = charge(Resource::Host, estimate, caller)?;
    keep(block, &[charge], Refunder::new(None, 0), || true);
    Some(())
}

pub fn owns(charge: Charge) -> bool {
    charge.site().is_some() && rows::outside() == Some(charge.row())
}
