//! Which library a file is. The folders that it happens to lie in say nothing.

/// Where Python's packages are installed.
pub const PACKAGE_FOLDERS: [&str; 2] = ["site-packages", "dist-packages"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Files {
    /// A shared library of this name, in any version.
    Library(&'static str),
    /// All those whose names start so.
    Libraries(&'static str),
    /// The modules of a Python package, and of the packages inside it.
    Package(&'static str),
    /// One Python module of a package.
    Module(&'static str, &'static str),
}

impl Files {
    pub fn has(self, path: &str) -> bool {
        let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
        match self {
            // A wheel's copy of a library has a hash after a hyphen.
            Self::Library(library) => name.split(['.', '-']).next() == Some(library),
            Self::Libraries(start) => name.starts_with(start),
            Self::Package(package) => {
                (is_extension_module(name) || name.ends_with(".py")) && is_in(folders, package)
            }
            Self::Module(package, module) => {
                name.strip_suffix(".py") == Some(module) && is_in(folders, package)
            }
        }
    }
}

pub fn is_extension_module(file_name: &str) -> bool {
    let tag = file_name.strip_suffix(".so").and_then(|name| name.rsplit_once('.'));
    tag.is_some_and(|(_, tag)| ["cpython-", "abi3", "pypy"].iter().any(|it| tag.starts_with(it)))
}

/// A package that is not installed is used from its source tree, which can be anywhere.
fn is_in(folders: &str, package: &str) -> bool {
    let (folders, package) =
        (Vec::from_iter(folders.split('/')), Vec::from_iter(package.split('.')));
    match folders.iter().rposition(|folder| PACKAGE_FOLDERS.contains(folder)) {
        Some(root) => folders[root + 1..].starts_with(&package),
        None => folders.windows(package.len()).any(|some| some == package),
    }
}

#[cfg(test)]
mod tests {
    use super::Files::*;

    #[test]
    fn a_folders_name_makes_no_file_a_librarys() {
        for (files, path, expected) in [
            (Library("libtorch_cuda"), "/v/torch/lib/libtorch_cuda.so", true),
            (Library("librmm"), "/v/rmm.libs/librmm-1f2e.so.26", true),
            (Library("librmm"), "/src/librmm/libsolver.so", false),
            (Library("librmm"), "/src/librmm_bench.so", false),
            (Libraries("libur_"), "/opt/lib/libur_adapter_level_zero.so.0", true),
            (Libraries("libur_"), "/src/libur_tests/app", false),
            (
                Package("cupy.cuda"),
                "/v/site-packages/cupy/cuda/cufft.cpython-312-x86_64-linux-gnu.so",
                true,
            ),
            (Package("cupy.cuda"), "/src/cupy/cupy/cuda/cufft.abi3.so", true),
            (Package("cupy"), "/src/cupy-bench/fft.abi3.so", false),
            (Package("cupy"), "/src/cupy/bench", false),
            (Package("cupy"), "/src/cupy/v/site-packages/other/fft.abi3.so", false),
        ] {
            assert_eq!(files.has(path), expected, "{path}");
        }
    }
}
