//! The GPU API families: which libraries belong to each, and which of their symbols are the API.

mod families;
mod lookup;
mod static_runtime;
mod symbol;

pub use families::FAMILIES;
pub use lookup::{Lookup, lookup, versioned_symbol};
pub use static_runtime::{STATIC_MARKERS, static_function};
pub use symbol::base_name;
pub(crate) use symbol::without_stream_suffix;

/// Families of one ecosystem can hold each other's objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ecosystem {
    Cuda,
    OpenCl,
    Hip,
    LevelZero,
    Vulkan,
    /// A family that the user added.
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
    libraries: &'static [&'static str],
    /// How the functions' names start. A final `*` stands for any ending; without it, a capital
    /// must follow, which keeps `cudbgApiInit` out of `cu`.
    prefixes: &'static [&'static str],
}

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
        if Family::by_name(name).is_some() {
            return Err(format!("{name} is built in, so \"{}\" is not needed", entry.trim()));
        }
        let leak = |text: String| &*text.leak();
        let name = leak(name.to_owned());
        Ok(Box::leak(Box::new(Family {
            name,
            title: name,
            ecosystem: Ecosystem::Other,
            stack_words: families::MATHS,
            libraries: vec![leak(format!("lib{name}")), name].leak(),
            prefixes: vec![leak(format!("{prefix}*"))].leak(),
        })))
    }

    /// A built-in family.
    pub fn by_name(name: &str) -> Option<&'static Family> {
        FAMILIES.iter().find(|family| family.name == name)
    }

    /// The family of a loaded library, from its soname or file name, or else from what it defines.
    pub fn of_library(
        names: &[&str],
        defines: &dyn Fn(&str) -> bool,
        custom: &[&'static Family],
    ) -> Option<&'static Family> {
        let named = names.iter().map(|name| library_stem(name)).find_map(|stem| {
            custom.iter().copied().chain(FAMILIES).find(|family| family.has_library(stem))
        });
        named.or_else(|| Family::by_name("opencl").filter(|_| supplies_opencl(names, defines)))
    }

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

    fn has_library(&self, stem: &str) -> bool {
        self.libraries.iter().any(|pattern| match pattern.strip_suffix('*') {
            Some(start) => stem.starts_with(start),
            None => stem == *pattern,
        })
    }
}

/// Whether a library takes the OpenCL loader's place. A vendor's driver may export the same
/// functions, but is reached through the loader, which is wrapped already.
fn supplies_opencl(names: &[&str], defines: &dyn Fn(&str) -> bool) -> bool {
    let is_driver = |name: &&str| {
        families::OPENCL_DRIVERS.iter().any(|driver| library_stem(name).starts_with(driver))
    };
    ["clGetPlatformIDs", "clCreateContext", "clEnqueueNDRangeKernel"].into_iter().all(defines)
        && !defines("clIcdGetPlatformIDsKHR")
        && !names.iter().any(is_driver)
}

/// A library's name without folder, version, or the hashes that wheel builders add to a copy.
fn library_stem(path: &str) -> &str {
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

#[cfg(test)]
mod tests;
