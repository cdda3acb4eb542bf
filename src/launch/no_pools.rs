//! Turns frameworks' pools off, so that each array is a GPU call.

use anyhow::{Context, Result};
use gputrack_apis::pools::SWITCHES;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::{env, fs};
use tempfile::TempDir;

/// The folder must outlive the program.
pub fn turn_pools_off(command: &mut Command) -> Result<TempDir> {
    let mut folder = tempfile::Builder::new();
    let folder = folder.prefix("gputrack-no-pools-").permissions(PermissionsExt::from_mode(0o755));
    let folder = folder.tempdir().context("cannot make a folder for --no-pools")?;
    let script = folder.path().join("sitecustomize.py");
    fs::write(&script, include_str!("sitecustomize.py"))
        .with_context(|| format!("cannot write {}", script.display()))?;
    let inherited = env::var_os("PYTHONPATH").filter(|path| !path.is_empty());
    let others = inherited.iter().flat_map(env::split_paths);
    let path = env::join_paths([folder.path().to_owned()].into_iter().chain(others))?;
    command.envs(SWITCHES).env("PYTHONPATH", path);
    Ok(folder)
}
