//! A thread's refunds of heap blocks. Where a call or the exit frees very many, they are summed.

use super::batch::{Batch, MANY};
use super::call_path::hash;
use super::charge::Charge;
use super::context::Context;
use super::ledger;
use super::sites::Refunder;
use gputrack_report::Kind;

/// All zero bytes is a valid one.
#[repr(C)]
pub struct Refunds {
    are_pending: bool,
    /// Who freed the latest block, and how many before it.
    by: Refunder,
    count: usize,
    batch: Batch,
}

impl Refunds {
    /// `caller` is the code that frees the block.
    #[inline(always)]
    pub fn refund(&mut self, charge: Charge, context: Option<&Context>, caller: usize) {
        let by = Refunder::new(context, caller);
        if by != self.by {
            self.settle();
            (self.by, self.count) = (by, 0);
        }
        self.count += 1;
        let ends_soon = || context.map_or_else(ledger::is_exiting, |it| it.kind == Kind::Call);
        if self.count < MANY || !charge.is_block() || charge.has_stack() || !ends_soon() {
            return by.refund(charge);
        }
        let like = charge.with_size(0);
        if self.batch.add(hash(like), charge.size(), |other| other == like).is_none() {
            self.are_pending = true;
            self.batch.begin(hash(like), like).into_iter().for_each(|sum| by.refund_sum(sum));
            by.refund(charge);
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
        self.batch.drain().for_each(|sum| self.by.refund_sum(sum));
    }
}
