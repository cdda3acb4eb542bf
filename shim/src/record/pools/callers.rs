//! A framework may do the work of a call on threads of its own, which have no Python line. The blocks
//! that they leave are recorded again when the call returns, as its caller's.
//!
//! While calls from different call paths overlap, it is not known whose a block is, and it stays as it is.

use super::{BLOCKS, Request, record};
use crate::arch::Registers;
use crate::python;
use crate::record::calls::threads;
use crate::record::sites::Deallocator;
use crate::record::standby;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Callers {
    /// The Python call path of each call in flight.
    paths: Vec<u32>,
    /// The path of each block that has been made for one, by its inverted address.
    made: FxHashMap<usize, u32>,
}

impl Callers {
    /// For a block with no line.
    pub fn note(&mut self, block: usize) -> Option<()> {
        let (&path, others) = self.paths.split_first()?;
        others.iter().all(|&other| other == path).then_some(())?;
        self.made.try_reserve(1).ok()?;
        self.made.insert(!block, path);
        Some(())
    }

    pub fn forget(&mut self, block: usize) {
        if !self.made.is_empty() {
            self.made.remove(&!block);
        }
    }
}

/// Gives the path for [`end`].
pub fn begin(pools: &[usize], caller: Registers) -> Option<u32> {
    (!standby::is_on()).then_some(())?;
    let path = python::calling_line(caller.ip, None)?.path;
    for &pool in pools {
        BLOCKS[pool].lock()?.callers.paths.push(path);
    }
    Some(path)
}

pub fn end(pool: usize, path: u32, caller: Registers) -> Option<()> {
    let mut blocks = BLOCKS[pool].lock()?;
    let Callers { paths, made } = &mut blocks.callers;
    paths.swap_remove(paths.iter().position(|&it| it == path)?);
    // Those of one path share its blocks, so that each counts as a step.
    let others = paths.iter().filter(|&&it| it == path).count();
    let share = made.values().filter(|&&it| it == path).count().div_ceil(others + 1);
    let left = Vec::from_iter(made.extract_if(|_, it| *it == path).take(share));
    drop(blocks);
    for (key, _) in left {
        let Some(old) = BLOCKS[pool].lock()?.allocations.get(&key).copied() else { continue };
        let (request, old) =
            (Request { pool, size: old.allocation.size(), device: old.device }, old.allocation);
        let mut block = threads::with_or_new(|thread| record(thread, request, caller))?;
        // Another thread may have freed it meanwhile.
        let mut blocks = BLOCKS[pool].lock()?;
        if let Some(known) = blocks.allocations.get_mut(&key).filter(|it| it.allocation == old) {
            std::mem::swap(known, &mut block);
        }
        drop(blocks);
        Deallocator::new(None, 0).free(block.allocation);
    }
    Some(())
}
