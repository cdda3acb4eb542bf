//! What is known of a finished reproducer. It is kept beside it, for `bundle` and for scripts.

use anyhow::{Context, Result};
use gputrack_report::FindingKey;
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::Path;

pub const FILE: &str = "repro.json";

#[derive(Debug, Serialize, Deserialize)]
pub struct Summary {
    #[serde(flatten)]
    pub key: FindingKey,
    /// "cuFFT 7.0.28".
    pub library_title: String,
    /// The reproducer's rate under gputrack, and the program's.
    pub per_call: f64,
    pub program_per_call: f64,
    /// The files that it is linked with.
    pub libraries: Vec<String>,
    /// The cycle's statements.
    pub cycle: String,
    pub needs_new_threads: bool,
    /// Whether it has the source, a name or the build options of one of the program's kernels.
    pub holds_kernel_source: bool,
    /// The names of the variables that it sets.
    pub variables: Vec<String>,
    /// What it printed of its own growth; None if that showed none.
    pub growth: Option<String>,
}

impl Summary {
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        let read = || Ok::<_, anyhow::Error>(serde_json::from_slice(&fs::read(&path)?)?);
        read().with_context(|| {
            format!("cannot read {}, which `gputrack repro` writes", path.display())
        })
    }
}
