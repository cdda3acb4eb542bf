//! The objects that the application still holds, for a search for pointers to them.

use super::book::Book;

/// Visits each that has a pointer for its value, with that value inverted, and its charges.
pub fn applications_objects<C: Copy>(book: &Book<C>, mut visit: impl FnMut(u64, [Option<C>; 2])) {
    book.entries.held_by_application().for_each(|(value, charges)| visit(!value.reveal(), charges));
}
