//! Reads the process's own memory through the kernel, so that it cannot fault.

use crate::sys::{pages, proc_file};
use std::fs::File;
use std::io::ErrorKind::PermissionDenied;
use std::os::unix::fs::FileExt;

/// A process that has dropped its privileges may not open its own `mem` file. Others do without
/// `process_vm_readv`, which sandboxes tend to forbid.
pub struct Memory(Option<File>);

impl Memory {
    pub fn open() -> Option<Self> {
        let memory = match File::open(proc_file("mem")) {
            Err(error) if error.kind() == PermissionDenied => Self(None),
            opened => Self(Some(opened.ok()?)),
        };
        let probe = 0u8;
        (memory.read(&raw const probe as usize, &mut [0]) == 1).then_some(memory)
    }

    /// How many bytes from `address` on could be read.
    pub fn read(&self, address: usize, buffer: &mut [u8]) -> usize {
        if let Some(file) = &self.0 {
            return file.read_at(buffer, address as u64).unwrap_or(0);
        }
        pages::copy(address, buffer)
    }
}
