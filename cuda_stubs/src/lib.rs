//! Small stand-ins for vendor GPU libraries, embedded as built files.
//!
//! They have the real libraries' names and signatures, and are as hard to hook: stripped, linked
//! with `-Bsymbolic`, with versioned symbols, and reaching the driver through `dlsym` and
//! `cuGetProcAddress`. They compute nothing. Each C file's first comment says what it keeps.

#![forbid(unsafe_code)]

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::Path;

/// A Python program that keeps each step's array in a list.
pub const DEMO_PYTHON_BUG: &str = "demo/train_loop.py";
/// A correct program, on a cuFFT that loses memory on every call.
pub const DEMO_LIBRARY_LEAK: &str = "demo/fft_loop";
/// A program that forgets its events.
pub const DEMO_APPLICATION_BUG: &str = "demo/event_loop";

/// Headers for everything below.
pub const INCLUDE: &str = "include";
/// A CUDA driver that needs a fixed address range, and starts threads with its first context.
pub const DRIVER: &str = "driver";
/// cudart and a cuFFT 7.0.28 that loses 1,200 B in 6 blocks on every `cufftPlanMany`.
pub const CUDA_LOSING_1200: &str = "cuda-7.0/lib64";
/// cudart and a cuFFT 7.5.18 that loses 1,152 B in 4 blocks on every `cufftPlanMany`.
pub const CUDA_LOSING_1152: &str = "cuda-7.5/lib64";
/// cudart, shared and static, and a cuFFT 8.0.44 that loses 1,200 B on the first call only.
pub const CUDA_LOSING_ONCE: &str = "cuda-8.0/lib64";
/// An OpenCL runtime that needs every real-time signal, and loses 68,056 B once.
pub const OPENCL_NEEDING_SIGNALS: &str = "fpga/lib";
/// A vendor's complete OpenCL install.
pub const OPENCL_SYSTEM: &str = "amd-system/lib";
/// The same vendor's SDK, which has no compiler and so ends up with the system's.
pub const OPENCL_SDK: &str = "amd-sdk/lib";
/// HIP, hipFFT, and a rocFFT that loses 96 B on every plan.
pub const ROCM: &str = "rocm/lib";
/// Level Zero, with an extension that loses 48 B on every call.
pub const LEVEL_ZERO: &str = "level-zero/lib";

enum Content {
    File(&'static [u8]),
    Link(&'static str),
}

type Entries = &'static [(&'static str, Content)];

// Two lists, so that the command carries only what its demo needs.
static DEMO: Entries = include!(concat!(env!("OUT_DIR"), "/demo.rs"));
static OTHERS: Entries = include!(concat!(env!("OUT_DIR"), "/others.rs"));

/// Writes the demo's programs and their libraries into an empty folder.
pub fn install_demo(root: &Path) -> io::Result<()> {
    write(DEMO, root)
}

/// Writes every stand-in into an empty folder. This crate's constants are paths inside it.
pub fn install_all(root: &Path) -> io::Result<()> {
    write(DEMO, root)?;
    write(OTHERS, root)
}

fn write(entries: Entries, root: &Path) -> io::Result<()> {
    for (path, content) in entries {
        let path = root.join(path);
        fs::create_dir_all(path.parent().unwrap_or(root))?;
        match content {
            Content::File(bytes) => OpenOptions::new()
                .write(true)
                .create_new(true)
                .mode(0o755)
                .open(path)?
                .write_all(bytes)?,
            Content::Link(target) => symlink(target, path)?,
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_named_path_is_installed() {
        let root = tempfile::tempdir().unwrap();
        install_all(root.path()).unwrap();
        for path in [
            DEMO_PYTHON_BUG,
            DEMO_LIBRARY_LEAK,
            DEMO_APPLICATION_BUG,
            INCLUDE,
            DRIVER,
            CUDA_LOSING_1200,
            CUDA_LOSING_1152,
            CUDA_LOSING_ONCE,
            OPENCL_NEEDING_SIGNALS,
            OPENCL_SYSTEM,
            OPENCL_SDK,
            ROCM,
            LEVEL_ZERO,
        ] {
            assert!(root.path().join(path).exists(), "{path}");
        }
    }
}
