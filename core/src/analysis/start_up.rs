//! Start-up that looks like growth: a framework makes 32 streams, and each call keeps something.
//!
//! A site's own calls cannot show that, so its rises are timed against all of the process's.
//! docs/verdicts.md has these rules as a table.

use super::member::{Excuse, Member};
use crate::format::tally::Tally;
use crate::verdict::{self, Doubt, Growth, MIN_RISES, Shape};

/// Values of [`Member::rested`] beyond which the rises are over, and long over.
const OVER: f64 = 3.0;
const LONG_OVER: f64 = 10.0;
/// The largest batch of objects that is taken for a pool without a doubt.
const LARGEST_POOL: u32 = 128;
/// Fewer rises than this can be even by chance.
const FEWEST_EVEN: u32 = 16;

/// An API that keeps something on each call, but whose calls ended long before the run did, built
/// a pool or loaded what the program needs. Objects that came in fits may be a pool not yet full.
pub fn excuse(member: &mut Member, is_object: bool) {
    let tally = member.judgement.tally;
    let (is_over, is_long_over) = (member.rested > OVER, member.rested > LONG_OVER);
    let is_pool = is_object && is_long_over;
    let skipped_calls = u64::from(tally.rises) + 1 < tally.cycle;
    let mut excuse = Excuse::StartUp;
    let shape = match member.judgement.shape {
        Shape::Growing(growth) if is_pool && growth.regular && tally.rises > LARGEST_POOL => {
            let calls_needed = tally.cycle.saturating_mul(2);
            Shape::Inconclusive { doubt: Doubt::JustStopped, calls_needed }
        }
        Shape::Growing(_) if is_pool => Shape::LevelledOff,
        Shape::Growing(growth) if is_over && !is_even(member, &growth, is_object) => {
            Shape::LevelledOff
        }
        Shape::Growing(_) if is_object && member.in_fits => {
            excuse = Excuse::FillingPool;
            Shape::Inconclusive { doubt: Doubt::Pool, calls_needed: tally.cycle.saturating_mul(4) }
        }
        Shape::Inconclusive { .. } if is_over && tally.rises >= MIN_RISES => Shape::LevelledOff,
        Shape::Inconclusive { .. } if is_pool || (is_long_over && skipped_calls) => Shape::OneTime,
        _ => return,
    };
    overrule(member, shape);
    member.excuse = Some(excuse);
}

/// Even amounts at an even pace are a leak, wherever in the run they fall.
fn is_even(member: &Member, growth: &Growth, is_object: bool) -> bool {
    let even_amounts =
        growth.regular || growth.geometric || (member.is_long_and_steady(growth) && !is_object);
    let enough = member.judgement.tally.rises >= FEWEST_EVEN || growth.geometric;
    even_amounts && member.judgement.rising.even && enough
}

/// For an API none of whose sites rose in a loop.
pub fn allow_for_a_first_pass(member: &mut Member) {
    if member.growth().is_some() {
        let calls_needed = member.judgement.tally.cycle.saturating_mul(4);
        overrule(member, Shape::Inconclusive { doubt: Doubt::FewRises, calls_needed });
        member.excuse = Some(Excuse::FirstPass);
    }
}

/// A library keeps a record of each object, so memory that rose no more than the same call's
/// `objects` did, and no later, has their excuse. `lead` is the site that gave them their verdict.
pub fn excuse_records(member: &mut Member, objects: &Tally, lead: &Member) {
    let Tally { rises, peak_call, .. } = member.judgement.tally;
    let in_step = rises <= objects.rises && peak_call <= objects.peak_call;
    if member.growth().is_some() && lead.excuse.is_some() && in_step {
        overrule(member, lead.judgement.shape);
        member.excuse = lead.excuse;
    }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Verdict;
    use crate::verdict::{Judgement, Period};

    const EVEN: Growth = Growth {
        per_call: 100.0,
        blocks_per_call: 1.0,
        noise: 0.0,
        began: None,
        regular: true,
        geometric: false,
        freed_by: None,
    };
    const UNEVEN: Growth = Growth { regular: false, noise: 50.0, ..EVEN };
    const FEW: Shape = Shape::Inconclusive { doubt: Doubt::FewRises, calls_needed: 20 };

    /// A site that rose by 100 on each of its API's calls.
    fn site(shape: Shape, rises: u32, rested: f64) -> Member {
        let mut tally = Tally::default();
        (tally.rises, tally.cycle, tally.level) =
            (rises, u64::from(rises) + 1, u64::from(rises) * 100);
        let rising = Period { began: 0, ended: rises.into(), even: true };
        let judgement = Judgement { shape, one_time: 0, rising, tally };
        Member {
            index: 0,
            site: bytemuck::Zeroable::zeroed(),
            judgement,
            rested,
            in_fits: false,
            in_first_pass: false,
            excuse: None,
        }
    }

    fn excused(mut member: Member, is_object: bool) -> Verdict {
        excuse(&mut member, is_object);
        let kept_once = if member.excuse.is_some() { member.judgement.tally.level } else { 0 };
        assert_eq!(member.judgement.one_time, kept_once);
        member.verdict()
    }

    #[test]
    fn objects_that_were_all_made_long_ago_are_a_pool() {
        let objects = |shape, rises, rested| excused(site(shape, rises, rested), true);
        assert_eq!(objects(Shape::Growing(EVEN), 32, 11.0), Verdict::LevelledOff);
        assert_eq!(objects(Shape::Growing(EVEN), 32, 9.0), Verdict::Growing);
        assert_eq!(objects(Shape::Growing(EVEN), 129, 11.0), Verdict::Inconclusive);
        assert_eq!(objects(FEW, 4, 11.0), Verdict::OneTime);
    }

    #[test]
    fn memory_is_excused_only_if_it_rose_unevenly_or_briefly() {
        let memory =
            |growth, rises, rested| excused(site(Shape::Growing(growth), rises, rested), false);
        assert_eq!(memory(EVEN, 200, 1000.0), Verdict::Growing);
        assert_eq!(memory(Growth { noise: 1.0, ..UNEVEN }, 200, 1000.0), Verdict::Growing);
        assert_eq!(memory(UNEVEN, 200, 2.0), Verdict::Growing);
        assert_eq!(memory(UNEVEN, 200, 4.0), Verdict::LevelledOff);
        assert_eq!(memory(EVEN, 15, 4.0), Verdict::LevelledOff);

        let mut in_bursts = site(Shape::Growing(EVEN), 200, 4.0);
        in_bursts.judgement.rising.even = false;
        assert_eq!(excused(in_bursts, false), Verdict::LevelledOff);
    }

    #[test]
    fn a_few_rises_stay_in_doubt_if_every_call_brought_one() {
        assert_eq!(excused(site(FEW, 4, 11.0), false), Verdict::Inconclusive);
        let mut scattered = site(FEW, 4, 11.0);
        scattered.judgement.tally.cycle = 20;
        assert_eq!(excused(scattered, false), Verdict::OneTime);
    }

    #[test]
    fn steps_beside_a_batch_are_in_doubt_and_a_block_for_each_call_is_not() {
        for (blocks_per_call, verdict) in [(0.1, Verdict::Inconclusive), (1.0, Verdict::Growing)] {
            let mut member = site(Shape::Growing(Growth { blocks_per_call, ..EVEN }), 200, 0.0);
            allow_for_slabs(&mut member);
            assert_eq!(member.verdict(), verdict);
        }
    }
}
