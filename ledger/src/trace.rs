//! The trace of arguments, which the shim writes for `gputrack repro` and at no other time.
//!
//! The shim knows no prototype. The command leaves it a [`Recipe`] for each function of interest,
//! and gets back one line of JSON, a [`Record`], for each outermost call of one.

use gputrack_apis::without_stream_suffix;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Names the folder that has the recipes and gets the traces.
pub const FOLDER: &str = "GPUTRACK_TRACE";
pub const RECIPES: &str = "recipes.json";
/// A trace ends once it is this long: about a million calls.
pub const MAX_BYTES: u64 = 128 << 20;
/// How many of a call's floating-point arguments can be recorded.
pub const MAX_FLOATS: usize = 4;

pub fn file(folder: &Path, pid: u32) -> PathBuf {
    folder.join(format!("{pid}.trace"))
}

/// The name under which a symbol's recipe is listed. `<<<...>>>` calls `__cudaLaunchKernel`.
pub fn listed_name(symbol: &str) -> &str {
    without_stream_suffix(symbol).trim_start_matches('_')
}

pub type Recipes = BTreeMap<String, Recipe>;

#[derive(Debug, Serialize, Deserialize)]
pub struct Recipe {
    /// How many words the function's integer arguments and structures take.
    pub words: usize,
    /// How many floating-point arguments it takes.
    pub floats: usize,
    /// A release is recorded before it runs, since another thread may then be given its handle.
    pub is_early: bool,
    /// The arguments to follow, counted from 0, and how far.
    pub reads: Vec<(usize, Extent)>,
}

/// How much a pointer points to. Numbers in fields name other arguments.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Extent {
    Bytes(usize),
    Elements {
        count: usize,
        bytes_each: usize,
    },
    Text,
    /// Several strings, to be joined.
    Texts {
        count: usize,
        lengths: usize,
    },
    /// Pairs of words, up to a key of 0.
    Properties,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Record {
    #[serde(rename = "f")]
    pub symbol: String,
    #[serde(rename = "t")]
    pub thread: u32,
    #[serde(rename = "a")]
    pub words: Vec<u64>,
    /// The bits of the floating-point arguments. The call does not keep their registers, so they
    /// are written before it, in a record that has nothing else but the thread.
    #[serde(rename = "x", default, skip_serializing_if = "Vec::is_empty")]
    pub floats: Vec<u64>,
    /// 0 in an early record.
    #[serde(rename = "r")]
    pub result: u64,
    /// What could be read, by argument.
    #[serde(rename = "m")]
    pub memory: Vec<(usize, Vec<u8>)>,
}
