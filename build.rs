//! Builds libgputrack.so for the command to embed, so that `cargo install` gives a whole tool.
//!
//! Cargo cannot make a binary depend on a cdylib, so this runs a second cargo.

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Names a libgputrack.so to embed in place of a fresh build.
const PREBUILT: &str = "GPUTRACK_PREBUILT_SHIM";

fn main() {
    if !is_supported() {
        return println!(
            "cargo::error=gputrack runs on 64-bit Linux with glibc, on x86-64 or aarch64"
        );
    }
    println!("cargo::rerun-if-env-changed={PREBUILT}");
    let shim = match env::var_os(PREBUILT).filter(|path| !path.is_empty()) {
        Some(path) => {
            let path = std::path::absolute(path).expect("the package's folder exists");
            println!("cargo::rerun-if-changed={}", path.display());
            path
        }
        None => build_shim(),
    };
    let bytes = fs::read(&shim).unwrap_or_else(|error| panic!("{}: {error}", shim.display()));
    let mut digest = DefaultHasher::new();
    digest.write(&bytes);
    println!("cargo::rustc-env=EMBEDDED_SHIM={}", shim.display());
    println!("cargo::rustc-env=EMBEDDED_SHIM_DIGEST={:016x}", digest.finish());
}

/// Asked here, since this runs before other crates can fail with errors that say less.
fn is_supported() -> bool {
    let target = ["OS", "ENV", "ARCH", "ENDIAN", "POINTER_WIDTH"]
        .map(|name| env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default());
    let target = target.each_ref().map(String::as_str);
    matches!(target, ["linux", "gnu", "x86_64" | "aarch64", "little", "64"])
}

fn build_shim() -> PathBuf {
    for input in ["shim", "apis", "ledger", "report", "Cargo.toml", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={input}");
    }
    let from_cargo = |name| env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"));
    let (target, profile) = (from_cargo("TARGET"), from_cargo("PROFILE"));
    let folder = Path::new(&from_cargo("OUT_DIR")).join("shim");
    let status = Command::new(from_cargo("CARGO"))
        .args(["build", "--locked", "--package", "gputrack-shim", "--target", &target])
        .args((profile == "release").then_some("--release"))
        .arg("--target-dir")
        .arg(&folder)
        // A build folder shared with the outer cargo would wait for its lock.
        .env("CARGO_BUILD_BUILD_DIR", &folder)
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("CLIPPY_ARGS")
        .stdout(std::io::stderr())
        .status()
        .expect("cargo can be started");
    assert!(status.success(), "building libgputrack.so failed");
    folder.join(target).join(profile).join("libgputrack.so")
}
