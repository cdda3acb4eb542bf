//! A hash of the frames of a stack that takes each once, so that recursion makes no new call paths.

const CELLS: usize = 256;
/// Frames beyond so many different ones are left out.
const MOST: usize = CELLS * 3 / 4;

pub struct FrameSet {
    seen: [u16; CELLS],
    count: usize,
    sum: u32,
}

impl FrameSet {
    #[inline(always)]
    pub fn new() -> Self {
        Self { seen: [0; CELLS], count: 0, sum: 0 }
    }

    #[inline(always)]
    pub fn insert(&mut self, frame: u64) {
        let mixed = frame.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let (mut at, tag) = ((mixed >> 56) as usize, (mixed >> 40) as u16 | 1);
        while self.seen[at % CELLS] != 0 && self.seen[at % CELLS] != tag {
            at += 1;
        }
        if self.seen[at % CELLS] == 0 && self.count < MOST {
            (self.seen[at % CELLS], self.count) = (tag, self.count + 1);
            self.sum = self.sum.wrapping_add((mixed ^ mixed >> 32) as u32);
        }
    }

    /// Never 0.
    #[inline(always)]
    pub fn hash(&self) -> u32 {
        self.sum.max(1)
    }
}
