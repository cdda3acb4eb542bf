//! Charges and refunds. Each goes to one site and to its row's total, under that row's lock.

use super::STATE;
use super::call_path::{ALL_STACKS, Path, hash};
use super::charge::Charge;
use super::contexts::Context;
use super::ledger::{self, Ledger};
use super::thread::Thread;
use super::unwind::Stack;
use crate::bind::{self, modules};
use crate::guard;
use crate::sys::{Guard, Lock};
use gputrack_core::handles::Actor;
use gputrack_core::ledger::records::{Address, RESOURCES, Site, StackRecord, code_of};
use gputrack_core::ledger::tally::{Amount, History, Moment, Releaser, Tally};
use gputrack_core::report::{Kind, Resource, Warning};
use rustc_hash::FxHashMap;
use std::sync::atomic::Ordering::Relaxed;

/// Records kept back for totals, so that a full table only merges sites.
const SITES_FOR_TOTALS: usize = 4096;
const HISTORIES_FOR_TOTALS: usize = 256;
const STACKS_PER_SITE: u8 = 12;

#[derive(bytemuck::Zeroable)]
pub struct Sites([Lock<Index>; 64]);

type Index = FxHashMap<u64, Known>;

/// A site, and how its stacks stand.
#[derive(Clone, Copy)]
struct Known {
    site: u16,
    latest_stack: Option<u16>,
    stacks: u8,
    /// The rise at which a stack was last asked for.
    asked_at: u32,
}

/// What is being kept.
#[derive(Clone, Copy)]
pub struct What {
    pub resource: Resource,
    pub handle_type: &'static str,
    pub holder: Actor,
    pub is_block: bool,
}

impl What {
    pub const HOST: Self = Self::of(Resource::Host);

    pub const fn of(resource: Resource) -> Self {
        Self { resource, handle_type: "", holder: Actor::Library, is_block: true }
    }
}

/// One row's part of the ledger, locked.
pub struct Account {
    index: Guard<'static, Index>,
    ledger: Ledger,
    row: u16,
    now: Moment,
    /// The return address of the GPU call.
    caller: usize,
}

/// Returns once no thread is in the middle of a charge.
pub fn wait_for_all() {
    STATE.sites.0.iter().for_each(|lock| drop(lock.lock()));
}

/// Runs `work` while nothing can be charged or refunded.
pub fn with_all_locked<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    let _all: Vec<_> = STATE.sites.0.iter().map(Lock::lock).collect::<Option<_>>()?;
    work()
}

#[inline(always)]
fn lock(row: u16) -> Option<Guard<'static, Index>> {
    STATE.sites.0[usize::from(row) % STATE.sites.0.len()].lock().filter(|_| guard::is_recording())
}

impl Account {
    #[inline]
    pub fn open(context: &Context) -> Option<Self> {
        let caller = if context.kind == Kind::Call { context.caller.ip } else { 0 };
        Self::of_row(context.row, context.serial, caller)
    }

    #[inline(always)]
    fn of_row(row: u16, serial: u32, caller: usize) -> Option<Self> {
        let (index, ledger) = (lock(row)?, ledger::current()?);
        Some(Self { index, ledger, row, now: ledger.moment(row, serial), caller })
    }

    #[inline(always)]
    fn site_mut(&mut self, site: u16) -> &mut Site {
        // SAFETY: a site changes only under its row's lock, which this account holds.
        unsafe { &mut *self.ledger.record(site.into()) }
    }

    #[inline(always)]
    fn known(&mut self, what: What, path: &Path) -> Option<(u64, Known)> {
        let key = match what.resource {
            Resource::Host => path.key,
            resource => hash((path.key, resource, what.handle_type, what.holder)),
        };
        Some((key, self.index.get(&key).copied().or_else(|| self.add_site(key, what, path))?))
    }

    pub fn site(&mut self, what: What, path: &Path) -> Option<u16> {
        Some(self.known(what, path)?.1.site)
    }

    #[cold]
    fn add_site(&mut self, key: u64, what: What, path: &Path) -> Option<Known> {
        let flags = if what.holder == Actor::Application { Site::HELD_BY_APPLICATION } else { 0 };
        let blank = Site {
            row: self.row,
            resource: code_of(&RESOURCES, what.resource),
            ..bytemuck::Zeroable::zeroed()
        };
        let total_key = hash((self.row, what.resource, what.handle_type));
        let total = match self.index.get(&total_key) {
            Some(total) => total.site,
            None => {
                let total = Site { handle_type: self.ledger.text(what.handle_type), ..blank };
                let total = self.insert(total_key, total, 0).or_else(ledger::full)?.site;
                self.site_mut(total).total = total;
                total
            }
        };
        self.site_mut(total).flags |= flags;
        let site = Site { total, flags, ..blank };
        let frames = modules::with(|modules| {
            Some([path.callers[0], path.callers[1], self.caller].map(|at| {
                let shown =
                    at != 0 && bind::landmarks().is_some_and(|known| !known.shim.contains(&at));
                if shown { modules.locate(at) } else { Address::NONE }
            }))
        });
        self.insert(key, Site { frames: frames.unwrap_or_default(), ..site }, SITES_FOR_TOTALS).or_else(|| {
            let rest_key = hash((total_key, flags));
            self.index.get(&rest_key).copied().or_else(|| {
                ledger::note(Warning::INCOMPLETE, "the table of allocation sites is full, so later ones were merged: totals are exact, but a small leak can hide beside a cache");
                self.insert(rest_key, site, 0).or_else(ledger::full)
            })
        })
    }

    fn insert(&mut self, key: u64, site: Site, spare: usize) -> Option<Known> {
        self.index.try_reserve(1).map_err(|_| guard::stop(guard::OUT_OF_MEMORY)).ok()?;
        let known = Known {
            site: self.ledger.push(&[site], spare)? as u16,
            latest_stack: None,
            stacks: 0,
            asked_at: 0,
        };
        self.index.insert(key, known);
        Some(known)
    }

    /// Applies `change` to a site and to its total.
    #[inline(always)]
    fn update(&mut self, site: u16, change: impl Fn(&mut Tally, Option<&mut History>)) {
        let (ledger, now) = (self.ledger, self.now);
        for (index, spare) in [(site, HISTORIES_FOR_TOTALS), (self.site_mut(site).total, 0)] {
            let site = self.site_mut(index);
            if site.history == 0 && site.tally.needs_history(now.call) {
                begin_history(ledger, site, now, spare);
            }
            // SAFETY: a history belongs to one site, and shares its lock.
            let history = site
                .history
                .checked_sub(1)
                .map(|index| unsafe { &mut *ledger.record(index.into()) });
            change(&mut site.tally, history);
        }
    }

    #[inline]
    pub fn charge(&mut self, what: What, size: u64, path: Path) -> Option<Charge> {
        let (key, known) = self.known(what, &path)?;
        let (amount, now) =
            (Amount { size: size.min(Charge::MAX_SIZE), blocks: what.is_block.into() }, self.now);
        self.update(known.site, |tally, history| tally.add(history, amount, now));
        // A leak repeats, so there is no need to unwind until blocks from two calls are kept.
        let rises = self.site_mut(known.site).tally.rises;
        let stack = (path.stack.is_some() || rises > known.asked_at.max(1))
            .then(|| self.attend_to_stack(key, known, rises, path));
        Some(Charge::new(known.site, size, what.is_block, now.call, stack.flatten()))
    }

    /// Stores the path's stack, or asks for the next one: sooner where there is none of a live block.
    #[inline(never)]
    fn attend_to_stack(
        &mut self,
        key: u64,
        mut known: Known,
        rises: u32,
        path: Path,
    ) -> Option<u16> {
        // SAFETY: a stack record belongs to one site, and shares its lock.
        let flags = known
            .latest_stack
            .map(|index| unsafe { (*self.ledger.record::<StackRecord>(index.into())).flags });
        let is_live = flags.is_some_and(|flags| flags & StackRecord::FREED == 0);
        let enough = known.stacks >= STACKS_PER_SITE
            || (known.stacks > 0 && (is_live || ALL_STACKS.load(Relaxed) && rises < 2));
        let stored =
            path.stack.as_ref().filter(|_| !enough).and_then(|stack| self.store(known.site, stack));
        let wait =
            if known.latest_stack.is_some() { known.asked_at / 4 } else { known.asked_at / 2 };
        if stored.is_some() {
            (known.latest_stack, known.stacks) = (stored, known.stacks + 1);
            STATE.wanted.set(path.key, false);
        } else if path.stack.is_none() && !enough && rises > known.asked_at.saturating_add(wait) {
            known.asked_at = rises;
            STATE.wanted.set(path.key, true);
        } else {
            return None;
        }
        self.index.insert(key, known);
        stored
    }

    fn store(&mut self, site: u16, stack: &Stack) -> Option<u16> {
        let record = StackRecord {
            first: self.ledger.push(&stack.frames, 0)? as u32,
            site,
            inner: stack.inner as u8,
            outer: (stack.frames.len() - stack.inner) as u8,
            flags: if stack.partial { StackRecord::PARTIAL } else { 0 },
        };
        self.ledger.push(&[record], 0).map(|index| index as u16)
    }

    #[inline(always)]
    fn refund(&mut self, site: u16, charge: Charge, releaser: Releaser) {
        let (amount, now) = (amount_of(charge), self.now);
        self.update(site, |tally, history| {
            tally.remove(history, amount, charge.birth(), now, releaser);
        });
        if let Some(stack) = charge.stack() {
            // SAFETY: a stack record belongs to one site, and shares its lock.
            unsafe {
                (*self.ledger.record::<StackRecord>(stack.into())).flags |= StackRecord::FREED
            };
        }
    }
}

fn amount_of(charge: Charge) -> Amount {
    Amount { size: charge.size(), blocks: charge.is_block().into() }
}

#[cold]
fn begin_history(ledger: Ledger, site: &mut Site, now: Moment, spare: usize) {
    if let Some(index) = ledger.reserve::<History>(1, spare) {
        // SAFETY: the record is new, and nobody else has its index.
        unsafe { (*ledger.record::<History>(index)).begin(&site.tally, now) };
        site.history = index as u16 + 1;
    }
}

/// `caller` is the code that gave it back, where that is known.
#[inline]
pub fn refund(charge: Charge, caller: usize) {
    let context = Thread::existing().and_then(|thread| thread.contexts.last().copied());
    let in_program = || bind::landmarks().is_some_and(|known| known.program.contains(&caller));
    let releaser = match context {
        Some(Context { kind: Kind::Call, row, .. }) => Releaser::Call(row),
        Some(Context { kind: Kind::Thread, .. }) => Releaser::Worker,
        _ if in_program() && !ledger::is_exiting() => Releaser::Application,
        _ => Releaser::Library,
    };
    if let Some(site) = charge.site()
        && let Some(row) = ledger::row_of_site(site)
        && let Some(mut account) =
            Account::of_row(row, context.map_or(0, |context| context.serial), 0)
    {
        account.refund(site, charge, releaser);
    }
}

/// Moves a charge to its site's twin for another holder.
pub fn transfer(charge: Charge, holder: Actor) -> Option<Charge> {
    let from = charge.site()?;
    let mut account = Account::of_row(ledger::row_of_site(from)?, 0, 0)?;
    let flags = if holder == Actor::Application { Site::HELD_BY_APPLICATION } else { 0 };
    let (key, Site { row, resource, total, frames, .. }) =
        (hash((from, flags)), *account.site_mut(from));
    let twin = Site { row, resource, total, frames, flags, ..bytemuck::Zeroable::zeroed() };
    let to = account.index.get(&key).copied().or_else(|| account.insert(key, twin, 0))?.site;
    account.refund(from, charge, Releaser::Application);
    account.now.serial = account.now.call as u32;
    let now = account.now;
    account.update(to, |tally, history| tally.add(history, amount_of(charge), now));
    account.site_mut(total).flags |= flags;
    Some(Charge::new(to, charge.size(), charge.is_block(), now.call, None))
}
