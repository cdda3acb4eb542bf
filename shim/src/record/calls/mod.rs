//! Knows which GPU call each thread is in.
//!
//! [`call`] brackets each GPU call with a [`context`] in its [`thread`]'s record, and [`loads`] does
//! the same for a library's constructors. [`threads`] hands the records out.

mod arguments;
pub mod call;
pub mod callers;
pub mod context;
mod fast_path;
pub mod first_time;
pub mod in_flight;
pub mod loads;
pub mod thread;
pub mod threads;
mod unheard_jumps;
