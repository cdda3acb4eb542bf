//! One address for each binding. Thunk `n` puts binding `n` in x17 and jumps to its entry routine.

use crate::arch::{THUNKS, offsets::ENTRY};
use crate::bind::bindings::{BINDINGS, Binding};

pub const SIZE: usize = 16;

#[unsafe(naked)]
pub unsafe extern "C" fn pool() {
    std::arch::naked_asm!(
        ".cfi_startproc",
        ".set gputrack_binding_offset, 0",
        ".rept {count}",
        "bti c",
        "adrp x17, {bindings} + gputrack_binding_offset",
        "add x17, x17, :lo12:{bindings} + gputrack_binding_offset",
        "b 2f",
        ".set gputrack_binding_offset, gputrack_binding_offset + {stride}",
        ".endr",
        "2: ldr x16, [x17, {entry}]",
        "br x16",
        ".cfi_endproc",
        count = const THUNKS, bindings = sym BINDINGS, stride = const size_of::<Binding>(), entry = const ENTRY,
    )
}
