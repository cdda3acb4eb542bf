//! The objects that the application still holds, for a search for pointers to them.

use crate::handles::registry::Registry;

/// Visits each that has a pointer for its value, with that value inverted, and its allocations.
pub fn applications_objects<A: Copy>(
    registry: &Registry<A>,
    mut visit: impl FnMut(u64, [Option<A>; 2]),
) {
    // A block's handle is no address in it, so its allocation takes the place of a handle's.
    let blocks = registry.virtual_memory.held_by_handle().map(|(handle, it)| (handle, [it, None]));
    let all = registry.entries.held_by_application().chain(blocks);
    all.for_each(|(value, allocations)| visit(!value.reveal(), allocations));
}
