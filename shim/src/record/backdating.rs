//! Makes deferred charges as of their births, and keeps a row open from one to the next.

use super::birth::Birth;
use super::ledger::Stripe;
use super::sites::Account;
use gputrack_core::internal::{Moment, RowId, Tick};

/// Nothing may be refunded, or charged by other means, while it is open.
#[derive(Default)]
pub struct Backdater(Option<Open>);

struct Open {
    row: RowId,
    account: Account,
    since: Moment,
}

impl Backdater {
    /// The account of a birth that was counted in this stripe, with its clock put back.
    #[inline]
    pub fn at(&mut self, birth: &Birth, stripe: Stripe) -> Option<&mut Account> {
        if self.0.as_ref().is_none_or(|open| open.row != birth.row) {
            self.close();
            let account = Account::late(birth.row)?;
            self.0 = Some(Open { row: birth.row, since: account.now, account });
        }
        let Open { account, since, .. } = self.0.as_mut()?;
        let calls_ago = stripe.calls(birth.row).saturating_sub(birth.row_call);
        let ticks_ago = stripe.ticks().saturating_sub(birth.tick);
        account.now = Moment {
            call: since.call.saturating_sub(calls_ago),
            process_call: since.process_call.saturating_sub(ticks_ago),
            tick: Tick(since.tick.0.saturating_sub(ticks_ago)),
            serial: birth.serial,
            is_first_time: false,
            exiting: false,
        };
        Some(account)
    }

    #[inline(always)]
    pub fn close(&mut self) {
        self.0 = None;
    }
}
