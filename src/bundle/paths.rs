//! Cuts paths down to the folders that identify an install.

use gputrack_apis::Family;
use regex_lite::Regex;
use std::collections::HashMap;
use std::sync::LazyLock;

/// With a number after it, this stands for folders that are left out.
pub const PRIVATE_FOLDER: &str = "DIR";

/// Folders that systems and vendors name. Each may be followed by a version.
const STANDARD: &str = "\
    . usr local opt etc share lib lib32 lib64 libexec bin sbin build targets stubs compat wsl \
    x86_64 aarch64 x86_64-linux aarch64-linux sbsa-linux x86_64-linux-gnu aarch64-linux-gnu \
    Linux_x86_64 Linux_aarch64 nvidia current tegra hpc_sdk math_libs comm_libs amdgpu \
    amdgpu-pro rocm AMDAPPSDK intel oneapi compiler latest OpenCL vendors pocl icd.d python python3";
/// What lies below these is named by a wheel.
const WHEEL_ROOTS: [&str; 2] = ["site-packages", "dist-packages"];

/// Gives a private folder the same number wherever it occurs, so that two installs stay two.
#[derive(Default)]
pub struct Folders(HashMap<String, usize>);

impl Folders {
    /// Replaces all from the first folder that is not standard to the last.
    pub fn shorten(&mut self, path: &str) -> String {
        let names: Vec<&str> = path.split('/').collect();
        let wheel_root = names.iter().rposition(|name| WHEEL_ROOTS.contains(name));
        let wheel_root = wheel_root.filter(|&root| !names[root..].contains(&".."));
        let mut private =
            (0..wheel_root.unwrap_or(names.len())).filter(|&at| !is_standard(names[at]));
        let Some(first) = private.next() else { return path.to_owned() };
        let last = private.next_back().unwrap_or(first);

        let unused = self.0.len() + 1;
        let number = self.0.entry(names[..=last].join("/")).or_insert(unused);
        let placeholder = format!("{PRIVATE_FOLDER}{number}");
        [&names[..first], &[placeholder.as_str()], &names[last + 1..]].concat().join("/")
    }
}

fn is_standard(folder: &str) -> bool {
    // Not any number: some sites name home folders by a staff ID.
    static VERSION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:-?\d{1,4}(?:\.\d{1,3}){1,2}|-\d{1,2})$").expect("the pattern is valid")
    });
    let name = VERSION.replace(folder, "");
    name.is_empty()
        || STANDARD.split(' ').any(|standard| standard == name)
        || Family::by_name(&name).is_some()
}

/// Leaves only the file's name of a path inside a name, as in `(lambda at /src/a.cpp:3:1)`.
pub fn without_folders(text: &str) -> String {
    // Up to the last slash, since a folder's name may have spaces and brackets.
    static FOLDERS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?s)[^\s(<\[]*/(?:.*/)?").expect("the pattern is valid"));
    if text.replace("operator/", "").contains('/') {
        FOLDERS.replace(text, "").into_owned()
    } else {
        text.to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_standard_folders_stay() {
        let mut folders = Folders::default();
        for (path, expected) in [
            ("/usr/local/cuda-12.4/targets/x86_64-linux/lib", None),
            ("/usr/lib/python3/dist-packages/torch/lib", None),
            ("/opt/rocm-6.1.2/lib/", None),
            ("/opt/ann/lib", Some("/opt/DIR1/lib")),
            ("/opt/ann/lib64", Some("/opt/DIR1/lib64")),
            ("/data/lib/Ann Lee/cuda-12/lib", Some("/DIR2/cuda-12/lib")),
            ("/usr/20231234", Some("/usr/DIR3")),
            ("ann/lib/python3.12/site-packages/jax", Some("DIR4/lib/python3.12/site-packages/jax")),
            ("/lib/site-packages/../ann", Some("/lib/DIR5")),
        ] {
            assert_eq!(folders.shorten(path), expected.unwrap_or(path));
        }
    }

    #[test]
    fn a_name_loses_its_folders_but_not_its_operator() {
        assert_eq!(without_folders("git.example/ann/fft.Run"), "fft.Run");
        assert_eq!(without_folders("Vec::operator/(Vec)"), "Vec::operator/(Vec)");
    }
}
