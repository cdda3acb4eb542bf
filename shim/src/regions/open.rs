//! The regions that a thread has begun and not ended, whichever interface it used.

use super::names::{NameId, warn_once};
use crate::sys::local;
use gputrack_ledger::DEEPEST_REGION;
use gputrack_report::Warning;
use std::cell::Cell;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

/// An end closes the innermost region that has its annotator.
#[derive(Clone, Copy, PartialEq)]
pub struct Annotator(pub u16);

/// A region that is ended by its number, in any order and from any thread.
#[derive(Clone, Copy)]
pub struct Range(u32);

#[derive(Clone, Copy)]
struct Open {
    name: NameId,
    annotator: Annotator,
    range: Range,
}

const PROBES: usize = 8;

/// The ranges that have not ended, each near the place that its number gives.
static RANGES: [AtomicU32; 4096] = [const { AtomicU32::new(0) }; 4096];

impl Annotator {
    const RANGES: Self = Self(0);
    pub const OWN: Self = Self(1);
    pub const ROCTX: Self = Self(2);
    /// NVTX's default domain. Its others follow.
    pub const NVTX: Self = Self(3);
}

impl Range {
    const NONE: Self = Self(0);

    pub fn new(annotator: Annotator, number: u64) -> Self {
        Self((rustc_hash::FxBuildHasher.hash_one((annotator.0, number)) as u32).max(1))
    }

    fn cells(self) -> impl Iterator<Item = &'static AtomicU32> {
        (self.0 as usize..).take(PROBES).map(|place| &RANGES[place % RANGES.len()])
    }

    /// Where too many are open, it takes the place of another.
    pub fn start(self, name: NameId) {
        if !self.cells().any(|cell| cell.compare_exchange(0, self.0, Relaxed, Relaxed).is_ok()) {
            self.cells().take(1).for_each(|cell| cell.store(self.0, Relaxed));
        }
        add(Open { name, annotator: Annotator::RANGES, range: self });
    }

    pub fn end(self) {
        self.cells().any(|cell| cell.compare_exchange(self.0, 0, Relaxed, Relaxed).is_ok());
    }
}

impl Open {
    fn of(word: &Cell<u64>) -> Self {
        let word = word.get();
        let (name, annotator) = (NameId(word as u16), Annotator((word >> 16) as u16));
        Self { name, annotator, range: Range((word >> 32) as u32) }
    }

    fn word(self) -> u64 {
        u64::from(self.range.0) << 32 | u64::from(self.annotator.0) << 16 | u64::from(self.name.0)
    }

    fn has_ended(self) -> bool {
        self.annotator == Annotator::RANGES
            && !self.range.cells().any(|cell| cell.load(Relaxed) == self.range.0)
    }
}

/// Outermost first.
fn words() -> &'static [Cell<u64>] {
    &local().regions[..local().open_regions.get().min(DEEPEST_REGION)]
}

pub(super) fn names() -> impl Iterator<Item = NameId> {
    words().iter().map(Open::of).filter(|open| !open.has_ended()).map(|open| open.name)
}

fn remove(place: usize) {
    words()[place..].windows(2).for_each(|pair| pair[0].set(pair[1].get()));
    local().open_regions.set(words().len() - 1);
}

fn add(open: Open) {
    while let Some(place) = words().iter().rposition(|word| Open::of(word).has_ended()) {
        remove(place);
    }
    if words().len() == DEEPEST_REGION {
        static HAS_WARNED: AtomicBool = AtomicBool::new(false);
        warn_once(&HAS_WARNED, Warning::REGIONS_UNBALANCED, || {
            format!(
                "a thread had over {DEEPEST_REGION} regions open, so its outermost were dropped; \
                 a region that is never ended is recorded for the work after it"
            )
        });
        remove(0);
    }
    let count = words().len();
    local().regions[count].set(open.word());
    local().open_regions.set(count + 1);
}

pub fn push(annotator: Annotator, name: NameId) {
    add(Open { name, annotator, range: Range::NONE });
}

pub fn pop(annotator: Annotator) {
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);
    match words().iter().rposition(|word| Open::of(word).annotator == annotator) {
        Some(place) => remove(place),
        // It is only heard from the first GPU library on, which may be in the middle of a region.
        None if annotator == Annotator::ROCTX => {}
        None => warn_once(&HAS_WARNED, Warning::REGIONS_UNBALANCED, || {
            "a thread ended more regions than it had open; those ends were ignored".to_owned()
        }),
    }
}
