//! Charges and refunds. Each goes to one site and to its row's total, under that row's lock.

use super::STATE;
use super::call_path::{Path, hash};
use super::charge::Charge;
use super::contexts::Context;
use super::ledger::{self, Ledger};
use super::lingering::EMPTIES_TO_EARN;
use super::thread::Thread;
use super::unwind::Stack;
use crate::arch::Registers;
use crate::bind::{self, modules};
use crate::guard;
use crate::sys::{Guard, Lock};
use gputrack_core::handles::Actor;
use gputrack_core::ledger::records::{Address, RESOURCES, Site, StackRecord, code_of};
use gputrack_core::ledger::tally::{Amount, History, Moment, Releaser, Tally};
use gputrack_core::report::{Kind, Resource, Warning};
use rustc_hash::FxHashMap;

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
    stacks: u8,
    /// The index of its latest stack, if it has any.
    latest_stack: u16,
    /// How often it has been found empty.
    empties: u32,
    /// The rise from which to think about a stack again.
    ask_at: u32,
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

    /// For what was born so many calls ago: of its row, and in all.
    pub fn backdated(row: u16, serial: u32, (calls, all_calls): (u64, u64)) -> Option<Self> {
        let mut account = Self::of_row(row, serial, 0)?;
        let now = &mut account.now;
        (now.call, now.process_call) =
            (now.call.saturating_sub(calls), now.process_call.saturating_sub(all_calls));
        now.exiting = false;
        Some(account)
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

    pub fn site(&mut self, what: What, path: &Path) -> Option<u16> {
        let key = key_of(what, path);
        self.index.get(&key).map(|known| known.site).or_else(|| self.add_site(key, what, path))
    }

    #[cold]
    fn add_site(&mut self, key: u64, what: What, path: &Path) -> Option<u16> {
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
                let total = self.insert(total_key, total, 0).or_else(ledger::full)?;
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
            self.index.get(&rest_key).map(|rest| rest.site).or_else(|| {
                ledger::note(Warning::INCOMPLETE, "the table of allocation sites is full, so later ones were merged: totals are exact, but a small leak can hide beside a cache");
                self.insert(rest_key, site, 0).or_else(ledger::full)
            })
        })
    }

    fn insert(&mut self, key: u64, site: Site, spare: usize) -> Option<u16> {
        self.index.try_reserve(1).map_err(|_| guard::stop(guard::OUT_OF_MEMORY)).ok()?;
        let known = Known {
            site: self.ledger.push(&[site], spare)? as u16,
            stacks: 0,
            latest_stack: 0,
            empties: 0,
            ask_at: 1,
        };
        self.index.insert(key, known);
        Some(known.site)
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

    #[inline(always)]
    pub fn charge(&mut self, what: What, size: u64, path: &mut Path) -> Option<Charge> {
        let (key, ledger, mut stack) = (key_of(what, path), self.ledger, None);
        let site = match self.index.get_mut(&key) {
            Some(known) => {
                // SAFETY: as in `site_mut`.
                let Tally { level, rises, .. } =
                    unsafe { (*ledger.record::<Site>(known.site.into())).tally };
                if what.resource == Resource::Host {
                    known.empties = if level == 0 { known.empties + 1 } else { known.empties };
                    if known.empties == EMPTIES_TO_EARN {
                        known.empties = 0;
                        STATE.short_lived.set(key, true);
                    }
                }
                // A leak repeats, so there is no need to unwind until blocks from two calls are kept.
                if rises >= known.ask_at {
                    ask_for_stack(ledger, known, rises, path);
                }
                known.site
            }
            None => self.add_site(key, what, path)?,
        };
        let (amount, now) =
            (Amount { size: size.min(Charge::MAX_SIZE), blocks: what.is_block.into() }, self.now);
        self.update(site, |tally, history| tally.add(history, amount, now));
        if path.stack.is_some() {
            stack = self.keep_stack(key, path);
        }
        Some(Charge::new(site, size, what.is_block, now.call, stack))
    }

    #[cold]
    fn keep_stack(&mut self, key: u64, path: &mut Path) -> Option<u16> {
        let (stack, known) = (path.stack.take()?, *self.index.get(&key)?);
        STATE.wanted.set(path.key, false);
        // SAFETY: as in `site_mut`.
        let repeats = unsafe { (*self.ledger.record::<Site>(known.site.into())).tally.rises } >= 2;
        if !needs_stack(self.ledger, &known) || (known.stacks > 0 && !repeats) {
            return None;
        }
        let latest_stack = self.store(known.site, &stack)?;
        self.index.insert(key, Known { latest_stack, stacks: known.stacks + 1, ..known });
        Some(latest_stack)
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

/// Whether a site has no stack of a block that is still alive, and room for one.
fn needs_stack(ledger: Ledger, known: &Known) -> bool {
    // SAFETY: a stack record belongs to one site, and shares its lock.
    let is_freed = || unsafe { (*ledger.record::<StackRecord>(known.latest_stack.into())).flags } & StackRecord::FREED != 0;
    known.stacks == 0 || (known.stacks < STACKS_PER_SITE && is_freed())
}

/// It is asked for ever more rarely, so the unwinding at one site is bounded.
#[cold]
fn ask_for_stack(ledger: Ledger, known: &mut Known, rises: u32, path: &Path) {
    known.ask_at = rises.saturating_add(rises / 4 + 1);
    if path.stack.is_none() && needs_stack(ledger, known) {
        STATE.wanted.set(path.key, true);
    }
}

#[inline(always)]
fn key_of(what: What, path: &Path) -> u64 {
    match what.resource {
        Resource::Host => path.key,
        resource => hash((path.key, what.handle_type.as_ptr(), resource as u8, what.holder as u8)),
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

/// Charges the context that the code at `caller` runs in, if there is one.
pub fn charge(what: What, size: u64, caller: Registers) -> Option<Charge> {
    let thread = Thread::existing()?;
    let context = thread.context_of(caller)?;
    let mut path = Path::trace(thread, &context, caller);
    Account::open(&context)?.charge(what, size, &mut path)
}

/// `caller` is the code that gave it back, where that is known.
#[inline]
pub fn refund(charge: Charge, caller: usize) {
    let context = Thread::existing().and_then(|thread| thread.contexts.last());
    let in_program = || bind::landmarks().is_some_and(|known| known.program.contains(&caller));
    let releaser = match context {
        Some(Context { kind: Kind::Call, row, .. }) => Releaser::Call(*row),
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
    let to =
        account.index.get(&key).map(|twin| twin.site).or_else(|| account.insert(key, twin, 0))?;
    account.refund(from, charge, Releaser::Application);
    account.now.serial = account.now.call as u32;
    let now = account.now;
    account.update(to, |tally, history| tally.add(history, amount_of(charge), now));
    account.site_mut(total).flags |= flags;
    Some(Charge::new(to, charge.size(), charge.is_block(), now.call, None))
}
