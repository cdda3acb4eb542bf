//! Counts the regions that begin, and keeps what each site has from them.
//!
//! All of it is beside the sites' own figures, and no verdict is drawn from it.

use crate::record::ledger;
use crate::regions::names::{self, NameId};
use crate::regions::nesting;
use crate::sys::{Lock, PerProcess, on_side_stack};
use bytemuck::Zeroable;
use gputrack_ledger::{Ages, Amount, Counters, History, HistoryId, MAX_REGION_NAMES, Mark, Moment};
use gputrack_ledger::{RegionId, RegionName, Releaser, SiteId, SiteInRegion, Tick};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU64, AtomicUsize};

/// So that the sites' own have room, and the ledger stays small.
const MOST_HISTORIES: usize = 4096;

#[derive(Zeroable)]
struct Counts {
    /// By name. Regions begin before there is a ledger.
    begun: [AtomicU64; MAX_REGION_NAMES],
    /// Each name's place in the ledger, plus 1.
    places: [AtomicU16; MAX_REGION_NAMES],
    writing: Lock<()>,
    histories: AtomicUsize,
}

static COUNTS: PerProcess<Counts> = PerProcess::new();

/// Not in `activate`: a program can begin regions, and fork, before it has a GPU library.
fn counts() -> &'static Counts {
    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
    if !IS_REGISTERED.load(Relaxed) && !IS_REGISTERED.swap(true, Relaxed) {
        COUNTS.register();
    }
    &COUNTS
}

/// The ledger is told only if it `has_calls`: a process without any leaves none.
pub fn count(name: NameId, has_calls: bool) {
    counts().begun[name.index()].fetch_add(1, Relaxed);
    if has_calls {
        write_count(name);
    }
}

fn write_count(name: NameId) -> Option<(*mut RegionName, u64)> {
    let record = ledger::record::<RegionName>(usize::from(place_of(name)?) - 1);
    let begun = counts().begun[name.index()].load(Relaxed);
    // SAFETY: the record stays mapped, and this field is only ever changed atomically.
    unsafe { AtomicU64::from_ptr(&raw mut (*record).count) }.fetch_max(begun, Relaxed);
    Some((record, begun))
}

/// Notes each count as of this time.
pub(crate) fn mark_counts(time: u64) {
    let has_begun = |name: &NameId| COUNTS.begun[name.index()].load(Relaxed) > 0;
    for (record, value) in names::all().filter(has_begun).filter_map(write_count) {
        // SAFETY: this field is only used under that lock.
        ledger::with_lock(|| Mark { time, value }.put_in(unsafe { &mut (*record).counts }));
    }
}

/// A name's place in the ledger, plus 1.
fn place_of(name: NameId) -> Option<u16> {
    let place = &counts().places[name.index()];
    let known = || Some(place.load(Acquire)).filter(|&place| place != 0);
    let write = || {
        let pattern = name.pattern().and_then(place_of).unwrap_or(0);
        let _writing = counts().writing.lock()?;
        if known().is_none() {
            let (text, count) = (name.name().text(), counts().begun[name.index()].load(Relaxed));
            let text = ledger::text(&text);
            let index = ledger::push_with(0, |_, record: &mut RegionName| {
                (record.name, record.pattern, record.count) = (text, pattern.into(), count);
            })?;
            place.store(index as u16 + 1, Release);
        }
        known()
    };
    known().or_else(|| on_side_stack(write)?)
}

#[cold]
pub(crate) fn add_site(site: SiteId, region: RegionId) -> Option<SiteId> {
    let mut record = SiteInRegion { site, region, ..SiteInRegion::zeroed() };
    let places = nesting::names(region).filter_map(place_of);
    record.names.iter_mut().zip(places).for_each(|(name, place)| *name = place);
    ledger::push(&[record]).map(SiteInRegion::id)
}

/// A site's figures for some regions, borrowed under its source's lock. The record is not borrowed
/// whole, since any thread may read which site it is of.
pub(crate) struct InRegion<'a> {
    pub region: RegionId,
    counters: &'a mut Counters,
    history: &'a mut HistoryId,
    ages: &'a mut Ages,
}

impl InRegion<'_> {
    /// None for a site's own number.
    ///
    /// # Safety
    /// The source's lock must be held for as long as this lasts, and there must be no other.
    #[inline(always)]
    pub unsafe fn of(id: SiteId) -> Option<Self> {
        let record = ledger::record::<SiteInRegion>(SiteInRegion::index_of(id)?);
        // SAFETY: the caller's promise.
        Some(unsafe {
            let (counters, history) = (&mut (*record).counters, &mut (*record).history);
            Self { region: (*record).region, counters, history, ages: &mut (*record).ages }
        })
    }

    fn figures(&mut self) -> (&mut Counters, Option<&mut History>) {
        // SAFETY: a history belongs to one record, and shares its lock.
        let history = self.history.index().map(|index| unsafe { &mut *ledger::record(index) });
        (self.counters, history)
    }

    #[inline(never)]
    pub fn add(mut self, amount: Amount, now: &Moment) {
        if self.history.index().is_none()
            && self.counters.needs_history(now)
            && counts().histories.fetch_add(1, Relaxed) < MOST_HISTORIES
        {
            let begin = |_, history: &mut History| self.counters.begin(history);
            *self.history = HistoryId::new(ledger::push_with(MOST_HISTORIES, begin));
        }
        self.ages.add(amount, now.tick);
        let (counters, history) = self.figures();
        counters.add(history, amount, now);
    }

    #[inline(never)]
    pub fn remove(mut self, amount: Amount, birth: Tick, now: &Moment, releaser: Releaser) {
        self.ages.remove(amount, birth, now.tick);
        let (counters, history) = self.figures();
        counters.remove(history, amount, birth, now, releaser);
    }
}
