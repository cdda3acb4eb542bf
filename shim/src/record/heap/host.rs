//! A heap block's life: born in the nursery, recorded if it outlives its call, freed when freed.

use super::blocks::{MAX_SHARES, Shared, Shares};
use super::nursery::Ticket;
use super::survivors;
use super::survivors::{BLOCKS, YOUNG_BLOCKS, keep};
use crate::arch::Registers;
use crate::record::calls::thread::Thread;
use crate::record::calls::threads;
use crate::record::outside;
use crate::record::sites::allocation::Allocation;
use crate::record::sites::call_path;
use crate::record::sites::call_path::Path;
use crate::record::sites::{Deallocator, SourceWriter, What};
use gputrack_report::Kind;

/// A block on its way through realloc.
#[derive(Clone, Copy)]
pub enum Detached {
    Young { size: usize },
    Old(Shares),
}

#[inline(always)]
pub fn may_be_tracked(block: usize) -> bool {
    YOUNG_BLOCKS.may_hold(block) || BLOCKS.may_hold(block)
}

/// Most blocks are made in a thread's only call, on a known path, and find their cell empty. None
/// for the others. Nothing here can panic, or calls anything.
#[inline(always)]
pub fn allocated_plainly(block: usize, size: usize, caller: Registers) -> Option<()> {
    threads::with_flagged(
        #[inline(always)]
        |thread| {
            let context = thread.contexts.only(caller.sp).filter(|it| it.kind != Kind::Thread)?;
            let (key, callers) = call_path::identify_if_known(context, caller)?;
            if !thread.are_frees_seen || call_path::may_want_stack(key) || thread.nursery.is_full()
            {
                return None;
            }
            let entry = thread.nursery.admit(&YOUNG_BLOCKS, block).ok()?;
            (entry.size, entry.path.key, entry.path.callers) = (size, key, callers);
            Some(())
        },
    )
}

pub fn allocated(block: usize, size: usize, caller: Registers) -> Option<()> {
    threads::with(|thread| allocated_by(thread, block, size, caller))
}

fn allocated_by(thread: &mut Thread, block: usize, size: usize, caller: Registers) -> Option<()> {
    thread.locate(caller)?;
    let Thread { memory, contexts, nursery, .. } = thread;
    let context = contexts.current();
    let mut path = Path::trace(memory, context, caller);
    // `operator new` and the malloc inside it both report the same block.
    if let Some(ticket) = YOUNG_BLOCKS.find(block) {
        nursery.release(&YOUNG_BLOCKS, block, ticket);
    }
    // A worker is always in its "call", so nothing would ever empty its nursery.
    if context.kind != Kind::Thread {
        if nursery.is_full() {
            survivors::promote_all(nursery, context);
        }
        let owner = nursery.owner;
        for _ in 0..2 {
            match nursery.admit(&YOUNG_BLOCKS, block) {
                Ok(entry) => {
                    (entry.size, entry.path) = (size, path);
                    return Some(());
                }
                Err(other) if other.owner() == owner => {
                    survivors::promote(nursery, context, other.place()..other.place() + 1)
                }
                Err(_) => break,
            }
        }
    }
    let allocation = SourceWriter::open(context)?.record(What::HOST, size as u64, &mut path)?;
    keep(block, &[allocation], Deallocator::new(Some(context), 0));
    Some(())
}

/// The block's size if it is this thread's, and 0 if another's. None if it has just been promoted.
#[inline(always)]
fn release_young(block: usize, ticket: Ticket) -> Option<usize> {
    threads::with(|thread| Some(thread.nursery.release(&YOUNG_BLOCKS, block, ticket)))
        .unwrap_or_else(|| YOUNG_BLOCKS.cancel(block, ticket).then_some(0))
}

/// A sampled block is only given back: what it becomes has its own chance to be sampled.
#[inline(always)]
pub fn detach(block: usize) -> Option<Detached> {
    match YOUNG_BLOCKS.find(block).and_then(|ticket| release_young(block, ticket)) {
        Some(size) => Some(Detached::Young { size }),
        None => match BLOCKS.take(block)? {
            sample if outside::owns(sample[0]) => discard(Detached::Old(sample), 0).and(None),
            shares => Some(Detached::Old(shares)),
        },
    }
}

/// Most blocks that are tracked are freed young, by the thread that made them. None for the others.
/// Nothing here can panic.
#[inline(always)]
pub fn freed_plainly(block: usize) -> Option<()> {
    threads::with_flagged(
        #[inline(always)]
        |thread| {
            thread.nursery.release_own(&YOUNG_BLOCKS, block, YOUNG_BLOCKS.find(block)?).map(drop)
        },
    )
}

pub fn freed(block: usize, caller: usize) -> Option<()> {
    if let Some(ticket) = YOUNG_BLOCKS.find(block)
        && release_young(block, ticket).is_some()
    {
        return Some(());
    }
    BLOCKS.may_hold(block).then(|| freed_old(block, caller))?
}

#[inline(always)]
fn freed_old(block: usize, caller: usize) -> Option<()> {
    match BLOCKS.take_whole(block)? {
        Ok(allocation) => threads::deallocator(caller).free(allocation),
        Err(Shared) => threads::deallocator(caller).free_all(&BLOCKS.take(block)?),
    }
    Some(())
}

pub fn discard(old: Detached, caller: usize) -> Option<()> {
    if let Detached::Old(shares) = old {
        threads::deallocator(caller).free_all(&shares);
    }
    Some(())
}

/// Tracks a block again after realloc; `size` is None where that failed. What it had stays with
/// the sites that it was recorded at, and an increase goes to the call that reallocated.
pub fn reattach(old: Detached, block: usize, size: Option<usize>, caller: Registers) -> Option<()> {
    let mut shares = match old {
        Detached::Young { size: 0 } if size.is_none() => return None,
        Detached::Young { size: old_size } => {
            return allocated(block, size.unwrap_or(old_size), caller);
        }
        Detached::Old(shares) => shares,
    };
    let by = threads::deallocator(caller.ip);
    let old_size: u64 = shares.iter().map(|share| share.size()).sum();
    let size = size.map_or(old_size, |size| size as u64);
    let mut surplus = old_size.saturating_sub(size);
    for share in shares.iter_mut().rev() {
        let part = share.split_off(surplus);
        surplus -= part.size();
        if part.size() > 0 {
            by.free(part);
        }
    }
    if size > old_size {
        grow(&mut shares, size - old_size, caller, by);
    }
    keep(block, &shares, by);
    Some(())
}

fn grow(shares: &mut Shares, increase: u64, caller: Registers, by: Deallocator) {
    let recorded = threads::with(|thread| {
        let context = thread.context_of(caller)?;
        let path = Path::trace(&thread.memory, &context, caller);
        Some((context, SourceWriter::open(&context)?.site_for(What::HOST, &path)?, path))
    });
    let site = recorded.as_ref().map(|recorded| recorded.1);
    let same = shares.iter().position(|share| share.site() == site);
    // With no room for another share, the latest is merged into this one.
    let merged = same
        .or((shares.len() == MAX_SHARES).then_some(MAX_SHARES - 1))
        .map(|index| shares.remove(index));
    by.free_all(merged.as_slice());
    let size = increase + merged.map_or(0, Allocation::size);
    let what = What { is_block: merged.is_some_and(Allocation::is_block), ..What::HOST };
    let allocation = recorded.and_then(|(context, _, mut path)| {
        SourceWriter::open(&context)?.record(what, size, &mut path)
    });
    shares.push(allocation.unwrap_or(Allocation::to_nobody(size)));
}
