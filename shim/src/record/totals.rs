//! Samples the whole process's use, ever more rarely, from inside GPU calls: the shim has no thread.

use super::calls::thread::Thread;
use super::ledger::ledger_file;
use super::sites::call_path::hash;
use super::{ledger, timeline};
use crate::arch::{self, Registers};
use crate::sys::{self, Lock, PerProcess, local, on_side_stack, sandbox, usage};
use crate::unwind;
use gputrack_ledger::{Sample, Tick};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// Sampling may keep a processor busy this long, plus this share of the run.
const ALLOWANCE: Duration = Duration::from_millis(10);
const SHARE: u32 = 500;

/// A thread whose calls keep nothing looks at the clock after this many.
const LONGEST_WAIT: u64 = 256;

#[derive(bytemuck::Zeroable)]
pub struct Sampler {
    /// These two change under the lock.
    due_at_call: AtomicU64,
    recent_tick: AtomicU64,
    time: Lock<Time>,
}

#[derive(Default)]
struct Time {
    began: Option<Instant>,
    spent: Duration,
}

pub(super) static SAMPLER: PerProcess<Sampler> = PerProcess::new();

/// glibc's `mallinfo2`, which came in 2.33; 0 without it.
pub static MALLINFO: AtomicUsize = AtomicUsize::new(0);

/// Whether this thread's next call should look.
#[inline(always)]
pub fn are_due() -> bool {
    local().fast_path.calls.get() >= local().fast_path.next_sample.get()
}

/// The clock at the latest sample, which is about a sixth behind at most.
pub fn recent_tick() -> Tick {
    Tick(SAMPLER.recent_tick.load(Relaxed))
}

#[cold]
pub fn sample(thread: &mut Thread) -> Option<usize> {
    let own = thread.counter.total();
    // Even waits could meet a loop at the same one of its calls each time.
    let wait = (own / 64).min(LONGEST_WAIT);
    local().fast_path.next_sample.set(own + wait - hash(own) % (wait / 8 + 1));
    timeline::keep_up(timeline::During::Call);

    // Adding up the calls takes each other thread's counts out of its cache. So it waits until this
    // thread has made its share of those that were missing.
    (own >= thread.next_sum).then_some(())?;
    let missing = SAMPLER.due_at_call.load(Relaxed).saturating_sub(ledger::process_calls());
    thread.next_sum = own + missing / ledger::shards() as u64;
    // Threads that sample together each have to map a side stack.
    (missing == 0).then_some(())?;
    let here = here();
    on_side_stack(|| {
        let (mut time, calls) = (SAMPLER.time.lock()?, ledger::process_calls());
        (calls >= SAMPLER.due_at_call.load(Relaxed)).then_some(())?;
        SAMPLER.due_at_call.store(calls + calls / 5 + 1, Relaxed);
        SAMPLER.recent_tick.store(ledger::now().0, Relaxed);
        let elapsed = time.began.get_or_insert_with(Instant::now).elapsed();
        if time.spent > ALLOWANCE + elapsed / SHARE {
            return None;
        }
        let before = processor_time();
        let sample = measure(calls, here);
        time.spent += processor_time().saturating_sub(before);
        ledger::push(&[sample?])
    })?
}

/// The last sample, when the program begins to exit.
pub fn sample_at_end() -> Option<usize> {
    let here = here();
    on_side_stack(|| {
        ledger_file::names()?;
        ledger::push(&[measure(ledger::process_calls(), here)?])
    })?
}

#[inline(always)]
fn here() -> Registers {
    let mut registers = [0; 3];
    arch::stack::caller(&mut registers);
    let [ip, sp, fp] = registers;
    Registers { ip, sp, fp }
}

fn processor_time() -> Duration {
    // Only this clock takes a system call.
    let is_allowed = sandbox::allows(&[libc::SYS_clock_gettime]);
    let clock = if is_allowed { libc::CLOCK_THREAD_CPUTIME_ID } else { libc::CLOCK_MONOTONIC };
    Duration::from_nanos(sys::nanoseconds(clock))
}

fn measure(calls: u64, here: Registers) -> Option<Sample> {
    let usage::Usage { resident: rss, threads, .. } = usage::now()?;
    Some(Sample { calls, rss, heap: heap(here).unwrap_or(0), fds: usage::descriptors()?, threads })
}

/// It takes malloc's locks, which the code under a signal handler may hold.
fn heap(here: Registers) -> Option<u64> {
    let usable = crate::bind::landmarks()?.allocator_is_glibc
        && !unwind::may_be_in_signal_handler(here, sys::signals_were_blocked());
    let function = Some(MALLINFO.load(Relaxed)).filter(|&address| usable && address != 0)?;
    // SAFETY: that is the function's signature.
    let function =
        unsafe { std::mem::transmute::<usize, extern "C" fn() -> libc::mallinfo2>(function) };
    let info = sys::fork::unless_forking(|| function())?;
    Some((info.uordblks + info.hblkhd) as u64)
}
