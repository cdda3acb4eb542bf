//! Makes deferred charges as of their births, and keeps a source open from one to the next.

use super::birth::Birth;
use super::ledger::Shard;
use super::sites::Account;
use gputrack_ledger::{Moment, SourceId, Tick};

/// Nothing may be refunded, or charged by other means, while it is open.
#[derive(Default)]
pub struct Backdater(Option<Open>);

struct Open {
    source: SourceId,
    account: Account,
    since: Moment,
}

impl Backdater {
    /// The account of a birth that was counted in this shard, with its clock put back.
    #[inline]
    pub fn at(&mut self, birth: &Birth, shard: Shard) -> Option<&mut Account> {
        if self.0.as_ref().is_none_or(|open| open.source != birth.source) {
            self.close();
            let account = Account::late(birth.source)?;
            self.0 = Some(Open { source: birth.source, since: account.now, account });
        }
        let Open { account, since, .. } = self.0.as_mut()?;
        let calls_ago = shard.calls(birth.source).saturating_sub(birth.source_call);
        let ticks_ago = shard.ticks().saturating_sub(birth.tick);
        account.now = Moment {
            call: since.call.saturating_sub(calls_ago),
            process_call: since.process_call.saturating_sub(ticks_ago),
            tick: Tick(since.tick.0.saturating_sub(ticks_ago)),
            serial: birth.serial,
            is_first_time: false,
            exiting: false,
        };
        account.region = birth.region;
        Some(account)
    }

    #[inline(always)]
    pub fn close(&mut self) {
        self.0 = None;
    }
}
