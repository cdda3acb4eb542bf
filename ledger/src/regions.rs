//! The named stretches of the program's work, and what each site has from them.

use super::counters::Counters;
use super::marks::{Mark, RINGS};
use super::records::Text;
use super::site::{HistoryId, SiteId};
use bytemuck::{Pod, Zeroable};

/// Beyond this many open regions, a thread's outermost is forgotten.
pub const DEEPEST_REGION: usize = 32;
pub const MAX_REGION_NAMES: usize = 2048;
/// The name of those that there was no room for.
pub const OTHER_REGIONS: &str = "(other regions)";

/// All the regions that are open at some moment. It means something only to the shim.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
pub struct RegionId(pub u16);

impl RegionId {
    pub const NONE: Self = Self(0);
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct RegionName {
    pub name: Text,
    /// For a name with a number in it, the place of the same with `*` for that, plus 1. If that one
    /// has begun too, it has taken in the names that there was no room for.
    pub pattern: u64,
    /// How often it has begun, by now and in the past.
    pub count: u64,
    pub counts: [[Mark; 8]; RINGS],
}

/// The blocks of a site that were born in some regions. The site's own figures include them.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct SiteInRegion {
    pub site: SiteId,
    pub history: HistoryId,
    pub region: RegionId,
    pub reserved: [u16; 3],
    /// The places of their names plus 1, innermost first, and then zeros.
    pub names: [u16; DEEPEST_REGION],
    pub counters: Counters,
}

/// A charge names one of these in place of its site, by a number that no site has.
const FIRST_ID: u32 = 1 << 21;

impl SiteInRegion {
    pub fn id(index: usize) -> SiteId {
        SiteId(FIRST_ID + index as u32)
    }

    /// None for a site's own number.
    #[inline(always)]
    pub fn index_of(id: SiteId) -> Option<usize> {
        id.0.checked_sub(FIRST_ID).map(|index| index as usize)
    }
}
