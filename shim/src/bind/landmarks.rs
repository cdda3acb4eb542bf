//! Modules that are there from start to end.

use std::ops::Range;
use std::sync::OnceLock;

#[derive(Default)]
pub struct Landmarks {
    pub program: Range<usize>,
    pub shim: Range<usize>,
    /// Where the program's malloc is, and that module's name.
    pub allocator: Range<usize>,
    pub allocator_name: String,
    pub allocator_is_glibc: bool,
    /// Whether all of its functions reach the shim: a block whose free is missed would look leaked.
    pub allocator_is_hooked: bool,
}

pub(super) static LANDMARKS: OnceLock<Landmarks> = OnceLock::new();

/// None until a GPU library turns up.
#[inline(always)]
pub fn landmarks() -> Option<&'static Landmarks> {
    LANDMARKS.get()
}

pub fn are_frees_seen() -> bool {
    landmarks().is_some_and(|known| known.allocator_is_hooked)
}
