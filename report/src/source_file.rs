//! Reads the user's source files, which a ledger or a report only names.

use gputrack_ledger::Origin;
use std::path::Path;

const LARGEST: u64 = 4 << 20;
/// A report can name any file, so only lines of these are shown.
const SOURCES: [&str; 9] = ["py", "c", "cc", "cpp", "cu", "h", "hpp", "cuh", "rs"];
const LONGEST_LINE: usize = 160;

/// None for anything but a regular file of a source's size.
pub fn read(file: &Path) -> Option<String> {
    file.metadata().ok().filter(|it| it.is_file() && it.len() <= LARGEST)?;
    Some(String::from_utf8_lossy(&std::fs::read(file).ok()?).into_owned())
}

/// The text of a line, if it is the user's own and the file is at hand.
pub fn line(file: &Path, number: u32) -> Option<String> {
    let is_own = Origin::of(file.to_str()?, "") == Origin::Own;
    (is_own && SOURCES.contains(&file.extension()?.to_str()?)).then_some(())?;
    let text = read(file)?;
    let line = text.lines().nth(number.checked_sub(1)? as usize)?;
    Some(line.trim().chars().take(LONGEST_LINE).collect())
}
