//! What a driver says at one moment.

use std::collections::BTreeMap;

#[derive(Default)]
pub struct Reading {
    /// By process ID.
    pub processes: BTreeMap<u32, Use>,
    /// What all processes together use of each of NVML's devices.
    pub devices: Vec<Option<Use>>,
    /// By process ID, its places among those devices.
    pub places: BTreeMap<u32, Vec<usize>>,
}

/// Of one or more devices, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Use {
    pub used: u64,
    /// On the fullest of them.
    pub free: Option<u64>,
    /// What other processes use of that one.
    pub others: Option<u64>,
}

impl Use {
    pub fn add(&mut self, device: Self) {
        let is_fuller = self.free.is_none() || device.free.is_some_and(|it| Some(it) < self.free);
        *self = Self { used: self.used + device.used, ..if is_fuller { device } else { *self } };
    }
}
