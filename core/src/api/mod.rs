//! The GPU API families.

/// Families on one platform can hold each other's objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stack {
    Cuda,
    OpenCl,
    Hip,
    LevelZero,
    Vulkan,
    Other,
}

#[derive(Debug)]
pub struct Family {
    /// As in reports: `cufft`.
    pub name: &'static str,
    /// As the vendor writes it: `cuFFT`.
    pub title: &'static str,
    pub stack: Stack,
    /// How many words of stack arguments to copy for a call: 32 or 64.
    pub stack_words: usize,
}

/// Where a function that hands out function pointers takes the name and leaves the pointer.
#[derive(Clone, Copy, Debug)]
pub struct Lookup {
    /// Arguments count from 1.
    pub name_arg: usize,
    /// The argument that points to the answer; none where it is the return value.
    pub out_arg: Option<usize>,
    /// The argument with the CUDA version whose ABI is asked for.
    pub version_arg: Option<usize>,
    /// The family of the functions handed out.
    pub family: &'static str,
}

impl Family {
    /// Parses a user's `libfoo:prefix`.
    pub fn custom(_entry: &str) -> Result<&'static Family, String> {
        Err(String::new())
    }
    pub fn by_name(_name: &str) -> Option<&'static Family> {
        None
    }
    /// The family of a loaded library, from its soname or file name, or else from what it defines.
    pub fn of_library(
        _names: &[&str],
        _defines: &dyn Fn(&str) -> bool,
        _custom: &[&'static Family],
    ) -> Option<&'static Family> {
        None
    }
    /// Whether an exported function of this family's library is part of the API.
    pub fn has_function(&self, _symbol: &str) -> bool {
        false
    }
}

/// Symbols of which a file that links a runtime statically defines at least one.
pub const STATIC_MARKERS: &[&str] = &[];
/// The family of a public function of the CUDA runtime or cuFFT, by its exact name.
pub fn static_function(_symbol: &str) -> Option<&'static Family> {
    None
}
/// Drops `_v2`, `_ptsz` and the like.
pub fn base_name(symbol: &str) -> &str {
    symbol
}
pub fn lookup(_symbol: &str) -> Option<Lookup> {
    None
}
/// The exported symbol whose ABI a lookup of `name` at `version` answers with: `cuMemAlloc_v2`.
pub fn versioned_symbol(name: &str, _version: u32) -> String {
    name.to_owned()
}
