//! Reads native memory through the kernel, since threads that need no GIL go on freeing it.

use crate::sys::pages::{self, SMALL_PAGE};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::{Cell, RefCell};
use std::ops::Range;

const CACHED_PAGES: usize = 512;
const WORDS: usize = SMALL_PAGE / 8;
/// Where a pointer can be.
const ADDRESSES: Range<usize> = 1 << 16..1 << 48;

/// GPU memory is aligned so, and a look at managed memory would move it to the host. Such an address
/// is taken for a block's only in an arena where others have been found.
pub const GPU_ALIGNMENT: usize = 256;
const ARENA: usize = 64 << 20;

pub fn is_pointer(word: usize) -> bool {
    ADDRESSES.contains(&word) && word.is_multiple_of(8)
}

/// The page in each place of the cache with whether it could be read, and the words of all.
type Pages = (Vec<(usize, bool)>, Vec<usize>);

pub struct Memory {
    pages: RefCell<Pages>,
    arenas: RefCell<FxHashSet<usize>>,
    pub reads: Cell<usize>,
    pub is_glibc: bool,
}

impl Memory {
    pub fn new() -> Self {
        let is_glibc = crate::bind::landmarks().is_some_and(|known| known.allocator_is_glibc);
        Self {
            pages: RefCell::default(),
            arenas: RefCell::default(),
            reads: Cell::new(0),
            is_glibc,
        }
    }

    pub fn works(&self) -> bool {
        self.word(&raw const self.reads as usize).is_some()
    }

    #[inline]
    pub fn word(&self, address: usize) -> Option<usize> {
        let (page, place) = (address / SMALL_PAGE, address / SMALL_PAGE % CACHED_PAGES);
        let (pages, words) =
            &mut *self.pages.try_borrow_mut().ok().filter(|_| is_pointer(address))?;
        if pages.is_empty() {
            (*pages, *words) = (vec![(0, false); CACHED_PAGES], vec![0; CACHED_PAGES * WORDS]);
        }
        let words = &mut words[place * WORDS..][..WORDS];
        if pages[place].0 != page {
            self.reads.set(self.reads.get() + 1);
            let is_read =
                pages::copy(page * SMALL_PAGE, bytemuck::cast_slice_mut(words)) == SMALL_PAGE;
            pages[place] = (page, is_read);
        }
        pages[place].1.then(|| words[address % SMALL_PAGE / 8])
    }

    /// The pointer that lies so many bytes into a structure.
    pub fn pointer(&self, structure: usize, offset: usize) -> Option<usize> {
        self.word(structure.checked_add(offset)?).filter(|&word| is_pointer(word))
    }

    /// The size of the block of glibc's that begins there, if one that is in use does.
    pub fn block_size(&self, start: usize) -> Option<usize> {
        let mut arenas = self.arenas.borrow_mut();
        (!start.is_multiple_of(GPU_ALIGNMENT) || arenas.contains(&(start / ARENA))).then_some(())?;
        self.chunk_size(start).inspect(|_| _ = arenas.insert(start / ARENA))
    }

    /// The same for what is known to be on the heap.
    pub fn chunk_size(&self, start: usize) -> Option<usize> {
        const PREVIOUS_IN_USE: usize = 1;
        const MAPPED: usize = 2;
        (self.is_glibc && is_pointer(start) && start.is_multiple_of(16)).then_some(())?;
        let header = self.word(start - 8)?;
        let size = Some(header & !7).filter(|it| (32..1 << 36).contains(it) && it % 16 == 0)?;
        if header & MAPPED != 0 {
            return Some(size - 16).filter(|size| (start + size).is_multiple_of(SMALL_PAGE));
        }
        (size < 1 << 26 && self.word(start - 8 + size)? & PREVIOUS_IN_USE != 0).then_some(size - 8)
    }

    /// The contents of a `std::vector`, if these are its three pointers and it has at most `most` bytes.
    pub fn vector([start, end, limit]: [usize; 3], most: usize) -> Option<Range<usize>> {
        let is_vector = [start, end, limit].into_iter().all(is_pointer)
            && start < end
            && end <= limit
            && limit - start <= most;
        is_vector.then_some(start..end)
    }
}

/// Addresses that are at least 16 bytes apart, as a bit for each. Neighbours share their memory.
#[derive(Default)]
pub struct AddressSet(FxHashMap<usize, Box<[u64; 64]>>);

impl AddressSet {
    fn place(address: usize) -> (usize, usize, u64) {
        (address >> 16, address >> 10 & 63, 1 << (address >> 4 & 63))
    }

    /// Whether it is new.
    #[inline]
    pub fn insert(&mut self, address: usize) -> bool {
        let (stretch, word, bit) = Self::place(address);
        let word = &mut self.0.entry(stretch).or_insert_with(|| Box::new([0; 64]))[word];
        std::mem::replace(word, *word | bit) & bit == 0
    }

    pub fn contains(&self, address: usize) -> bool {
        let (stretch, word, bit) = Self::place(address);
        self.0.get(&stretch).is_some_and(|words| words[word] & bit != 0)
    }
}
