//! Takes the heap blocks that a thread frees off their sites. Where a call or the exit frees very many, they are summed.

use crate::record::calls::context::Context;
use crate::record::ledger;
use crate::record::sites::Deallocator;
use crate::record::sites::allocation::Allocation;
use crate::record::sites::batch::{Batch, MANY};
use crate::record::sites::call_path::hash;
use gputrack_report::Kind;

/// All zero bytes is a valid one.
#[repr(C)]
pub struct PendingFrees {
    are_pending: bool,
    /// Who freed the latest block, and how many before it.
    by: Deallocator,
    count: usize,
    batch: Batch,
}

impl PendingFrees {
    /// `caller` is the code that frees the block.
    #[inline(always)]
    pub fn free(&mut self, allocation: Allocation, context: Option<&Context>, caller: usize) {
        let by = Deallocator::new(context, caller);
        if by != self.by {
            self.settle();
            (self.by, self.count) = (by, 0);
        }
        self.count += 1;
        let ends_soon = || context.map_or_else(ledger::is_exiting, |it| it.kind == Kind::Call);
        if self.count < MANY || !allocation.is_block() || allocation.has_stack() || !ends_soon() {
            return by.free(allocation);
        }
        let like = allocation.with_size(0);
        if self.batch.add(hash(like), allocation.size(), |other| other == like).is_none() {
            self.are_pending = true;
            self.batch.begin(hash(like), like).into_iter().for_each(|sum| by.free_sum(sum));
            by.free(allocation);
        }
    }

    #[inline(always)]
    pub fn settle(&mut self) {
        if self.are_pending {
            self.settle_all();
        }
    }

    #[cold]
    fn settle_all(&mut self) {
        self.are_pending = false;
        self.batch.drain().for_each(|sum| self.by.free_sum(sum));
    }
}
