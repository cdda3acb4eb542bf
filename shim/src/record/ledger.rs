//! Writes records into the ledger's memory.
//!
//! The ledger begins in private memory if a GPU library's constructors run before any GPU call, and
//! moves to its file at the first call. Whoever writes to it before then holds a lock that the
//! move takes too: a row's sites, the rows, or [`State::details`].

use super::STATE;
use crate::bind::files;
use crate::guard;
use crate::sys::{Lock, pages};
use gputrack_core::ledger::records::{
    KINDS, MAX_ROWS, Module, Note, RECENT_CALLS, Row, Site, Stripe, Text,
};
use gputrack_core::ledger::tally::Moment;
use gputrack_core::ledger::{Header, Record, SECTIONS, SIZE};
use gputrack_core::report::{Kind, Warning};
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU16, AtomicU32, AtomicU64};

/// Threads beyond the stripes that there are share the first, as do library loads.
const SHARED_STRIPE: usize = 0;

#[derive(bytemuck::Zeroable)]
pub struct State {
    base: AtomicPtr<u8>,
    exiting: AtomicBool,
    /// A bit for each stripe that a thread has to itself.
    stripes_taken: AtomicU64,
    /// The messages that have been noted.
    pub(super) details: Lock<Vec<String>>,
    pub(super) file: Lock<super::ledger_file::Names>,
    pub(super) pid: AtomicU32,
}

#[derive(Clone, Copy)]
pub struct Ledger(NonNull<u8>);

#[inline(always)]
pub fn exists() -> bool {
    !STATE.ledger.base.load(Relaxed).is_null()
}

#[inline(always)]
pub fn current() -> Option<Ledger> {
    NonNull::new(STATE.ledger.base.load(Acquire)).map(Ledger)
}

/// The rows' lock must be held.
pub(super) fn create_in_memory() -> Option<Ledger> {
    let Some(ledger) = pages::map(SIZE).map(Ledger) else {
        guard::stop(guard::OUT_OF_MEMORY);
        return None;
    };
    // SAFETY: the mapping is new, and starts with room for the header.
    unsafe { ledger.0.cast().write(Header::empty()) };
    ledger.reserve::<Stripe>(1, 0);
    STATE.ledger.base.store(ledger.0.as_ptr(), Release);
    add_new_files();
    crate::notes::all().for_each(|warning| note(&warning.code, &warning.message));
    Some(ledger)
}

/// Goes on in `mapping`. Every lock that guards the ledger must be held.
pub(super) fn move_to(mapping: NonNull<u8>) {
    STATE.ledger.base.store(mapping.as_ptr(), Release);
}

pub fn note(code: &str, message: &str) {
    let Some((mut noted, ledger)) =
        STATE.ledger.details.lock().and_then(|noted| Some((noted, current()?)))
    else {
        return;
    };
    if !noted.iter().any(|known| known == message) {
        noted.push(message.to_owned());
        ledger.push(&[Note { code: ledger.text(code), message: ledger.text(message) }], 0);
    }
}

/// For when a section has no room.
#[cold]
pub fn full<T>() -> Option<T> {
    note(Warning::INCOMPLETE, "the ledger is full, so some calls or allocations were not recorded");
    None
}

/// Takes no lock: it is called when those can't be relied on.
pub fn mark_incomplete(message: &str) {
    if let Some(ledger) = current() {
        ledger.push(
            &[Note { code: ledger.text(Warning::INCOMPLETE), message: ledger.text(message) }],
            0,
        );
    }
}

pub fn mark_exiting() {
    STATE.ledger.exiting.store(true, Relaxed);
}

#[inline(always)]
pub fn is_exiting() -> bool {
    STATE.ledger.exiting.load(Relaxed)
}

/// False in a child made by vfork, which shares its parent's memory but not its descriptors.
pub fn is_own() -> bool {
    let writer = Some(STATE.ledger.pid.load(Relaxed)).filter(|&pid| pid != 0);
    writer.or_else(crate::start::owner).is_none_or(|pid| pid == crate::sys::pid())
}

pub fn add_new_files() {
    let Some((_details, ledger)) =
        STATE.ledger.details.lock().and_then(|held| Some((held, current()?)))
    else {
        return;
    };
    for file in files::all().skip(ledger.used::<Module>()) {
        let [opened_as, path, build_id, family] = [
            &*file.opened_as,
            &file.path,
            &file.build_id,
            file.family.map_or("", |family| family.name),
        ]
        .map(|text| {
            // Names of rows and warnings matter more than those of a thousandth module.
            ledger.text_sparing(text, if file.family.is_some() { 0 } else { 128 << 10 })
        });
        ledger.push(&[Module { opened_as, path, build_id, family, flags: file.flags }], 0);
    }
}

/// A site's row never changes, so this needs no row's lock, except while the ledger may yet move.
#[inline(always)]
pub fn row_of_site(site: u16) -> Option<u16> {
    let _pinned = (STATE.ledger.pid.load(Acquire) == 0).then(|| STATE.ledger.details.lock());
    // SAFETY: the record is in the ledger, which stays where it is meanwhile.
    Some(unsafe { (*current()?.record::<Site>(site.into())).row })
}

impl Ledger {
    pub fn start(self) -> *mut u8 {
        self.0.as_ptr()
    }

    /// Panics on an index that a damaged file has supplied.
    #[inline(always)]
    pub fn record<R: Record>(self, index: usize) -> *mut R {
        let section = const { SECTIONS[R::SECTION] };
        assert!(index < section.capacity as usize);
        self.start().wrapping_add(section.offset as usize).cast::<R>().wrapping_add(index)
    }

    #[inline(always)]
    fn used_counter<R: Record>(self) -> &'static AtomicU32 {
        // SAFETY: the header is at the start, and this field is only ever used atomically.
        unsafe {
            AtomicU32::from_ptr(
                &raw mut (*self.0.cast::<Header>().as_ptr()).sections[R::SECTION].used,
            )
        }
    }

    #[inline(always)]
    pub fn used<R: Record>(self) -> usize {
        self.used_counter::<R>().load(Relaxed).min(SECTIONS[R::SECTION].capacity) as usize
    }

    /// The index of `count` new zeroed records, if that leaves room for `spare` more.
    pub fn reserve<R: Record>(self, count: usize, spare: usize) -> Option<usize> {
        let fits = |used: u32| {
            (used as usize + count + spare <= SECTIONS[R::SECTION].capacity as usize)
                .then(|| used + count as u32)
        };
        self.used_counter::<R>()
            .fetch_update(Relaxed, Relaxed, fits)
            .ok()
            .map(|first| first as usize)
    }

    pub fn push<R: Record>(self, records: &[R], spare: usize) -> Option<usize> {
        let first = self.reserve::<R>(records.len(), spare.max(records.is_empty().into()))?;
        // SAFETY: these places are in the section, and were just reserved.
        unsafe {
            self.record::<R>(first).copy_from_nonoverlapping(records.as_ptr(), records.len())
        };
        Some(first)
    }

    /// Empty if there is no room.
    pub fn text(self, text: &str) -> Text {
        self.text_sparing(text, 0)
    }

    fn text_sparing(self, text: &str, spare: usize) -> Text {
        let placed = self.push(text.as_bytes(), spare);
        placed
            .map(|offset| Text { offset: offset as u32, len: text.len() as u32 })
            .unwrap_or_default()
    }

    #[inline(always)]
    fn counters(self, stripe: usize) -> &'static Counters {
        // SAFETY: the two have one layout, and a stripe is only ever used atomically.
        unsafe { &*self.record::<Stripe>(stripe).cast() }
    }

    pub fn count_load(self, row: u16) {
        self.counters(SHARED_STRIPE).calls[usize::from(row)].fetch_add(1, Relaxed);
    }

    #[inline(always)]
    pub fn moment(self, row: u16, serial: u32) -> Moment {
        let mut now = Moment { serial, exiting: is_exiting(), ..Moment::default() };
        for counters in (0..self.used::<Stripe>()).map(|stripe| self.counters(stripe)) {
            now.call += counters.calls[usize::from(row) % MAX_ROWS].load(Relaxed);
            now.process_call += counters.total.load(Relaxed);
        }
        // SAFETY: a row does not change once it is written.
        if KINDS.get(unsafe { (*self.record::<Row>(row.into())).kind } as usize)
            == Some(&Kind::Thread)
        {
            now.call = now.process_call.max(1);
        }
        now
    }
}

/// A [`Stripe`] as threads share it.
#[repr(C)]
struct Counters {
    total: AtomicU64,
    reserved: [u64; 15],
    recent: [AtomicU16; RECENT_CALLS],
    calls: [AtomicU64; MAX_ROWS],
}

const _: () = assert!(size_of::<Counters>() == size_of::<Stripe>());

/// Where a thread counts its calls. It is taken after the ledger has come to rest.
#[derive(Default)]
pub struct Counter {
    counters: Option<&'static Counters>,
    stripe: usize,
}

impl Counter {
    #[cold]
    fn take(&mut self) -> Option<&'static Counters> {
        let (ledger, taken) = (current()?, &STATE.ledger.stripes_taken);
        let first_free = |bits: u64| (bits | 1 << SHARED_STRIPE).trailing_ones();
        let before = taken
            .fetch_update(AcqRel, Acquire, |bits| Some(bits | 1u64.checked_shl(first_free(bits))?));
        self.stripe = before.map_or(SHARED_STRIPE, |bits| first_free(bits) as usize);
        ledger.used_counter::<Stripe>().fetch_max(self.stripe as u32 + 1, Relaxed);
        self.counters = Some(ledger.counters(self.stripe));
        self.counters
    }

    /// Counts a call, and gives the number of those before it in this stripe.
    #[inline(always)]
    pub fn count(&mut self, row: u16) -> Option<u64> {
        self.counters.or_else(|| self.take())?;
        self.count_known(row)
    }

    /// The same, for a thread that has counted before.
    #[inline(always)]
    pub fn count_known(&self, row: u16) -> Option<u64> {
        let (counters, shared) = (self.counters?, self.stripe == SHARED_STRIPE);
        let add_one = |counter: &AtomicU64| {
            if shared {
                return counter.fetch_add(1, Relaxed);
            }
            let before = counter.load(Relaxed);
            counter.store(before.wrapping_add(1), Relaxed);
            before
        };
        add_one(&counters.calls[usize::from(row) % MAX_ROWS]);
        let before = add_one(&counters.total);
        counters.recent[before as usize % RECENT_CALLS].store(row, Relaxed);
        Some(before)
    }

    #[inline(always)]
    pub fn calls(&self, row: u16) -> u64 {
        self.counters
            .map_or(0, |counters| counters.calls[usize::from(row) % MAX_ROWS].load(Relaxed))
    }

    #[inline(always)]
    pub fn total(&self) -> u64 {
        self.counters.map_or(0, |counters| counters.total.load(Relaxed))
    }

    pub fn release(self) {
        STATE.ledger.stripes_taken.fetch_and(!(1 << self.stripe), Release);
    }
}
