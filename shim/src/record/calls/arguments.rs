//! A sample of the words that a thread's calls were given. At exit it shows which objects were in use.

use crate::arch::Frame;
use crate::record::sites::call_path::hash;
use gputrack_ledger::Tick;

/// So much of the caller's stack is read. It has the arguments that no register takes, and the
/// parameters of a kernel that is being launched.
pub const STACK_BYTES: usize = 512;
const SLOTS: usize = 1024;
const LOWEST_POINTER: usize = 1 << 20;

/// Each slot has a word, inverted like every address that the shim keeps, and when it was last
/// seen. A word takes the place of an earlier one. All zero bytes is an empty one.
pub struct SampledArguments([(usize, Tick); SLOTS]);

impl SampledArguments {
    /// # Safety
    /// So many bytes of the caller's stack must be readable.
    #[cold]
    pub unsafe fn note(&mut self, frame: &Frame, stack_bytes: usize, now: Tick) {
        let stack = frame.caller().sp as *const [u8; size_of::<usize>()];
        // SAFETY: the caller's promise, and an array of bytes needs no alignment.
        let word = |index| usize::from_ne_bytes(unsafe { stack.add(index).read_volatile() });
        let words = frame.args.into_iter().chain((0..stack_bytes / size_of::<usize>()).map(word));
        for word in words.filter(|&word| word >= LOWEST_POINTER) {
            self.0[hash(word) as usize % SLOTS] = (!word, now);
        }
    }

    /// The words are inverted.
    pub fn all(&self) -> impl Iterator<Item = (usize, Tick)> {
        self.0.iter().copied().filter(|&(_, seen)| seen > Tick(0))
    }
}
