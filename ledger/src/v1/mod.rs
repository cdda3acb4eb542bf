//! Version 1: sections of a fixed size, and sites numbered in 16 bits.

mod counters;
mod evidence;
pub mod migrate;
pub mod read;
mod records;
