//! The receipt for something that is kept: all that is needed to take it off the ledger again.

use std::num::NonZeroU64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Charge {
    /// The site plus 1, then the size.
    what: NonZeroU64,
    /// The stack record plus 1, two flags, then the call that it was born in.
    when: u64,
}

const _: () = assert!(size_of::<Option<Charge>>() == 16);

const HIGH: u32 = 48;
const IS_BLOCK: u64 = 1 << 47;
const HAS_NEXT: u64 = 1 << 46;
const NO_SITE: u16 = u16::MAX - 1;

#[inline(always)]
fn pack(site: u16, size: u64) -> NonZeroU64 {
    NonZeroU64::new((u64::from(site) + 1) << HIGH | size.min(Charge::MAX_SIZE))
        .unwrap_or(NonZeroU64::MAX)
}

impl Charge {
    pub const MAX_SIZE: u64 = (1 << HIGH) - 1;

    /// `is_block` is false for a part of a block that is counted elsewhere.
    pub fn new(site: u16, size: u64, is_block: bool, birth: u64, stack: Option<u16>) -> Self {
        let stack = stack.map_or(0, |index| u64::from(index) + 1);
        Self {
            what: pack(site, size),
            when: stack << HIGH | if is_block { IS_BLOCK } else { 0 } | birth & (HAS_NEXT - 1),
        }
    }

    /// Bytes of a tracked block that no GPU call asked for.
    pub fn to_nobody(size: u64) -> Self {
        Self::new(NO_SITE, size, false, 0, None)
    }

    fn raw_site(self) -> u16 {
        ((self.what.get() >> HIGH) as u16).wrapping_sub(1)
    }

    pub fn site(self) -> Option<u16> {
        Some(self.raw_site()).filter(|&site| site != NO_SITE)
    }

    pub fn size(self) -> u64 {
        self.what.get() & Self::MAX_SIZE
    }

    pub fn is_block(self) -> bool {
        self.when & IS_BLOCK != 0
    }

    pub fn birth(self) -> u64 {
        self.when & (HAS_NEXT - 1)
    }

    pub fn stack(self) -> Option<u16> {
        ((self.when >> HIGH) as u16).checked_sub(1)
    }

    /// Takes up to `size` off, as a charge of its own. The block stays with what is left.
    pub fn split_off(&mut self, size: u64) -> Self {
        let size = size.min(self.size());
        self.what = pack(self.raw_site(), self.size() - size);
        Self { what: pack(self.raw_site(), size), when: self.birth() }
    }

    /// Takes back what was split off.
    pub fn grown_by(self, size: u64) -> Self {
        Self { what: pack(self.raw_site(), self.size() + size), ..self }
    }

    /// The block table's mark for "another share of this block follows".
    pub fn has_next(self) -> bool {
        self.when & HAS_NEXT != 0
    }

    pub fn with_next(self, has_next: bool) -> Self {
        Self { when: self.when & !HAS_NEXT | if has_next { HAS_NEXT } else { 0 }, ..self }
    }
}
