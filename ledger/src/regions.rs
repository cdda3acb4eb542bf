//! The named stretches of the program's work, and what each site has from them.

use super::cohorts::{Cohort, Cohorts, Lives, TEARDOWN};
use super::counters::Counters;
use super::marks::{Mark, RINGS};
use super::moment::{Amount, Tick};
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
    /// Version 2 ends here.
    pub ages: Ages,
}

/// Stands in for the history of a [`SiteInRegion`] that has none. A leak can be spread over so many
/// regions that each has only a block or two of it.
#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub struct Ages {
    /// The sum of the ticks at which the live blocks were born.
    births: u64,
    dead: Lives,
    /// The blocks that a teardown may have freed, as in [`Cohorts`].
    released: Lives,
    released_size: u64,
    released_births: u64,
    first_release: Tick,
}

impl Ages {
    #[inline]
    pub fn add(&mut self, amount: Amount, now: Tick) {
        self.births = self.births.wrapping_add(now.0.wrapping_mul(amount.blocks.into()));
    }

    #[inline]
    pub fn remove(&mut self, amount: Amount, birth: Tick, now: Tick) {
        self.advance(now);
        let (longest, count) = (now.since(birth), u64::from(amount.blocks));
        let life = Lives { longest, sum: longest.saturating_mul(count), count };
        let births = birth.0.wrapping_mul(count);
        self.births = self.births.wrapping_sub(births);
        if longest == 0 {
            return self.dead.add(life);
        }
        if self.released.longest == 0 {
            self.first_release = now;
        }
        self.released.add(life);
        self.released_size = self.released_size.saturating_add(amount.size);
        self.released_births = self.released_births.wrapping_add(births);
    }

    /// Takes the released blocks for dead, if the work has gone on since.
    fn advance(&mut self, now: Tick) {
        if now.since(self.first_release) > self.released.longest / TEARDOWN {
            self.dead.add(std::mem::take(&mut self.released));
            (self.released_size, self.released_births) = (0, 0);
        }
    }

    /// One cohort, at the mean birth of the blocks that were there when the work ended. That
    /// is at `teardown`, if one freed the site's blocks.
    pub fn cohorts(mut self, counters: &Counters, teardown: Option<Tick>) -> Cohorts {
        self.advance(teardown.unwrap_or(Tick(u64::MAX)));
        let mut cohort = Cohort::default();
        cohort.size = counters.level.saturating_add(self.released_size);
        cohort.blocks = counters.blocks.saturating_add(self.released.count as u32);
        cohort.calls = counters.calls.min(cohort.blocks.into()) as u32;
        let (births, latest) =
            (self.births.wrapping_add(self.released_births), counters.last_birth);
        let mean = births.checked_div(cohort.blocks.into()).filter(|&mean| mean > 0);
        cohort.first = mean.map_or(latest, Tick).min(latest);
        cohort.last = cohort.first;
        let mut cohorts = Cohorts::zeroed();
        cohorts.dead = self.dead;
        cohorts.push(cohort);
        cohorts
    }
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
