//! Objects that look like the application's, but that a library asked for which isn't watched.
//!
//! Either that library lost them, or they belong to an object of its own that the application forgot.

use super::case::Case;
use crate::model::names::{brief_name, file_name, library_name};
use crate::model::{Frame, FrameRole, Maker};
use gputrack_apis::habits::is_go_between;
use gputrack_apis::{Ecosystem, FAMILIES, base_name, static_function};

/// Their prefixes are short enough for an application's own functions to share.
const RUNTIMES: [&str; 3] = ["cudart", "cuda", "hip"];

impl Case<'_> {
    /// Who made a finding's objects, if not the application.
    pub fn other_maker(&self, index: usize) -> Option<Maker> {
        if self.own_code(index).is_some() {
            return None;
        }
        let frames = self.findings[index].stacks.first().into_iter().flat_map(|s| &s.frames);
        let callers: Vec<&Frame> = frames.filter(|frame| frame.role == FrameRole::User).collect();
        linked_statically(&callers).or_else(|| {
            let path = &self.calling_library(index)?.path;
            (!is_go_between(file_name(path))).then(|| unlisted(path, &callers))
        })
    }
}

/// Vendors' archives have symbols but no source lines, unlike a user's `cublasCheck`.
fn linked_statically(callers: &[&Frame]) -> Option<Maker> {
    let module = &callers.first()?.module;
    let beneath_the_user = callers.iter().take_while(|f| f.module == *module && f.file.is_none());
    let names = beneath_the_user.filter_map(|frame| frame.function.as_deref());
    let entries = names.filter(|name| !name.contains('(')).filter_map(|name| {
        let mut libraries = FAMILIES.iter().filter(|family| {
            matches!(family.ecosystem, Ecosystem::Cuda | Ecosystem::Hip)
                && !RUNTIMES.contains(&family.name)
                && (family.name != "cufft" || static_function(name).is_some())
        });
        // The longer prefix of two, such as cuBLASLt's, comes later.
        let first = libraries.find(|family| family.has_function(name))?;
        let later = libraries.find(|f| f.ecosystem == first.ecosystem && f.has_function(name));
        Some((name, later.unwrap_or(first)))
    });
    let (name, family) = entries.last()?;
    Some(Maker::LinkedStatically { library: family.title, function: base_name(name).to_owned() })
}

fn unlisted(path: &str, callers: &[&Frame]) -> Maker {
    let inside = callers.iter().take_while(|frame| frame.module.as_deref() == Some(path));
    let entry = inside.last().copied().and_then(brief_name);
    let prefix = entry.as_deref().and_then(prefix_of).map(str::to_owned);
    Maker::Unlisted { library: library_name(path).to_owned(), prefix }
}

/// The `magma` of `magma_init`, and the `nvshmem` of `nvshmemInit`.
fn prefix_of(function: &str) -> Option<&str> {
    let end = function.find(|letter: char| !letter.is_ascii_lowercase()).unwrap_or(function.len());
    Some(&function[..end]).filter(|prefix| !prefix.is_empty() && !function.contains("::"))
}
