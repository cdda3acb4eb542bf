//! What held a site's blocks, when the shim last looked.

use super::moment::Tick;
use super::records::{Address, Text};
use super::site::SiteId;
use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

/// One path's share of one site. A site's records from an earlier search no longer count.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Holder {
    pub site: SiteId,
    /// The number of the search, and when it was.
    pub search: u32,
    pub tick: Tick,
    /// In the site's unit.
    pub size: u64,
    pub count: u64,
    pub path: Text,
    /// Whose local variable the path begins with, if it does.
    pub function: Text,
    /// The type and the length of the longest container on the path.
    pub container: Text,
    pub length: u64,
    /// Of its arrays, where they are alike. The shape is a list in JSON.
    pub dtype: Text,
    pub shape: Text,
    /// The container's name as the code has it, the user's file that this belongs to, and the line
    /// that its function begins on, or 0.
    pub name: Text,
    pub file: Text,
    pub line: u32,
    /// An index in [`HOLDS`].
    pub hold: u32,
    /// In place of a path, the place in a module's data that leads to the blocks.
    pub global: Address,
    /// For arrays that were there before `gputrack attach`: their type, and their device plus 1, or 0 on
    /// the host. Their site is in no table.
    pub array: Text,
    pub device: u64,
}

/// How a holder keeps memory.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum Hold {
    #[default]
    Reference,
    /// As small views of larger arrays.
    View,
    /// In a tensor's autograd graph.
    Graph,
    /// As garbage that only the cycle collector frees.
    Cycle,
    /// Through no variable of Python's.
    Native,
}

pub const HOLDS: [Hold; 5] = [Hold::Reference, Hold::View, Hold::Graph, Hold::Cycle, Hold::Native];
