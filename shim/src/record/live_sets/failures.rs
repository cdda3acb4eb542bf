//! Records allocations that fail for lack of memory, at once: unwinding frees what was alive.
//!
//! Pools and libraries fail a call, free their cache and try again. So a GPU call's failure is an
//! *attempt* until the program computes again, and is taken back if as much is allocated before that.
//! Other threads may compute at any time, so its own thread has a second in any case.

use super::{change, peaks, take};
use crate::arch::Registers;
use crate::record::calls::context::Context;
use crate::record::sites::call_path::{hash, stack_of_call, stack_outside_calls};
use crate::record::sites::write_stack;
use crate::record::standby::SWITCH;
use crate::record::{holders, ledger, pools, sources, timeline};
use crate::sys::pages::Reader;
use crate::sys::{Lock, PerProcess, local_address, nanoseconds, on_side_stack};
use crate::unwind::Stack;
use gputrack_apis::habits::Purpose;
use gputrack_apis::handles::objects::memory::Request;
use gputrack_ledger::{Failure, MAX_FAILURES, SourceId};
use gputrack_report::Resource;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const TIME_TO_RETRY: u64 = 1_000_000_000;

#[derive(bytemuck::Zeroable)]
pub struct Failures {
    has_attempt: AtomicBool,
    state: Lock<State>,
}

#[derive(Default)]
struct State {
    /// A hash of each record's call path. The last record takes all that come after it.
    paths: Vec<u64>,
    attempt: Option<Attempt>,
}

struct Attempt {
    thread: usize,
    /// In nanoseconds of the monotonic clock.
    time: u64,
    record: usize,
    request: Request,
    computed: u64,
}

pub static FAILURES: PerProcess<Failures> = PerProcess::new();

impl State {
    /// Takes the open attempt back if `is_void` says so, and tells whether it did.
    fn take_back(&mut self, is_void: impl Fn(Request) -> bool) -> bool {
        let computed = ledger::calls_to(Purpose::Compute);
        let now = nanoseconds(libc::CLOCK_MONOTONIC);
        self.attempt.take_if(|it| it.computed != computed && now - it.time > TIME_TO_RETRY);
        let is_open = |it: &Attempt| it.computed == computed || it.thread == local_address();
        let void = self.attempt.take_if(|attempt| is_open(attempt) && is_void(attempt.request));
        FAILURES.has_attempt.store(self.attempt.is_some(), Relaxed);
        let uncount = |failure: &mut Failure| failure.count = failure.count.saturating_sub(1);
        SWITCH.failures.fetch_sub(void.is_some().into(), Relaxed);
        void.and_then(|attempt| change(attempt.record, uncount)).is_some()
    }

    /// It needs more stack than a program's thread may have.
    #[inline(never)]
    fn record(
        &mut self,
        source: SourceId,
        request: Request,
        stack: &Stack,
        is_at_limit: bool,
    ) -> Option<Attempt> {
        peaks::note_device(request.current.map_or(0, |index| index + 1));
        let device = peaks::device_of(request.device.map_or(0, |index| index + 1));
        let device = if request.resource == Resource::Device { device } else { 0 };
        let path = hash((source, device, &stack.frames[stack.inner..]));
        let known = self.paths.iter().position(|&other| other == path);
        if known.is_none() && self.paths.len() < MAX_FAILURES {
            ledger::push_with(0, |_, _: &mut Failure| ())?;
            self.paths.push(path);
        }
        let record = known.unwrap_or(self.paths.len() - 1);
        let pool = sources::of_pools().find(|it| it.1 == source).map(|it| it.0);
        let gaps = pool.and_then(|pool| pools::gaps(pool, device - 1)).unwrap_or_default();
        let live = take(request.resource, device, &gaps.pinned)?;
        let (mut earlier, computed) = (Default::default(), ledger::calls_to(Purpose::Compute));
        change(record, |failure: &mut Failure| earlier = failure.stack)?;
        let stack = write_stack(stack, earlier).unwrap_or(earlier);
        change(record, |failure: &mut Failure| {
            *failure = Failure {
                source,
                is_at_limit: is_at_limit.into(),
                is_in_backward_pass: pools::training::is_autograd_thread().into(),
                count: failure.count.saturating_add(1),
                stack,
                requested: request.size,
                computed,
                largest_free: gaps.largest,
                live,
            }
        })?;
        SWITCH.failures.fetch_add(1, Relaxed);
        let sites = live.sites.iter().filter(|site| site.size > 0).map(|site| site.site);
        holders::search_soon(sites.collect());
        let time = nanoseconds(libc::CLOCK_MONOTONIC);
        Some(Attempt { thread: local_address(), time, record, request, computed })
    }
}

/// No `SourceWriter` may be open, here and below.
#[cold]
pub fn of_call(request: Request, context: &Context, from: Registers) -> Option<()> {
    timeline::keep_up(timeline::During::Call);
    on_side_stack(|| {
        let stack = stack_of_call(&Reader::default(), context, from)?;
        let mut state = FAILURES.state.lock()?;
        // The driver's failure comes back as the runtime's, and a pool tries several times.
        state.take_back(|earlier| {
            (earlier.resource, earlier.size) == (request.resource, request.size)
        });
        state.attempt = state.record(context.source, request, &stack, false);
        FAILURES.has_attempt.store(true, Relaxed);
        Some(())
    })?
}

/// For a pool that has given up.
#[cold]
pub fn of_pool(pool: usize, device: u32, size: u64, caller: Registers) -> Option<()> {
    sources::outside()?;
    on_side_stack(|| {
        let (source, stack) = (sources::of_pool(pool)?, stack_outside_calls(caller)?);
        let mut state = FAILURES.state.lock()?;
        let has_asked = state.take_back(|it| it.resource == Resource::Device);
        let request = Request {
            resource: Resource::Device,
            size,
            device: Some(device),
            current: Some(device),
        };
        state.record(source, request, &stack, !has_asked).map(drop)
    })?
}

/// For an allocation that has succeeded.
#[inline(always)]
pub fn note_success(resource: Resource, size: u64) {
    if FAILURES.has_attempt.load(Relaxed) {
        take_back(resource, size);
    }
}

#[cold]
fn take_back(resource: Resource, size: u64) -> Option<bool> {
    Some(FAILURES.state.lock()?.take_back(|it| it.resource == resource && it.size <= size))
}
