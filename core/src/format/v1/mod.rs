//! Version 1: sections of a fixed size, and sites numbered in 16 bits.

pub mod evidence;
pub mod layout;
pub mod migrate;
pub mod read;
pub mod records;
pub mod tally;
