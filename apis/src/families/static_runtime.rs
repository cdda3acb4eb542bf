//! Recognises the CUDA runtime, cuFFT and SYCL's Unified Runtime where they are linked into another
//! file.
//!
//! There, a prefix would also match the user's own `cudaCheck`, so NVIDIA's names are listed: they are
//! the exports of CUDA 11.8, 12.9, 13.2 and 13.5, sorted bytewise, one to a line.

use super::{Family, base_name};

const FUNCTIONS: &str = include_str!("static_functions.txt");

/// Symbols of which a file that links a runtime statically defines at least one.
pub const STATIC_MARKERS: &[&str] = &["cudaMalloc", "cudaFree", "cufftDestroy", "urLoaderInit"];

/// The family of a public function of one of those, by its exact name.
pub fn static_function(symbol: &str) -> Option<&'static Family> {
    let name = if symbol.starts_with("__cu") { base_name(symbol) } else { symbol };
    let family = match name.get(..4)? {
        "cuda" => "cudart",
        "cuff" => "cufft",
        // Compilers name the parts that they split off a function with a dot.
        start if start.starts_with("ur") && !symbol.contains('.') => {
            return Family::by_name("unified-runtime").filter(|family| family.has_function(symbol));
        }
        _ => return None,
    };
    Family::by_name(family).filter(|_| is_listed(symbol))
}

/// A binary search in the text itself, so that start-up builds no index.
fn is_listed(symbol: &str) -> bool {
    let mut lines = FUNCTIONS;
    while !lines.is_empty() {
        let start = lines[..lines.len() / 2].rfind('\n').map_or(0, |newline| newline + 1);
        let (line, later) = lines[start..].split_once('\n').unwrap_or((&lines[start..], ""));
        lines = match symbol.cmp(line) {
            std::cmp::Ordering::Less => &lines[..start],
            std::cmp::Ordering::Equal => return true,
            std::cmp::Ordering::Greater => later,
        };
    }
    false
}

#[test]
fn finds_every_listed_function_and_no_other() {
    assert!(FUNCTIONS.lines().is_sorted());
    for name in FUNCTIONS.lines().chain(STATIC_MARKERS.iter().copied()) {
        let family = static_function(name).unwrap_or_else(|| panic!("{name} is not found"));
        assert!(family.has_function(name), "{name}");
    }
    let others =
        "cudaCheck cudaFreeAll cudaFre cufftCheck __cudaRegisterVar urlOpen urUSMFree.cold é ";
    for name in others.split(' ') {
        assert!(static_function(name).is_none(), "{name}");
    }
}
