//! From one site's figures to its verdict. Plain data in, plain data out.
//!
//! [`trend`] looks at the level over the call number, and [`survivors`] at the birth dates of
//! the blocks that are left. [`evidence`] weighs the two: growth has to show in one without the
//! other speaking against it.

mod evidence;
mod shape;
mod survivors;
#[cfg(test)]
mod tests;
mod trend;

pub use shape::{Doubt, Growth, Judgement, MIN_RISES, Period, Run, Shape, Teardown, kept};

use crate::format::tally::{History, Tally};
use evidence::Evidence;

/// Ends the last cycle, which `calls` began.
pub fn close(tally: &mut Tally, history: Option<&mut History>, calls: u64) {
    tally.advance(history, calls.max(tally.cycle).saturating_add(1));
}

/// None for a site that kept nothing.
pub fn judge(mut tally: Tally, mut history: Option<History>, run: Run) -> Option<Judgement> {
    let run = Run { calls: run.calls.max(tally.cycle), threads: run.threads.max(1), ..run };
    close(&mut tally, history.as_mut(), run.calls);
    let evidence = Evidence::new(&tally, history.as_ref(), run);
    let (shape, grown) = evidence.shape()?;
    let left = if shape == Shape::Returned { tally.level } else { kept(&tally) };
    let rising = evidence.period();
    Some(Judgement { shape, one_time: left.saturating_sub(grown), rising, tally })
}
