//! An allocation site, and the numbers by which records name each other.

use super::counters::Counters;
use super::moment::Tick;
use super::records::{Address, Text};
use super::source::SourceId;
use bytemuck::{Pod, Zeroable};

/// A place in the table of sites.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
pub struct SiteId(pub u32);

/// A place in the table of histories, or none.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
pub struct HistoryId(u32);

impl SiteId {
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl HistoryId {
    pub fn new(index: Option<usize>) -> Self {
        Self(index.map_or(0, |index| index as u32 + 1))
    }

    #[inline(always)]
    pub fn index(self) -> Option<usize> {
        (self.0 as usize).checked_sub(1)
    }
}

/// One call path that allocates from one source, or the total of a source's sites for one resource
/// and device.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Site {
    pub source: SourceId,
    /// An index in `RESOURCES`.
    pub resource: u8,
    pub flags: u8,
    /// The total that it counts towards; a total names itself.
    pub total: SiteId,
    pub history: HistoryId,
    /// For a total, the site that was added to last.
    pub latest: SiteId,
    pub stack: Backtrace,
    pub handle_type: Text,
    /// Of its first block: the allocator's caller, that one's caller, and the API's caller.
    pub frames: [Address; 3],
    /// How many of its blocks the scan at exit found no pointer to, and how many some.
    pub lost: u32,
    pub referenced: u32,
    pub counters: Counters,
    /// The index of its memory's device plus 1, or 0 where that is not known.
    pub device: u32,
    /// Where the callers of one helper have a site each, the first of those sites. Otherwise 0.
    pub first_caller: SiteId,
    /// Version 2 does not say.
    pub first_birth: Tick,
    /// For a pool's site, how many of the user's steps have added to it, and the serial of the last.
    pub steps: u32,
    pub last_step: u32,
    /// A bit for each operation of its line that has added to it in that step.
    pub operations: u64,
    /// 1 for the site of what its source allocates in standby. Only its level and its blocks are
    /// counted, and they are no part of its total.
    pub in_standby: u64,
    /// When its second step began, or 0. A first step can be long, with compiling and tuning in it.
    pub second_step: Tick,
}

impl Site {
    /// The application holds these handles, as opposed to a library.
    pub const HELD_BY_APPLICATION: u8 = 1;
    /// Its blocks are born between GPU calls, and its Python line is part of its call path.
    pub const BETWEEN_CALLS: u8 = 2;
    /// It is measured against the runs of its own line, and not against its source's calls.
    pub const COUNTS_RUNS: u8 = 4;
    /// It has risen since the interpreter was last paused, and it had before an earlier pause.
    pub const HAS_RISEN: u8 = 8;
    pub const ROSE_BEFORE: u8 = 16;
    /// The holders of its blocks have been searched for.
    pub const WAS_SEARCHED: u8 = 32;
    /// Its blocks are made in a backward pass.
    pub const FROM_AUTOGRAD: u8 = 64;
    /// One of its blocks was seen among the arguments of a call that makes an object.
    pub const GIVEN_TO_CALLS: u8 = 128;

    pub fn is_for_standby(&self) -> bool {
        self.in_standby != 0
    }

    pub fn is_given_to_calls(&self) -> bool {
        self.flags & Self::GIVEN_TO_CALLS != 0
    }

    pub fn is_between_calls(&self) -> bool {
        self.flags & Self::BETWEEN_CALLS != 0
    }

    pub fn counts_runs(&self) -> bool {
        self.flags & Self::COUNTS_RUNS != 0
    }

    /// Whether all its blocks have the same outer frames.
    pub fn has_outer_frames(&self) -> bool {
        self.first_caller != SiteId::default()
    }

    /// How many stacks it may have in turn, in search of a block that stays.
    pub fn stacks_for_its_peaks(&self) -> u8 {
        self.counters.new_peaks.min(16).pow(2).try_into().unwrap_or(u8::MAX)
    }

    /// Whether that search has failed, so that the stack's outer frames may be a healthy caller's.
    pub fn has_doubtful_stack(&self) -> bool {
        let Backtrace { taken, flags, .. } = self.stack;
        flags & Backtrace::FREED != 0
            && taken >= self.stacks_for_its_peaks()
            && !self.has_outer_frames()
    }

    pub fn is_applications(&self) -> bool {
        self.flags & Self::HELD_BY_APPLICATION != 0
    }
}

/// The call path of one of a site's blocks.
#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub struct Backtrace {
    /// Where its frames start in their table.
    pub first: u32,
    /// Frames below the API call come first.
    pub inner: u8,
    pub outer: u8,
    pub flags: u8,
    /// How many the site has had, this one included.
    pub taken: u8,
}

impl Backtrace {
    /// Frames are missing between the inner ones and the API's.
    pub const PARTIAL: u8 = 1;
    /// The block is gone, so another block's would be better evidence.
    pub const FREED: u8 = 2;
}
