//! What differs between processors. Each has the same files, with the same items.

#[cfg(not(all(
    target_os = "linux",
    target_env = "gnu",
    target_endian = "little",
    target_pointer_width = "64",
    any(target_arch = "x86_64", target_arch = "aarch64")
)))]
compile_error!("gputrack runs on 64-bit Linux with glibc, on x86-64 or aarch64");

mod abi;
mod fast_path;
mod frame;

#[cfg(target_arch = "aarch64")]
mod aarch64;
#[cfg(target_arch = "aarch64")]
pub use aarch64::*;

#[cfg(target_arch = "x86_64")]
mod x86_64;
#[cfg(target_arch = "x86_64")]
pub use x86_64::*;

pub use abi::{ARGUMENT_REGISTERS, code_address};
pub use fast_path::{FastPath, in_local, shard};
pub use frame::*;
