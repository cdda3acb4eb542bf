//! Records deferred allocations as of their births, and keeps a source open from one to the next.

use super::SourceWriter;
use super::birth::Birth;
use crate::record::ledger::Shard;
use gputrack_ledger::{Moment, SourceId, Tick};

/// Nothing may be freed, or recorded by other means, while it is open.
#[derive(Default)]
pub struct Backdater(Option<Open>);

struct Open {
    source: SourceId,
    writer: SourceWriter,
    since: Moment,
}

impl Backdater {
    /// The writer of a birth that was counted in this shard, with its clock put back.
    #[inline]
    pub fn at(&mut self, birth: &Birth, shard: Shard) -> Option<&mut SourceWriter> {
        if self.0.as_ref().is_none_or(|open| open.source != birth.source) {
            self.close();
            let writer = SourceWriter::late(birth.source)?;
            self.0 = Some(Open { source: birth.source, since: writer.now, writer });
        }
        let Open { writer, since, .. } = self.0.as_mut()?;
        let calls_ago = shard.calls(birth.source).saturating_sub(birth.source_call);
        let ticks_ago = shard.ticks().saturating_sub(birth.tick);
        writer.now = Moment {
            call: since.call.saturating_sub(calls_ago),
            process_call: since.process_call.saturating_sub(ticks_ago),
            tick: Tick(since.tick.0.saturating_sub(ticks_ago)),
            serial: birth.serial,
            is_first_time: false,
            exiting: false,
        };
        writer.region = birth.region;
        Some(writer)
    }

    #[inline(always)]
    pub fn close(&mut self) {
        self.0 = None;
    }
}
