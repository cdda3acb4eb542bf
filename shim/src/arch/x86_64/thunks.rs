//! One address for each binding. Thunk `n` puts hook `n` in r11 and jumps to its entry routine.

pub const SIZE: usize = 12;

/// The body of a pool of thunks for the array `$table`, whose `$item`s each start with a hook.
macro_rules! pool_body {
    ($table:path, $item:ty) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            ".set gputrack_binding_offset, 0",
            ".rept {count}",
            "lea r11, [rip + {table} + gputrack_binding_offset]",
            "jmp [r11 + {entry}]",
            "int3",
            ".set gputrack_binding_offset, gputrack_binding_offset + {stride}",
            ".endr",
            ".cfi_endproc",
            count = const $crate::arch::THUNKS, entry = const $crate::arch::offsets::ENTRY,
            table = sym $table, stride = const size_of::<$item>(),
        )
    };
}

pub(crate) use pool_body;
