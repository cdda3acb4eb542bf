//! One address for each binding. Thunk `n` puts binding `n` in r11 and jumps to its entry routine.

use crate::arch::{THUNKS, offsets::ENTRY};
use crate::bind::bindings::{BINDINGS, Binding};

pub const SIZE: usize = 12;

#[unsafe(naked)]
pub unsafe extern "C" fn pool() {
    std::arch::naked_asm!(
        ".cfi_startproc",
        ".set gputrack_binding_offset, 0",
        ".rept {count}",
        "lea r11, [rip + {bindings} + gputrack_binding_offset]",
        "jmp [r11 + {entry}]",
        "int3",
        ".set gputrack_binding_offset, gputrack_binding_offset + {stride}",
        ".endr",
        ".cfi_endproc",
        count = const THUNKS, bindings = sym BINDINGS, stride = const size_of::<Binding>(), entry = const ENTRY,
    )
}
