//! Adds each [`allocation`] to a site, and takes it off again when it is freed. Both change the
//! site and its source's total, under that source's lock.
//!
//! A [`call_path`] leads to its site through the [`site_index`]. [`regions`] keeps apart what a site
//! has from each named stretch of the work. What is made in standby stays [`unrecorded`].

pub mod allocation;
pub mod call_path;
pub mod regions;
pub mod site_index;
pub mod unrecorded;

use self::allocation::Allocation;
use self::call_path::{HINTS, Path, hash};
use self::site_index::{Known, SourceSites};
use super::calls::context::Context;
use super::calls::first_time;
use super::pools::runs::{Serials, Visit};
use super::{holders, ledger, levels, standby};
use crate::bind;
use crate::unwind::Stack;
use gputrack_apis::handles::Actor;
use gputrack_ledger::Address;
use gputrack_ledger::{Amount, Counters, History, Moment, Releaser};
use gputrack_ledger::{Backtrace, HistoryId, RegionId, Site, SiteId, SourceId};
use gputrack_report::Kind;

pub use self::site_index::{What, wait_for_all};

const HISTORIES_FOR_TOTALS: usize = 4096;
/// How many stacks a site may have in turn while it reaches no new peaks, and by what part its calls
/// must grow between them.
const STACKS_AT_REST: (u8, u32) = (12, 4);

/// What is kept outside GPU calls gets a stack from this size on, even if it all came at once.
const WORTH_A_STACK: u64 = 4 << 20;

/// One source's part of the ledger, locked.
pub struct SourceWriter {
    sites: SourceSites,
    pub(super) now: Moment,
    /// The return address of the GPU call.
    caller: usize,
    /// For a pool's block, the number and the serial of the run, which its site counts in place of the
    /// source's calls.
    run: Option<(u64, u32)>,
    /// The regions that what is recorded was born in.
    region: RegionId,
}

/// Who gives something back, and in which call.
#[derive(Clone, Copy)]
pub struct Deallocator {
    releaser: Releaser,
    serial: u32,
}

impl Deallocator {
    /// `caller` is the code that gives it back, where that is known.
    #[inline]
    pub fn new(context: Option<&Context>, caller: usize) -> Self {
        let in_program = || bind::landmarks().is_some_and(|known| known.program.contains(&caller));
        let releaser = match context {
            Some(Context { kind: Kind::Call, source, .. }) => Releaser::Call(source.0),
            Some(Context { kind: Kind::Thread, .. }) => Releaser::Worker,
            _ if in_program() && !ledger::is_exiting() => Releaser::Application,
            _ => Releaser::Library,
        };
        Self { releaser, serial: context.map_or(0, |context| context.serial) }
    }

    /// No `SourceWriter` may be open, here and below.
    #[inline(always)]
    pub fn free(self, allocation: Allocation) {
        self.free_all(&[allocation]);
    }

    #[inline(never)]
    #[unsafe(link_section = ".text.hot")]
    pub fn free_all(self, allocations: &[Allocation]) {
        for alike in allocations.chunk_by(|one, next| one.source() == next.source()) {
            let Some(mut sites) = SourceSites::lock(alike[0].source()) else { return };
            // What was made in standby needs no time.
            let mut now = None;
            let mut now =
                || *now.get_or_insert_with(|| ledger::moment(alike[0].source(), self.serial));
            for &allocation in alike {
                take_off(&mut sites, allocation, &mut now, self.releaser);
            }
        }
    }
}

impl SourceWriter {
    #[inline]
    pub fn open(context: &Context) -> Option<Self> {
        let caller = if context.kind == Kind::Call { context.caller.ip } else { 0 };
        let is_first_time = first_time::is_first_time(context);
        let mut writer = Self::of_source(context.source, context.serial, caller)?;
        (writer.now.is_first_time, writer.region) = (is_first_time, context.region);
        Some(writer)
    }

    /// For an allocation that is recorded after its call, as if another call had made it.
    fn late(source: SourceId) -> Option<Self> {
        let mut writer = Self::of_source(source, 0, 0)?;
        writer.now.serial = writer.now.call as u32;
        Some(writer)
    }

    #[inline(never)]
    #[unsafe(link_section = ".text.hot")]
    fn of_source(source: SourceId, serial: u32, caller: usize) -> Option<Self> {
        let (sites, now) = (SourceSites::lock(source)?, ledger::moment(source, serial));
        Some(Self { sites, now, caller, run: None, region: RegionId::NONE })
    }

    pub fn outside_calls(source: SourceId, region: RegionId) -> Option<Self> {
        Some(Self { region, ..Self::of_source(source, 0, 0)? })
    }

    /// What is recorded next belongs to the site's latest run, or to a new one. A run's blocks are
    /// all born when it begins, as a call's blocks are. `before` is when the thread was last here.
    pub fn enter_run(&mut self, site: SiteId, visit: &Visit, before: Option<Serials>) {
        let Serials { step, run } = visit.serials;
        (self.now.serial, self.now.tick) = (run, visit.began);
        let site = self.sites.site(site);
        let is_in_step = site.last_step == step || before.is_some_and(|it| it.step == step);
        // A line can come to one site by several of its operations. It runs again when one of them does.
        let (operation, cycle) = (visit.position.operation, site.counters.cycle);
        let is_same_turn = !is_in_step && operation & !site.operations != 0 && site.steps > 0;
        if is_same_turn {
            site.operations |= operation;
            self.now.tick = site.counters.last_birth;
        } else if !is_in_step {
            (site.steps, site.operations) = (site.steps.saturating_add(1), operation);
            if site.steps == 2 {
                site.second_step = visit.began;
            }
        }
        site.last_step = step;
        // Otherwise each thread that stays here would count for one.
        if visit.is_endless() {
            site.steps = 1;
        }
        self.run = Some(match before {
            _ if site.counters.was_last_added_in(run) => (cycle, run),
            _ if is_same_turn => (cycle, Moment::NO_CALL),
            // Another thread has been here since.
            Some(before) if before.run == run => (cycle, Moment::NO_CALL),
            _ => (cycle + 1, run),
        });
    }

    /// Any site of device memory may be part of a peak, so its first block has a stack.
    pub fn wants_first_stack(&mut self, site: SiteId, path: &Path) -> bool {
        path.stack.is_none() && self.sites.site(site).counters.born == 0
    }

    /// The allocation for something that is born now. It is yet to be added.
    #[inline(always)]
    fn new_allocation(&mut self, site: SiteId, size: u64, is_block: bool) -> Allocation {
        let is_in_region = self.region != RegionId::NONE;
        let site = if is_in_region { self.sites.in_region(site, self.region) } else { site };
        Allocation::new(self.sites.source(), site, size, is_block, self.now.tick)
    }

    /// Adds an allocation to its site and to that one's total. For the total, work is repeated when it comes
    /// back to a site or to a helper: a loop does, and a program's first pass leaves each site for good.
    #[inline(always)]
    fn add(&mut self, site: SiteId, allocation: Allocation) {
        let (now, amount) = (self.now, amount_of(allocation));
        let (own, total) = self.sites.with_total(site);
        levels::change(own, amount.size as i64);
        // A runtime's object is the driver's first, for a moment. That is no call of the total's.
        let is_interim =
            total.is_applications() && !total.is_between_calls() && own.frames[0] != Address::NONE;
        let for_total = if is_interim {
            Moment { serial: Moment::NO_CALL, ..now }
        } else {
            let is_same_site = std::mem::replace(&mut total.latest, site) == site;
            let is_later_caller = own.has_outer_frames() && own.first_caller != site;
            let is_first_pass =
                (is_same_site || own.counters.is_first_call(&now)) && !is_later_caller;
            Moment { is_first_time: now.is_first_time || is_first_pass, ..now }
        };
        let now = self.run.map_or(now, |(call, serial)| Moment { call, serial, ..now });
        add_to(own, amount, &now, false);
        add_to(total, amount, &for_total, true);
        if let Some(figures) = self.sites.figures_in_region(allocation) {
            figures.add(amount, &now);
        }
    }

    /// The site for a block that is about to be recorded.
    #[inline(never)]
    #[unsafe(link_section = ".text.hot")]
    pub fn site_for(&mut self, what: What, path: &Path) -> Option<SiteId> {
        self.sites.find(what, path, self.caller, self.now.serial, |known, site| {
            // A leak repeats, so there is no need to unwind until blocks from two calls are kept.
            if repeats(site) >= known.ask_at
                || (site.is_between_calls() && is_large_and_unnamed(site))
            {
                ask_for_stack(known, site, path);
            } else if site.stack.flags & Backtrace::FREED != 0 {
                look_for_survivor(site, path);
            }
            known.site
        })
    }

    #[inline(always)]
    pub fn record(&mut self, what: What, size: u64, path: &mut Path) -> Option<Allocation> {
        if standby::is_on() {
            return unrecorded::add_to(&mut self.sites, what, size);
        }
        self.site_for(what, path).map(|site| self.record_at(site, what, size, path))
    }

    #[inline(never)]
    #[unsafe(link_section = ".text.hot")]
    pub fn record_at(
        &mut self,
        site: SiteId,
        what: What,
        size: u64,
        path: &mut Path,
    ) -> Allocation {
        let allocation = self.new_allocation(site, size, what.is_block);
        self.add(site, allocation);
        let has_stack = path.stack.is_some() && self.keep_stack(site, path).is_some();
        allocation.with_stack(has_stack)
    }

    #[cold]
    fn keep_stack(&mut self, id: SiteId, path: &mut Path) -> Option<()> {
        let (stack, site) = (path.stack.take()?, self.sites.site(id));
        HINTS.want_stack(path.whole_key(), false);
        // A new caller may have just asked for the stack of the helper's next one.
        if site.counters.born > 1 {
            HINTS.want_stack(path.key, false);
        }
        if !needs_stack(site) || (site.stack.taken > 0 && repeats(site) < 2) {
            return None;
        }
        site.stack = Backtrace { taken: site.stack.taken + 1, ..write_stack(&stack, site.stack)? };
        Some(())
    }
}

/// A site's figures, and its history if it has one.
#[inline(always)]
fn figures(site: &mut Site) -> (&mut Counters, Option<&mut History>) {
    // SAFETY: a history belongs to one site, and is borrowed only along with it.
    let history = site.history.index().map(|index| unsafe { &mut *ledger::record(index) });
    (&mut site.counters, history)
}

/// A framework's work drives the shim's code out of the caches, so all sites share one copy of this.
#[inline(never)]
#[unsafe(link_section = ".text.hot")]
fn add_to(site: &mut Site, amount: Amount, now: &Moment, is_total: bool) {
    if site.history.index().is_none() && site.counters.needs_history(now) {
        begin_history(site, if is_total { 0 } else { HISTORIES_FOR_TOTALS });
    }
    let (counters, history) = figures(site);
    counters.add(history, amount, now);
    if counters.new_peaks >= counters.peaks_at_next_search {
        holders::note_peaks(site, is_total);
    }
}

#[inline(never)]
#[unsafe(link_section = ".text.hot")]
fn remove_from(site: &mut Site, allocation: Allocation, now: &Moment, releaser: Releaser) {
    let (counters, history) = figures(site);
    counters.remove(history, amount_of(allocation), allocation.birth(), now, releaser);
}

#[inline(always)]
fn take_off(
    sites: &mut SourceSites,
    allocation: Allocation,
    now: impl FnOnce() -> Moment,
    releaser: Releaser,
) -> Option<()> {
    let (own, total) = sites.with_total(allocation.site()?);
    if own.is_for_standby() {
        unrecorded::change(own, allocation, -1);
        return None;
    }
    let (now, amount, birth) = (now(), amount_of(allocation), allocation.birth());
    levels::change(own, -(amount.size as i64));
    if allocation.has_stack() {
        own.stack.flags |= Backtrace::FREED;
    }
    let in_run = if own.counts_runs() { Moment { call: own.counters.cycle, ..now } } else { now };
    remove_from(own, allocation, &in_run, releaser);
    remove_from(total, allocation, &now, releaser);
    sites.figures_in_region(allocation)?.remove(amount, birth, &in_run, releaser);
    Some(())
}

/// How many calls have added to what earlier ones left.
#[inline(always)]
fn repeats(site: &Site) -> u32 {
    site.counters.new_peaks.max(site.counters.streak.saturating_sub(1))
}

fn is_large_and_unnamed(site: &Site) -> bool {
    site.stack.taken == 0 && site.counters.level >= WORTH_A_STACK
}

/// Whether a site has no stack of a block that is still alive, and may have another.
fn needs_stack(site: &Site) -> bool {
    let Backtrace { taken, flags, .. } = site.stack;
    let most = site.stacks_for_its_peaks().max(STACKS_AT_REST.0);
    taken == 0 || (taken < most && flags & Backtrace::FREED != 0)
}

/// It is asked for ever more rarely, so the unwinding at one site is bounded.
#[cold]
fn ask_for_stack(known: &mut Known, site: &Site, path: &Path) {
    known.ask_at = repeats(site).saturating_add(repeats(site) / STACKS_AT_REST.1 + 1);
    if path.stack.is_none() && needs_stack(site) {
        HINTS.want_stack(path.whole_key(), true);
    }
}

/// A site that rises has blocks that stay, so one block after another is tried until one does. The
/// gaps are random, so that no loop can fall in step with them.
#[inline(always)]
fn look_for_survivor(site: &Site, path: &Path) {
    let is_drawn = || hash((site.counters.born, site.stack.taken)).count_ones().is_multiple_of(2);
    if site.stack.taken < site.stacks_for_its_peaks() && path.stack.is_none() && is_drawn() {
        HINTS.want_stack(path.whole_key(), true);
    }
}

/// Puts a stack in the ledger. It is often the `last` one again.
pub fn write_stack(Stack { frames, inner, partial }: &Stack, last: Backtrace) -> Option<Backtrace> {
    let places = (last.first as usize..).take(usize::from(last.inner) + usize::from(last.outer));
    // SAFETY: a frame does not change once it is written.
    let written = places.map(|index| unsafe { *ledger::record::<Address>(index) });
    let is_same = written.eq(frames.iter().copied());
    Some(Backtrace {
        first: if is_same { last.first } else { ledger::push(frames)? as u32 },
        inner: *inner as u8,
        outer: (frames.len() - inner) as u8,
        flags: if *partial { Backtrace::PARTIAL } else { 0 },
        taken: 1,
    })
}

#[inline(always)]
fn amount_of(allocation: Allocation) -> Amount {
    Amount { size: allocation.size(), blocks: allocation.is_block().into() }
}

#[cold]
fn begin_history(site: &mut Site, spare: usize) {
    let index = ledger::push_with(spare, |_, history: &mut History| {
        site.counters.begin(history);
        history.computed_before = ledger::calls_to(gputrack_apis::habits::Purpose::Compute);
    });
    site.history = HistoryId::new(index);
}

/// Takes the blocks that a teardown may have freed for ones that died in the course of the work.
pub fn bury_released() -> Option<()> {
    site_index::each_site(|_, site| figures(site).1.into_iter().for_each(History::bury))
}

/// Moves an allocation to its site's twin for another holder.
pub fn transfer(allocation: Allocation, holder: Actor) -> Option<Allocation> {
    let from = allocation.site()?;
    let mut writer = SourceWriter::late(allocation.source())?;
    (!writer.sites.site(from).is_for_standby()).then_some(())?;
    let to = writer.sites.twin(from, holder)?;
    take_off(&mut writer.sites, allocation, || writer.now, Releaser::Application);
    let in_region = writer.sites.figures_in_region(allocation);
    writer.region = in_region.map_or(RegionId::NONE, |figures| figures.region);
    let moved = writer.new_allocation(to, allocation.size(), allocation.is_block());
    writer.add(to, moved);
    Some(moved)
}
