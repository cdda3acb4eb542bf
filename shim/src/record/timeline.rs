//! Adds points to the timeline, from whichever thread finds one due: the shim has no thread.
//!
//! Whatever is recorded looks at the clock first, so nothing is born long after the last point. Points
//! come ever more rarely, so the recent past is told by marks, which keep coming. A level that rises
//! brings the next point forward, so there is one near the top however soon the program frees it all.

use super::live_sets::peaks;
use super::sites::regions;
use super::{ledger, levels, sources, standby};
use crate::sys::{Lock, PerProcess, heap, nanoseconds, on_side_stack, usage};
use crate::{python, settings};
use gputrack_apis::Resource;
use gputrack_apis::habits::Purpose;
use gputrack_apis::pools::POOLS;
use gputrack_ledger::{ClockMarks, MARK_PERIOD, Mark, Point, PoolLevel, place_of, spacing};
use libc::{CLOCK_MONOTONIC, CLOCK_MONOTONIC_COARSE, CLOCK_REALTIME};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

pub const MAX_DEVICES: usize = 64;

/// The rest of the ledger's points are left to the clock.
const MOST_RISES: u64 = 2048;

#[derive(bytemuck::Zeroable)]
pub struct Timeline {
    /// In nanoseconds of the monotonic clock; 0 until the first point.
    due: AtomicU64,
    /// The same for the next mark, and whether the ledger has their record.
    mark_due: AtomicU64,
    has_marks: Lock<bool>,
    /// The time of the first point. Whoever adds one holds it.
    first: Lock<Option<Duration>>,
    has_ended: AtomicBool,
    rises: AtomicU64,
    pools: [[PoolLevels; POOLS.len()]; MAX_DEVICES],
}

/// As in a [`PoolLevel`].
#[derive(bytemuck::Zeroable)]
pub struct PoolLevels {
    pub in_use: AtomicU64,
    pub reserved: AtomicU64,
    pub rounding: AtomicU64,
    pub for_graphs: AtomicU64,
}

impl PoolLevels {
    /// A program can give a pool memory of its own, which is in none of its segments.
    fn reserved(&self) -> u64 {
        self.reserved.load(Relaxed).max(self.in_use.load(Relaxed))
    }
}

pub fn of_pool(pool: usize, device: u32) -> &'static PoolLevels {
    &TIMELINE.pools[device as usize % MAX_DEVICES][pool]
}

/// By all pools of this kind of memory.
#[inline]
pub fn reserved(resource: Resource, device: u32) -> u64 {
    let pools = (0..POOLS.len()).filter(|&pool| POOLS[pool].resource == resource);
    pools.map(|pool| of_pool(pool, device).reserved()).sum()
}

/// By all pools of a device, as they count it themselves.
pub fn in_use(device: u32) -> u64 {
    let pools = (0..POOLS.len()).filter(|&pool| POOLS[pool].resource == Resource::Device);
    pools.map(|pool| of_pool(pool, device).in_use.load(Relaxed)).sum()
}

pub static TIMELINE: PerProcess<Timeline> = PerProcess::new();

#[inline(always)]
fn is_due() -> bool {
    nanoseconds(CLOCK_MONOTONIC_COARSE) >= TIMELINE.due.load(Relaxed)
}

/// When a point is added.
#[derive(Clone, Copy, PartialEq)]
pub enum During {
    Call,
    OtherWork,
    Exit,
}

/// No `SourceWriter` may be open.
#[inline(always)]
pub fn keep_up(during: During) {
    if during == During::Call {
        super::holders::keep_up();
    }
    let now = mark_if_due(during);
    // A shim that was attached may see none of the calls.
    let has_switched = standby::keep_up(now, during == During::Call || crate::elf::is_attached());
    if has_switched || now >= TIMELINE.due.load(Relaxed) {
        notice_shutdown();
        add_if(if has_switched { || true } else { is_due }, during, python::is_shutting_down());
        peaks::on_host(levels::sum(sources::of_libraries())[0]);
    }
}

/// Makes a point due.
#[cold]
pub fn note_rise() {
    if TIMELINE.due.load(Relaxed) > 1 && TIMELINE.rises.fetch_add(1, Relaxed) < MOST_RISES {
        TIMELINE.due.store(1, Relaxed);
    }
}

/// Gives the time that it went by.
#[inline(always)]
pub fn mark_if_due(during: During) -> u64 {
    let now = nanoseconds(CLOCK_MONOTONIC_COARSE);
    if now >= TIMELINE.mark_due.load(Relaxed) {
        add_mark(now, during);
    }
    now
}

#[cold]
fn add_mark(now: u64, during: During) -> Option<()> {
    let outside = sources::outside()?;
    (TIMELINE.mark_due.swap(now + MARK_PERIOD, Relaxed) <= now).then_some(())?;
    let mut has_marks = TIMELINE.has_marks.lock()?;
    if !*has_marks {
        *has_marks = ledger::push_with(0, |_, _: &mut ClockMarks| ()).map(|_| true)?;
    }
    let time = nanoseconds(CLOCK_MONOTONIC).saturating_sub(settings::get()?.started).max(1);
    let value = place_of(ledger::moment(outside, 0).tick, during != During::Call);
    let marks = ledger::record::<ClockMarks>(0);
    // SAFETY: the record is only used under that lock.
    ledger::with_lock(|| Mark { time, value }.put_in(unsafe { &mut (*marks).0 }));
    regions::mark_counts(time);
    Some(())
}

/// Adds the last point of the program's work, the first time that Python is seen to shut down.
#[inline(always)]
pub fn notice_shutdown() {
    if python::is_shutting_down() && !TIMELINE.has_ended.swap(true, Relaxed) {
        add_if(|| true, During::Exit, false);
    }
}

pub fn at_exit() {
    add_if(|| true, During::Exit, TIMELINE.has_ended.load(Relaxed));
}

#[cold]
fn add_if(is_wanted: fn() -> bool, during: During, is_ending: bool) -> Option<()> {
    let outside = sources::outside()?;
    on_side_stack(|| {
        let mut first = TIMELINE.first.lock().filter(|_| is_wanted())?;
        let now = nanoseconds(CLOCK_MONOTONIC);
        let time = Duration::from_nanos(now.saturating_sub(settings::get()?.started));
        let began = first.get_or_insert(time);
        let due = now + spacing(time - *began).as_nanos() as u64;
        let is_first = TIMELINE.due.swap(due, Relaxed) == 0;
        let used = usage::now()?;
        let room = is_first.then(usage::room).flatten();
        let tick = ledger::moment(outside, 0).tick;
        let point = ledger::push(&[Point {
            time: time.as_nanos() as u64,
            date: nanoseconds(CLOCK_REALTIME),
            place: place_of(tick, during != During::Call) + u64::from(during == During::Exit),
            is_ending: (is_ending || ledger::is_exiting()).into(),
            resident: used.resident,
            files: used.files,
            shared: used.shared,
            limit: room.map_or(0, |room| used.resident + room),
            own: heap::mapped() as u64,
            inside: levels::sum(sources::of_libraries()),
            outside: levels::sum([outside]),
            computed: ledger::calls_to(Purpose::Compute),
            waited: ledger::calls_to(Purpose::Wait),
        }])? as u32;
        for (pool, source) in sources::of_pools() {
            for device in 0..MAX_DEVICES as u32 {
                let levels = of_pool(pool, device);
                let (in_use, reserved) = (levels.in_use.load(Relaxed), levels.reserved());
                if reserved > 0 {
                    ledger::push(&[PoolLevel {
                        point,
                        device,
                        in_use,
                        reserved,
                        source,
                        unused: [0; 3],
                        rounding: levels.rounding.load(Relaxed),
                        for_graphs: levels.for_graphs.load(Relaxed),
                    }]);
                }
            }
        }
        Some(())
    })?
}
