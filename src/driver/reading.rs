//! What a driver says at one moment.

use std::collections::BTreeMap;

#[derive(Default)]
pub struct Reading {
    /// By process ID.
    pub processes: BTreeMap<u32, Use>,
    /// What all processes together use of each of NVML's devices.
    pub devices: Vec<Option<Use>>,
}

/// Of one or more devices, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Use {
    pub used: u64,
    /// On the fullest of them.
    pub free: Option<u64>,
}

impl Use {
    pub fn add(&mut self, used: u64, free: Option<u64>) {
        (self.used, self.free) = (self.used + used, self.free.into_iter().chain(free).min());
    }
}
