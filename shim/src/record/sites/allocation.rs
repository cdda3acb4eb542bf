//! The record of something that is kept: all that is needed to take it off the ledger again.

use gputrack_ledger::{Site, SiteId, SourceId, Stored, Tick};
use std::num::NonZeroU64;

#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub struct Allocation {
    /// The flags, the source, then the size.
    what: NonZeroU64,
    /// The site, then when it was born.
    when: u64,
}

const _: () =
    assert!(size_of::<Option<Allocation>>() == 16 && Site::PLAN.limit < NO_SITE.0 as usize);

const SIZE_BITS: u32 = 48;
const SOURCE_MASK: u64 = 0xfff;
const BIRTH_BITS: u32 = 42;
const NO_SITE: SiteId = SiteId((u64::MAX >> BIRTH_BITS) as u32);

const ALWAYS: NonZeroU64 = NonZeroU64::new(1 << 63).unwrap();
const IS_BLOCK: u64 = 1 << 62;
const HAS_NEXT: u64 = 1 << 61;
const HAS_STACK: u64 = 1 << 60;

impl Allocation {
    pub const MAX_SIZE: u64 = (1 << SIZE_BITS) - 1;

    /// `is_block` is false for a part of a block that is counted elsewhere.
    #[inline(always)]
    pub fn new(source: SourceId, site: SiteId, size: u64, is_block: bool, birth: Tick) -> Self {
        let what = ALWAYS | u64::from(source.0) << SIZE_BITS | size.min(Self::MAX_SIZE);
        let when = u64::from(site.0) << BIRTH_BITS | birth.0 & ((1 << BIRTH_BITS) - 1);
        Self { what, when }.with(IS_BLOCK, is_block)
    }

    /// Bytes of a tracked block that no GPU call asked for.
    pub fn to_nobody(size: u64) -> Self {
        Self::new(SourceId::default(), NO_SITE, size, false, Tick(0))
    }

    #[inline(always)]
    fn with(self, flag: u64, is_set: bool) -> Self {
        Self { what: ALWAYS | self.what.get() & !flag | if is_set { flag } else { 0 }, ..self }
    }

    #[inline(always)]
    fn has(self, flag: u64) -> bool {
        self.what.get() & flag != 0
    }

    #[inline(always)]
    pub fn with_size(self, size: u64) -> Self {
        Self { what: ALWAYS | self.what.get() & !Self::MAX_SIZE | size.min(Self::MAX_SIZE), ..self }
    }

    pub fn source(self) -> SourceId {
        SourceId((self.what.get() >> SIZE_BITS & SOURCE_MASK) as u16)
    }

    pub fn site(self) -> Option<SiteId> {
        self.site_in_region().map(crate::record::ledger::site_of)
    }

    /// What it was made with: the site's figures for its regions, if it was born in any.
    pub fn site_in_region(self) -> Option<SiteId> {
        Some(SiteId((self.when >> BIRTH_BITS) as u32)).filter(|&site| site != NO_SITE)
    }

    pub fn size(self) -> u64 {
        self.what.get() & Self::MAX_SIZE
    }

    pub fn is_block(self) -> bool {
        self.has(IS_BLOCK)
    }

    pub fn birth(self) -> Tick {
        Tick(self.when & ((1 << BIRTH_BITS) - 1))
    }

    /// Whether its site's backtrace is this block's.
    pub fn has_stack(self) -> bool {
        self.has(HAS_STACK)
    }

    pub fn with_stack(self, has_stack: bool) -> Self {
        self.with(HAS_STACK, has_stack)
    }

    /// Takes up to `size` off, as an allocation of its own. The block stays with what is left.
    pub fn split_off(&mut self, size: u64) -> Self {
        let size = size.min(self.size());
        *self = self.with_size(self.size() - size);
        self.with_size(size).with(IS_BLOCK | HAS_NEXT | HAS_STACK, false)
    }

    /// Takes back what was split off.
    pub fn grown_by(self, size: u64) -> Self {
        self.with_size(self.size() + size)
    }

    /// The block table's mark for "another share of this block follows".
    pub fn has_next(self) -> bool {
        self.has(HAS_NEXT)
    }

    pub fn with_next(self, has_next: bool) -> Self {
        self.with(HAS_NEXT, has_next)
    }
}
