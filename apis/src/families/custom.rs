//! Families that the user adds.

use super::family::{Ecosystem, Family, library_stem};
use super::table;

/// Built-in families that scripts for an older release add, which must go on working.
const ONCE_CUSTOM: &[&str] = &["cutensor", "nvjpeg", "rocblas", "hipblaslt", "rocsparse", "rccl"];

impl Family {
    /// Parses a user's `libfoo:prefix`. The family is named `foo`, and is never freed.
    pub fn custom(entry: &str) -> Result<&'static Family, String> {
        let refuse =
            |cause| format!("\"{}\" {cause}; write it like libfoo:foo", entry.escape_debug());
        let (library, prefix) =
            entry.rsplit_once(':').ok_or_else(|| refuse("has no colon before a prefix"))?;
        let (library, prefix) = (library_stem(library.trim()), prefix.trim().trim_end_matches('*'));
        let name = library.strip_prefix("lib").unwrap_or(library);
        if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "_-+.".contains(c)) {
            return Err(refuse("does not start with a library's name"));
        }
        if prefix.is_empty() || !prefix.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_') {
            return Err(refuse("does not end with the start of a function's name"));
        }
        if let Some(built_in) = Family::by_name(name) {
            return if ONCE_CUSTOM.contains(&name) {
                Ok(built_in)
            } else {
                Err(format!("{name} is built in, so \"{}\" is not needed", entry.trim()))
            };
        }
        let leak = |text: String| &*text.leak();
        let name = leak(name.to_owned());
        Ok(Box::leak(Box::new(Family {
            name,
            title: name,
            ecosystem: Ecosystem::Other,
            stack_words: table::MATHS,
            libraries: vec![leak(format!("lib{name}")), name].leak(),
            prefixes: vec![leak(format!("{prefix}*"))].leak(),
        })))
    }
}
