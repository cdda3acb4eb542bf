//! The shim's locks, on loom's atomics.

#[path = "../../src/sys/biased.rs"]
pub mod biased;
#[path = "../../src/sys/lock.rs"]
mod lock;
pub mod status;
pub mod sync;

pub use lock::{Lock, wait_until};

pub fn biased_pair() -> biased::Biased<[u8; 2]> {
    let (in_use, value) = (bytemuck::Zeroable::zeroed(), sync::UnsafeCell::new([0; 2]));
    biased::Biased { in_use, value }
}
