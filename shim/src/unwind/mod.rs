//! Walks the program's stack by its unwind tables. No bad table can make it fault.

mod callers;
mod return_slots;
mod walk;

pub use callers::{RecentWalks, hash_of_callers};
pub use return_slots::{forget, known_second_caller, second_caller, second_caller_on_any_stack};
pub use walk::{Stack, UNWINDER, capture, is_inside, may_be_in_signal_handler};
