//! Records what is kept outside GPU calls under a source of its own, from the first GPU call on.
//!
//! It needs no record of the thread: most that come here never make a GPU call.

use super::heap::survivors::{BLOCKS, keep};
use super::sites::allocation::Allocation;
use super::sites::call_path::Path;
use super::sites::site_index::SourceSites;
use super::sites::{Deallocator, SourceWriter, What, unrecorded};
use super::{sources, standby, timeline};
use crate::arch::Registers;
use crate::regions;
use gputrack_apis::handles::Actor;
use gputrack_ledger::Site;
use gputrack_report::Resource;

/// Whether the first GPU call has been made.
pub fn is_watched() -> bool {
    sources::outside().is_some()
}

pub fn record(resource: Resource, size: u64, caller: Registers) -> Option<Allocation> {
    let source = sources::outside()?;
    timeline::keep_up(timeline::During::OtherWork);
    let what =
        What { holder: Actor::Application, flags: Site::BETWEEN_CALLS, ..What::of(resource) };
    if standby::is_on() {
        return unrecorded::add(source, what, size);
    }
    let mut path = Path::outside_calls(source, resource, caller);
    SourceWriter::outside_calls(source, regions::current(caller.ip))?.record(what, size, &mut path)
}

/// A heap block that stands for `estimate` bytes.
#[inline(never)]
pub fn sampled(block: usize, estimate: u64, caller: Registers) -> Option<()> {
    let allocation = record(Resource::Host, estimate, caller)?;
    keep(block, &[allocation], Deallocator::new(None, 0));
    Some(())
}

pub fn owns(allocation: Allocation) -> bool {
    allocation.site().is_some() && sources::outside() == Some(allocation.source())
}

/// Marks the site of a block that a call was given as it makes an object, which may then hold it.
pub fn note_given(word: usize) -> Option<()> {
    let allocation = BLOCKS.get(word).filter(|&allocation| owns(allocation))?;
    SourceSites::lock(allocation.source())?.site(allocation.site()?).flags |= Site::GIVEN_TO_CALLS;
    Some(())
}
