//! Reads the user's source files, which a ledger or a report only names.

use std::path::Path;

const LARGEST: u64 = 4 << 20;

/// None for anything but a regular file of a source's size.
pub fn read(file: &Path) -> Option<String> {
    file.metadata().ok().filter(|it| it.is_file() && it.len() <= LARGEST)?;
    Some(String::from_utf8_lossy(&std::fs::read(file).ok()?).into_owned())
}
