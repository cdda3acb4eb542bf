//! What a framework's memory pool reserves, and how much of that is in use.

use super::Resource;
use serde::{Deserialize, Serialize};

/// One pool's memory on one device.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pool {
    pub name: String,
    pub process: Option<usize>,
    /// None where all devices are added up.
    pub device: Option<u32>,
    pub resource: Resource,
    /// At the end of the work.
    #[serde(flatten)]
    pub usage: Usage,
    pub timeline: Vec<Usage>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// In seconds since the start.
    pub time: f64,
    /// None for a pool that can't be seen into.
    pub in_use: Option<u64>,
    pub reserved: u64,
    /// The part of `in_use` that a pinned pool has added to what was asked for.
    pub rounding: u64,
    /// The part of `reserved` that graphs' private pools have.
    pub for_graphs: u64,
}
