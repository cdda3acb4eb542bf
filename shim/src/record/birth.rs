//! When something was made whose charge is deferred.

use gputrack_core::internal::RowId;

/// A call, by counts that its thread can read without looking at another's.
#[derive(Clone, Copy, Default)]
pub struct Birth {
    /// The thread's own.
    pub thread_call: u64,
    /// Its stripe's.
    pub tick: u64,
    pub row_call: u64,
    pub serial: u32,
    pub row: RowId,
}
