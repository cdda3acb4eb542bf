//! The machine and the loaded libraries, read from files.
//!
//! The shim runs this while the watched program exits, so it starts nothing and asks no GPU.
//! What cannot be read is left out.

mod drivers;
mod hardware;
pub(crate) mod listing;
mod mixed;
mod variables;
mod versions;
mod wheels;

pub use hardware::machine;
pub use mixed::install_warnings;
pub use variables::{is_reported_variable, rank};
pub use versions::libraries;

use std::fs;
use std::path::{Path, PathBuf};

/// A file that the process had loaded at some time.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct LoadedFile {
    /// As the loader opened it.
    pub opened_as: String,
    /// With symbolic links resolved.
    pub path: String,
    pub build_id: Option<String>,
    /// The API family that it supplies, if any.
    pub family: Option<String>,
    /// Whether the family's code is linked into it statically.
    pub static_family: bool,
    /// Whether a GPU call loaded it.
    pub loaded_in_call: bool,
}

impl LoadedFile {
    fn name(&self) -> &str {
        crate::model::names::file_name(&self.path)
    }

    fn folder(&self) -> &Path {
        Path::new(&self.path).parent().unwrap_or(Path::new(""))
    }

    /// Its name in a report: its API family's, or the driver's of which it is a part.
    fn library(&self) -> Option<&str> {
        self.family.as_deref().or_else(|| drivers::part(self.name()))
    }
}

/// Paths come from variables and ledgers, and a pipe among them would block.
fn read(path: impl AsRef<Path>) -> Option<String> {
    const LARGEST: u64 = 16 << 20;
    fs::metadata(&path).ok().filter(|file| file.is_file() && file.len() <= LARGEST)?;
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).trim().to_owned())
}

/// What a folder holds, in order.
fn list(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    paths
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// The rest of the first line that starts with `label`.
fn field<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(label)).map(str::trim)
}

#[cfg(test)]
mod tests;
