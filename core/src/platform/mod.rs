//! The machine and the loaded libraries, read from files.
use crate::report::{Library, Platform, Process, Warning};

/// A file that the process had loaded at some time.
#[derive(Clone, Debug, Default)]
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

/// Whether a variable belongs in a report.
pub fn is_reported_variable(_name: &str) -> bool {
    false
}
/// The rank that a launcher gave the process.
pub fn rank(_variable: impl Fn(&str) -> Option<String>) -> Option<u32> {
    None
}
/// Reads the machine's description. The caller fills in `glibc` and `allocator`.
pub fn machine(_process: &Process) -> Platform {
    Platform::default()
}
pub fn libraries(_files: &[LoadedFile]) -> Vec<Library> {
    Vec::new()
}
pub fn install_warnings(
    _files: &[LoadedFile],
    _libraries: &[Library],
    _process: &Process,
) -> Vec<Warning> {
    Vec::new()
}
