//! Samples the whole process's use, ever more rarely, from inside GPU calls: the shim has no thread.

use super::thread::Thread;
use super::{STATE, ledger};
use crate::sys::{self, Lock, aside, pages};
use gputrack_core::ledger::records::Sample;
use rustix::fs::{Mode, OFlags, RawDir};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// Sampling may keep a processor busy this long, plus this share of the run.
const ALLOWANCE: Duration = Duration::from_millis(10);
const SHARE: u32 = 500;

#[derive(bytemuck::Zeroable)]
pub struct Sampler {
    /// It changes under the lock.
    due_at_call: AtomicU64,
    time: Lock<Time>,
}

#[derive(Default)]
struct Time {
    began: Option<Instant>,
    spent: Duration,
}

/// glibc's `mallinfo2`, which came in 2.33; 0 without it.
pub static MALLINFO: AtomicUsize = AtomicUsize::new(0);

#[cold]
pub fn sample(thread: &mut Thread) -> Option<usize> {
    let own = thread.counter.total();
    thread.next_sample = own + own / 16;
    let (sampler, ledger) = (&STATE.totals, ledger::current()?);
    let calls_if_due = || {
        Some(ledger.moment(0, 0).process_call)
            .filter(|&calls| calls >= sampler.due_at_call.load(Relaxed))
    };
    // Most often it is not, and threads that go aside together each have to map a stack.
    calls_if_due()?;
    aside(|| {
        let (mut time, calls) = (sampler.time.lock()?, calls_if_due()?);
        sampler.due_at_call.store(calls + calls / 5 + 1, Relaxed);
        let elapsed = time.began.get_or_insert_with(Instant::now).elapsed();
        if time.spent > ALLOWANCE + elapsed / SHARE {
            return None;
        }
        let before = processor_time();
        let sample = measure(calls);
        time.spent += processor_time().saturating_sub(before);
        ledger.push(&[sample?], 0)
    })?
}

/// The last sample, when the program begins to exit.
pub fn sample_at_end() -> Option<usize> {
    let ledger = super::ledger_file::names().and(ledger::current())?;
    ledger.push(&[measure(ledger.moment(0, 0).process_call)?], 0)
}

fn processor_time() -> Duration {
    rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

fn measure(calls: u64) -> Option<Sample> {
    let stat = std::fs::read(sys::proc_file("stat")).ok()?;
    // The fields after the program's name, from the third on.
    let fields = String::from_utf8_lossy(stat.rsplit(|&byte| byte == b')').next()?);
    let field = |number: usize| fields.split_whitespace().nth(number - 3)?.parse::<u64>().ok();
    Some(Sample {
        calls,
        rss: field(24)? * pages::size() as u64,
        heap: heap().unwrap_or(0),
        fds: descriptors()?,
        threads: field(20)?,
    })
}

/// It takes malloc's locks, which the code under a signal handler may hold.
fn heap() -> Option<u64> {
    let usable = crate::bind::landmarks()?.allocator_is_glibc && !sys::signals_were_blocked();
    let function = Some(MALLINFO.load(Relaxed)).filter(|&address| usable && address != 0)?;
    // SAFETY: that is the function's signature.
    let info =
        unsafe { std::mem::transmute::<usize, extern "C" fn() -> libc::mallinfo2>(function) }();
    Some((info.uordblks + info.hblkhd) as u64)
}

fn descriptors() -> Option<u64> {
    let folder =
        rustix::fs::open(sys::proc_file("fd"), OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())
            .ok()?;
    let mut buffer = [std::mem::MaybeUninit::uninit(); 8192];
    let (mut entries, mut count) = (RawDir::new(folder, &mut buffer), 0u64);
    while let Some(Ok(_)) = entries.next() {
        count += 1;
    }
    // Less `.`, `..` and the folder itself.
    Some(count.saturating_sub(3))
}
