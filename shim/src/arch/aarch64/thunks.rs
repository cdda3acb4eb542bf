//! One address for each binding. Thunk `n` puts hook `n` in x17 and jumps to its entry routine.

pub const SIZE: usize = 16;

/// The body of a pool of thunks for the array `$table`, whose `$item`s each start with a hook.
macro_rules! pool_body {
    ($table:path, $item:ty) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            ".set gputrack_binding_offset, 0",
            ".rept {count}",
            "bti c",
            "adrp x17, {table} + gputrack_binding_offset",
            "add x17, x17, :lo12:{table} + gputrack_binding_offset",
            "b 2f",
            ".set gputrack_binding_offset, gputrack_binding_offset + {stride}",
            ".endr",
            "2: ldr x16, [x17, {entry}]",
            "br x16",
            ".cfi_endproc",
            count = const $crate::arch::THUNKS, entry = const $crate::arch::offsets::ENTRY,
            table = sym $table, stride = const size_of::<$item>(),
        )
    };
}

pub(crate) use pool_body;
