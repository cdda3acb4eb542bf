//! What grows between GPU calls: the sampled heap, and large mappings.

use super::clock::Clock;
use super::facts::Facts;
use super::groups::Group;
use super::member::Member;
use super::regions::Regions;
use super::stacks;
use crate::judge::Bound;
use crate::model::document::Outside;
use crate::model::{Resource, Stack, Verdict, Warning};
use crate::text::numbers::size;
use std::cmp::Reverse;

const MOST_LISTED: usize = 12;
const STACKS_OF_A_SUM: usize = 4;

/// Growth that is spread thinly is listed beside the places that grow by themselves if it is at
/// least this part of all. Less may be the error of their estimates.
const LEAST_REST: u64 = 10;

const ARENAS: &str = "These are the arenas of Python's small objects, and the line is whichever \
    filled the last one. Run with PYTHONMALLOC=malloc to get the line that keeps them.";

/// Some growth, the member that was judged for it, and the sites whose stacks show it.
struct Place<'a> {
    resource: Resource,
    bytes: u64,
    judged: &'a Member,
    shown: Vec<&'a Member>,
    /// All the sites that it is in.
    parts: Vec<&'a Member>,
}

pub fn entries(facts: &Facts, groups: &[Group], clock: &Clock, regions: &Regions) -> Vec<Outside> {
    let sums: Vec<_> =
        groups.iter().map(|group| group.judge_sum(facts, Bound::default())).collect();
    let mut places: Vec<Place> =
        groups.iter().zip(&sums).flat_map(|(group, sum)| places(group, sum.as_ref())).collect();
    places.sort_by_key(|place| (place.judged.verdict(), Reverse(place.bytes)));
    places.truncate(MOST_LISTED);
    let shown: Vec<&Member> = places.iter().flat_map(|place| &place.shown).copied().collect();
    let mut stacks = stacks::outside_calls(facts, &shown).into_iter();
    let entry = |place: Place| {
        let verdict = place.judged.verdict();
        let stacks: Vec<Stack> = stacks
            .by_ref()
            .take(place.shown.len())
            .map(|stack| Stack { verdict, ..stack })
            .collect();
        let mut timing = clock.timing(&[place.judged]);
        let whole = place.judged.growth().map_or(place.bytes, |growth| growth.total);
        timing.per_hour = (timing.per_hour * place.bytes as f64 / whole.max(1) as f64).round();
        let by_python = |stack: &Stack| {
            stack
                .frames
                .iter()
                .find(|frame| frame.python().is_none())
                .is_some_and(|frame| frame.is_interpreters())
        };
        let is_arena = place.resource == Resource::Mapped && stacks.first().is_some_and(by_python);
        Outside {
            verdict,
            resource: place.resource,
            bytes: place.bytes,
            estimated: place.resource == Resource::Host,
            timing,
            remedy: is_arena.then(|| ARENAS.to_owned()),
            process: None,
            regions: place
                .judged
                .growth()
                .map(|growth| regions.of(place.parts.iter().copied(), growth))
                .unwrap_or_default(),
            stacks,
        }
    };
    places.into_iter().map(entry).collect()
}

fn places<'a>(group: &'a Group, sum: Option<&'a Member>) -> Vec<Place<'a>> {
    let resource = group.key.resource;
    let alone = |member: &'a Member| {
        let bytes = member.growth().map_or(member.ruling.kept, |growth| growth.total);
        Place { resource, bytes, judged: member, shown: vec![member], parts: vec![member] }
    };
    let with = |verdict| group.members.iter().filter(move |member| member.verdict() == verdict);
    let mut places: Vec<Place> = with(Verdict::Growing).map(alone).collect();
    let apart = places.iter().fold(0, |sum, place| place.bytes.saturating_add(sum));
    let rest = sum.and_then(|judged| {
        let growth = judged.growth()?;
        let bytes =
            growth.total.checked_sub(apart).filter(|rest| *rest >= growth.total / LEAST_REST)?;
        let is_part = |member: &&Member| {
            member.growth().is_none() && member.site.counters.peak_call > growth.began
        };
        let parts: Vec<&Member> = group.members.iter().filter(is_part).collect();
        let mut shown = parts.clone();
        shown.sort_by_key(|member| Reverse((member.ruling.steps, member.ruling.kept)));
        shown.truncate(STACKS_OF_A_SUM);
        (!shown.is_empty()).then_some(Place { resource, bytes, judged, shown, parts })
    });
    match rest {
        Some(rest) => places.push(rest),
        None => {
            places.extend(with(Verdict::Inconclusive).map(alone).filter(|place| place.bytes > 0))
        }
    }
    places
}

/// The stack of the one site that holds half of `all`, if there is one.
pub fn largest(facts: &Facts, groups: &[Group], all: u64) -> Option<Stack> {
    let members = groups.iter().flat_map(|group| &group.members);
    let largest = members.max_by_key(|member| member.site.counters.peak)?;
    (largest.site.counters.peak >= all / 2 && largest.site.stack.taken > 0).then_some(())?;
    stacks::outside_calls(facts, &[largest]).pop()
}

/// For those who read only the warnings.
pub fn warning(entries: &[Outside]) -> Option<Warning> {
    let growing = entries.iter().filter(|entry| entry.verdict == Verdict::Growing);
    let bytes = size(growing.map(|entry| entry.bytes).reduce(u64::saturating_add)?);
    let message = format!("{}: heap +{bytes}, by an estimate", Outside::WARNING);
    Some(Warning::new(Warning::OUTSIDE_GROWTH, message))
}
