//! When a block comes or goes, how large it is, and who frees it.

use bytemuck::{Pod, Zeroable};

/// The process's clock: its GPU calls so far, less those that only released an object or chose the
/// device for that. So it stands still during a teardown, as it does once the process exits.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
pub struct Tick(pub u64);

impl Tick {
    /// Threads can see the clock a few ticks apart.
    #[inline(always)]
    pub fn since(self, earlier: Self) -> u64 {
        self.0.saturating_sub(earlier.0)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Moment {
    /// The source's call number.
    pub call: u64,
    /// All GPU calls so far.
    pub process_call: u64,
    pub tick: Tick,
    /// Names the call in flight, uniquely among threads.
    pub serial: u32,
    /// The call does work that no earlier one did, such as launching a new kernel.
    pub is_first_time: bool,
    pub exiting: bool,
}

impl Moment {
    /// The serial of a birth that is not to count as a call's.
    pub const NO_CALL: u32 = 0;
}

/// Bytes (or a count), and the blocks that they are in.
#[derive(Clone, Copy, Debug)]
pub struct Amount {
    pub size: u64,
    pub blocks: u32,
}

/// What gave a block back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Releaser {
    /// A GPU call, by source.
    Call(u16),
    /// A vendor's thread.
    Worker,
    /// A vendor's code outside any call, such as a destructor.
    Library,
    Application,
}
