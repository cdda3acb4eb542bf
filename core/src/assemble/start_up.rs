//! Start-up that looks like growth: a framework makes 32 streams, and each call keeps something.
//!
//! A site's own calls cannot show that, so its rises are timed against all of the process's.
//! docs/verdicts.md has these rules as a table.

use super::member::Member;
use crate::verdict::{self, Doubt, Growth, MIN_RISES, Shape};

/// Values of [`Member::rested`] beyond which the rises are over, and long over.
const OVER: f64 = 3.0;
const LONG_OVER: f64 = 10.0;
/// The largest batch of objects that is taken for a pool without a doubt.
const LARGEST_POOL: u32 = 128;
/// Fewer rises than this can be even by chance.
const FEWEST_EVEN: u32 = 16;

/// An API that keeps something on each call, but whose calls ended long before the run did, built
/// a pool or loaded what the program needs.
pub fn excuse(member: &mut Member, is_object: bool) {
    let tally = member.judgement.tally;
    let (is_over, is_long_over) = (member.rested > OVER, member.rested > LONG_OVER);
    let is_pool = is_object && is_long_over;
    let skipped_calls = u64::from(tally.rises) + 1 < tally.cycle;
    let shape = match member.judgement.shape {
        Shape::Growing(growth) if is_pool && growth.regular && tally.rises > LARGEST_POOL => {
            let calls_needed = tally.cycle.saturating_mul(2);
            Shape::Inconclusive { doubt: Doubt::JustStopped, calls_needed }
        }
        Shape::Growing(_) if is_pool => Shape::LevelledOff,
        Shape::Growing(growth) if is_over && !is_even(member, &growth, is_object) => {
            Shape::LevelledOff
        }
        Shape::Inconclusive { .. } if is_over && tally.rises >= MIN_RISES => Shape::LevelledOff,
        Shape::Inconclusive { .. } if is_pool || (is_long_over && skipped_calls) => Shape::OneTime,
        _ => return,
    };
    overrule(member, shape);
    member.set_up = true;
}

/// Even amounts at an even pace are a leak, wherever in the run they fall.
fn is_even(member: &Member, growth: &Growth, is_object: bool) -> bool {
    let even_amounts =
        growth.regular || growth.geometric || (member.is_long_and_steady(growth) && !is_object);
    let enough = member.judgement.tally.rises >= FEWEST_EVEN || growth.geometric;
    even_amounts && member.judgement.rising.even && enough
}

/// While ever more objects are open, a library's tables and slabs grow in steps, and stay.
pub fn allow_for_slabs(member: &mut Member) {
    if member.growth().is_some_and(|growth| growth.blocks_per_call < 1.0) {
        let calls_needed = member.judgement.tally.cycle.saturating_mul(3);
        overrule(member, Shape::Inconclusive { doubt: Doubt::Pool, calls_needed });
    }
}

/// What was taken for growth is then kept once.
fn overrule(member: &mut Member, shape: Shape) {
    member.judgement.shape = shape;
    member.judgement.one_time = verdict::kept(&member.judgement.tally);
}
