//! Tells the chunks that wait in one of glibc's per-thread caches.
//!
//! A vendor's worker frees its records there and seldom takes them back, so each keeps a stale copy
//! of some handle. glibc marks such a chunk with one random word, after its size and its link.

use crate::bind::landmarks;

/// The bits of a chunk's size that are flags.
const FLAGS: usize = 7;
/// The largest chunk that is cached.
const LARGEST: usize = 1040;

#[derive(Clone, Copy)]
pub struct Mark(usize);

impl Mark {
    /// None under another allocator.
    pub fn find() -> Option<Self> {
        landmarks().filter(|known| known.allocator_is_glibc && known.allocator_is_hooked)?;
        // SAFETY: the block is freed once, and its address is only handed to the kernel afterwards.
        let block = unsafe {
            let block = std::hint::black_box(libc::malloc(24));
            libc::free(block);
            block as usize
        };
        let mut mark = [0; 8];
        super::memory::Memory::open()?.read(block + 8, &mut mark);
        Some(usize::from_ne_bytes(mark)).filter(|&mark| mark != 0).map(Self)
    }

    #[inline(always)]
    pub fn is(self, word: usize) -> bool {
        word == self.0
    }

    /// How many words of a cached chunk follow `words[index]`, if that is its mark.
    #[inline(always)]
    pub fn words_after(self, words: &[usize], index: usize) -> Option<usize> {
        self.is(words[index]).then_some(())?;
        let size = words.get(index.checked_sub(2)?)? & !FLAGS;
        (size <= LARGEST).then_some((size / 8).saturating_sub(3))
    }
}
