//! The command's own exit codes.

pub const GROWTH: u8 = 1;
/// Bad usage, unreadable input or nothing measured.
pub const TROUBLE: u8 = 2;
