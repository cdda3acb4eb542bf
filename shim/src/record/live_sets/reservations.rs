//! Notes where a GPU call reserves much address space. Nothing else shows, from inside the process,
//! that the driver has taken device memory for itself.

use super::change;
use crate::arch::Registers;
use crate::record::calls::threads;
use crate::record::ledger;
use crate::record::sites::call_path::stack_of_call;
use crate::record::sites::write_stack;
use crate::sys::{Lock, PerProcess, on_side_stack};
use gputrack_ledger::{Reservation, SourceId};

/// A context's own memory comes in smaller pieces.
pub const LARGE: usize = 1 << 30;

/// The source of each record.
pub static RESERVATIONS: PerProcess<Lock<Vec<SourceId>>> = PerProcess::new();

/// None outside GPU calls.
#[cold]
pub fn note(size: usize, caller: Registers) -> Option<()> {
    let (source, stack) = threads::with(|thread| {
        let context = thread.context_of(caller)?;
        Some((context.source, stack_of_call(&thread.memory, &context, context.caller)?))
    })?;
    on_side_stack(|| {
        let mut sources = RESERVATIONS.lock()?;
        if !sources.contains(&source) {
            ledger::push_with(0, |_, _: &mut Reservation| ())?;
            sources.push(source);
        }
        let (record, mut earlier) = (sources.iter().position(|&it| it == source)?, <_>::default());
        change(record, |it: &mut Reservation| earlier = it.stack)?;
        let stack = write_stack(&stack, earlier).unwrap_or(earlier);
        change(record, |it| *it = Reservation { source, unused: [0; 3], size: size as u64, stack })
    })?
}
