//! The live view of a folder's processes.
//!
//! `words` has all that it says. `screen` draws that in a terminal, by the `state` that keys change,
//! and `text` prints it once.

mod screen;
mod state;
mod text;
mod words;

pub use screen::draw;
pub use state::{Action, State};
pub use text::text;
