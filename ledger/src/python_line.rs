//! A line of Python, and the frame that stands for it in a stack.

use super::records::{Address, Text};
use bytemuck::{Pod, Zeroable};

/// A stack's Python frames follow its native ones, innermost first, and count as outer frames.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct PythonLine {
    pub file: Text,
    pub function: Text,
    pub line: u32,
}

/// The highest module that an address can name, far beyond the limit of their table.
const MODULE: usize = 0xfffe;

impl PythonLine {
    /// The frame for the line at this place in the table.
    pub fn frame(index: usize) -> Address {
        Address::new(Some(MODULE), index as u64)
    }

    /// None for a native frame.
    pub fn index_of(frame: Address) -> Option<usize> {
        (frame.module() == Some(MODULE)).then_some(frame.offset() as usize)
    }
}
