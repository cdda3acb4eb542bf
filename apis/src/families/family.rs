//! One library's API, and how its files and functions are named.

use super::symbol::base_name;

/// Families of one ecosystem can hold each other's objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ecosystem {
    Cuda,
    OpenCl,
    Hip,
    LevelZero,
    Vulkan,
    /// A family that stands alone, as each that the user added does.
    Other,
}

#[derive(Debug)]
pub struct Family {
    /// As in reports: `cufft`.
    pub name: &'static str,
    /// As the vendor writes it: `cuFFT`.
    pub title: &'static str,
    pub ecosystem: Ecosystem,
    /// How many words of stack arguments to copy for a call: 32 or 64.
    pub stack_words: usize,
    /// Library names up to `.so`. A final `*` stands for any ending.
    pub(super) libraries: &'static [&'static str],
    /// How the functions' names start. A final `*` stands for any ending; without it, a capital
    /// must follow, which keeps `cudbgApiInit` out of `cu`.
    pub(super) prefixes: &'static [&'static str],
}

impl Family {
    /// Whether an exported function of this family's library is part of the API.
    pub fn has_function(&self, symbol: &str) -> bool {
        let name = if symbol.starts_with('_') { base_name(symbol) } else { symbol };
        self.prefixes.iter().any(|prefix| match prefix.strip_suffix('*') {
            Some(start) => name.starts_with(start) || symbol.starts_with(start),
            None => name
                .strip_prefix(prefix)
                .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase())),
        })
    }

    pub fn first_library(&self) -> &'static str {
        self.libraries[0]
    }

    pub(super) fn has_library(&self, stem: &str) -> bool {
        self.libraries.iter().any(|pattern| match pattern.strip_suffix('*') {
            Some(start) => stem.starts_with(start),
            None => stem == *pattern,
        })
    }
}

/// A library's name without folder, version, or the hashes that wheel builders add to a copy.
pub(super) fn library_stem(path: &str) -> &str {
    let file = path.rsplit('/').next().unwrap_or(path);
    let mut stem = file.split(".so.").next().unwrap_or(file).trim_end_matches(".so");
    while let Some((rest, hash)) = stem.rsplit_once(['-', '.'])
        && hash.len() >= 8
        && hash.bytes().all(|b| b.is_ascii_hexdigit())
    {
        stem = rest;
    }
    stem
}
