//! The blocks of PyTorch's pool, each attributed to the line that asked for it.

use crate::arch::Registers;
use crate::record::calls::thread::Thread;
use crate::record::calls::threads;
use crate::record::sites::allocation::Allocation;
use crate::record::sites::call_path::{Path, hash};
use crate::record::sites::{Deallocator, SourceWriter, What};
use crate::record::sources;
use crate::record::timeline;
use crate::record::timeline::{MAX_DEVICES, TIMELINE};
use crate::sys::{Lock, PerProcess, status};
use crate::{python, regions};
use gputrack_apis::handles::Actor;
use gputrack_ledger::Event;
use gputrack_report::Resource;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const TENSOR: What =
    What { holder: Actor::Application, is_by_line: true, ..What::of(Resource::Device) };

#[derive(Default)]
pub struct Tensors {
    /// By inverted address, so that the search for pointers finds none here.
    allocations: FxHashMap<usize, Allocation>,
    lines: FxHashSet<u64>,
}

pub(crate) static TENSORS: PerProcess<Lock<Tensors>> = PerProcess::new();

/// The runs that threads other than autograd's have started.
static FORWARD_RUNS: AtomicU64 = AtomicU64::new(0);

impl Tensors {
    /// Whether it is new.
    fn note_line(&mut self, line: u64) -> bool {
        self.lines.try_reserve(1).is_ok() && self.lines.insert(line)
    }
}

/// What the pool says as it hands out a block, or takes one back.
pub struct Change {
    pub block: usize,
    /// Negative for one that it takes back.
    pub size: isize,
    pub device: usize,
    /// Of the whole device, afterwards.
    pub in_use: u64,
    pub reserved: u64,
}

pub fn changed(change: Change, caller: Registers) -> Option<()> {
    sources::outside()?;
    timeline::notice_shutdown();
    timeline::keep_up(timeline::During::OtherWork);
    let [in_use, reserved] = &TIMELINE.pools[change.device % MAX_DEVICES];
    in_use.store(change.in_use, Relaxed);
    reserved.store(change.reserved, Relaxed);
    let gone = match u64::try_from(change.size) {
        Ok(size) => {
            let allocation = threads::with_or_new(|thread| record(thread, size, caller))?;
            let allocations = &mut TENSORS.lock()?.allocations;
            allocations.try_reserve(1).map_err(|_| status::stop(Event::OutOfMemory)).ok()?;
            allocations.insert(!change.block, allocation)
        }
        Err(_) => TENSORS.lock()?.allocations.remove(&!change.block),
    };
    Deallocator::new(None, 0).free(gone?);
    Some(())
}

fn record(thread: &mut Thread, size: u64, caller: Registers) -> Option<Allocation> {
    let source = sources::tensors()?;
    let line = python::calling_line(caller.ip);
    // Without Python, the stack's height is all that tells one caller from another.
    let height = thread.stack.contains(&caller.sp).then(|| thread.stack.end - caller.sp);
    let place = line.map_or(height.unwrap_or(0) as u64, |line| line.hash);
    // An operation that the line calls itself may have a new size each time.
    let maker = line.map_or(0, |line| hash((line.innermost, (!line.is_innermost).then_some(size))));
    let is_new_line = || TENSORS.lock().is_some_and(|mut tensors| tensors.note_line(place));
    let is_backward = thread.visit.is_on_autograd_thread();
    let starts_run = if is_backward {
        thread.visit.starts_backward_pass(FORWARD_RUNS.load(Relaxed))
    } else {
        thread.visit.starts_run(place, maker, is_new_line)
    };
    if starts_run {
        FORWARD_RUNS.fetch_add((!is_backward).into(), Relaxed);
        thread.visit.serial = thread.next_serial();
        thread.counter.count_run(source)?;
    }
    let mut path = Path::from_here(hash((source, place, thread.visit.is_first)), caller);
    let mut writer = SourceWriter::outside_calls(source, regions::current(caller.ip))?;
    let site = writer.site(TENSOR, &path)?;
    writer.enter_run(site, &mut thread.visit, starts_run);
    writer.record(TENSOR, size, &mut path)
}
