//! The objects that the application still holds, for a search for pointers to them.

use crate::handles::registry::Registry;

/// Visits each that has a pointer for its value, with that value inverted, and its allocations.
pub fn applications_objects<A: Copy>(
    registry: &Registry<A>,
    mut visit: impl FnMut(u64, [Option<A>; 2]),
) {
    registry
        .entries
        .held_by_application()
        .for_each(|(value, allocations)| visit(!value.reveal(), allocations));
}
