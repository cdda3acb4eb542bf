//! Whose code a Python file is. The shim and the views must agree on which line is the user's.

use gputrack_apis::files::PACKAGE_FOLDERS;

/// The line that stands for a stack is the innermost of those whose origin comes first here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Own,
    /// An installed package, its launcher, or generated code.
    Package,
    StandardLibrary,
}

/// What prompts and notebooks call the code that is typed into them.
const TYPED_IN: [&str; 3] = ["<stdin", "<python-input-", "<ipython-input-"];

impl Origin {
    pub fn of(file: &str, function: &str) -> Self {
        let (folders, name) = file.rsplit_once('/').unwrap_or(("", file));
        let folders = || folders.split('/');
        let is_launcher =
            folders().next_back() == Some("bin") && !name.contains('.') && function == "<module>";
        if file.starts_with("<frozen ") {
            Self::StandardLibrary
        } else if is_generated(file)
            || is_launcher
            || folders().any(|f| PACKAGE_FOLDERS.contains(&f))
        {
            Self::Package
        } else if folders().zip(folders().skip(1)).any(is_standard_library) {
            Self::StandardLibrary
        } else {
            Self::Own
        }
    }
}

/// How the files that torch.fx and TensorFlow's AutoGraph write begin their names.
const WRITTEN: [&str; 2] = ["fx_generated_", "__autograph_generated_file"];

/// Whether code was compiled from a string, or written by a compiler.
pub fn is_generated(file: &str) -> bool {
    let name = file.rsplit('/').next().unwrap_or(file);
    // Inductor's cache can be in any folder, and names each file by a hash in base 32.
    let hash = name.strip_prefix('c').and_then(|name| name.strip_suffix(".py"));
    let is_digit = |letter| matches!(letter, b'a'..=b'z' | b'2'..=b'7');
    (file.starts_with('<') && !TYPED_IN.iter().any(|start| file.starts_with(start)))
        || WRITTEN.iter().any(|start| name.starts_with(start))
        || hash.is_some_and(|hash| hash.len() == 51 && hash.bytes().all(is_digit))
}

/// `lib/python3.12`, `lib64/python3.13t` or `lib/python312.zip`.
fn is_standard_library((parent, folder): (&str, &str)) -> bool {
    let is_version = |rest: &str| rest.starts_with(|c: char| c == '.' || c.is_ascii_digit());
    ["lib", "lib64"].contains(&parent) && folder.strip_prefix("python3").is_some_and(is_version)
}

#[cfg(test)]
mod tests {
    use super::Origin::{self, *};

    #[test]
    fn a_files_place_says_whose_it_is() {
        for (file, function, origin) in [
            ("train.py", "step", Own),
            ("/home/ann/python3.12/lib/train.py", "step", Own),
            ("/src/lib/python3_port/train.py", "step", Own),
            ("/home/ann/bin/train", "step", Own),
            ("/home/ann/bin/train.py", "<module>", Own),
            ("/tmp/ipykernel_7/123.py", "<module>", Own),
            ("<ipython-input-3-5f0c>", "<module>", Own),
            ("/venv/bin/serve", "<module>", Package),
            ("/venv/lib/python3.12/site-packages/torch/nn/linear.py", "forward", Package),
            ("/usr/lib/python3/dist-packages/pyopencl/__init__.py", "build", Package),
            ("<string>", "__init__", Package),
            ("<eval_with_key>.3 from /home/ann/model.py:12 in forward", "forward", Package),
            ("/cache/5g/c5gq2mzdxkwl7hb3vy4tnc6rjfoaeu2ispw7dk3xm5lqzh4bn6ty.py", "call", Package),
            ("/home/ann/torchinductor_bench/compare_the_kernels.py", "call", Own),
            ("/tmp/__autograph_generated_filek2x9.py", "tf__step", Package),
            ("/usr/lib64/python3.13t/asyncio/events.py", "_run", StandardLibrary),
            ("/opt/lib/python312.zip/threading.py", "run", StandardLibrary),
            ("<frozen runpy>", "_run_code", StandardLibrary),
        ] {
            assert_eq!(Origin::of(file, function), origin, "{file}");
        }
    }
}
