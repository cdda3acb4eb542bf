//! The words that are stored in a report. Those that the views add are in `text::phrases`.

use super::facts::Facts;
use super::groups::{Group, object_type};
use super::member::{self, Member};
use crate::judge::{Growth, Reason};
use crate::model::{FindingKey, Kind, Resource};
use crate::text::clock::duration;
use crate::text::numbers::{grouped, with_noun};
use crate::text::phrases::{quantity, step};

const STILL_GROWING: &str = "still growing";

/// "200 plans", "1 device allocation".
pub fn objects(key: &FindingKey, number: u64) -> String {
    let noun = match key.resource {
        Resource::Handle => object_type(key).to_owned(),
        Resource::Fd => "descriptor".to_owned(),
        Resource::Thread => "thread".to_owned(),
        _ => format!("{} allocation", object_type(key)),
    };
    with_noun(&grouped(number), &noun)
}

/// The clause that follows a finding's amount, and says why it has its verdict. `lead` is the site
/// that decided that.
pub fn detail(group: &Group, lead: &Member, facts: &Facts) -> String {
    let (source, unit) = (&facts.sources[group.source], step(&group.key));
    let total = member::closed(facts, &group.site).0;
    let all_calls = if group.key.is_tensors() { lead.calls } else { source.calls };
    let (calls, peak) = (grouped(all_calls), quantity(&group.key, total.peak));
    let steps = lead.ruling.steps.max(1).min(all_calls);
    let rose = format!("rose on {} of {calls} {unit}s", grouped(steps));
    let full = format!("by {unit} {} of {calls}", grouped(lead.site.counters.peak_call));
    let after_peak = if total.peak / 2 > total.kept() && total.kept() > 0 {
        format!(", down from {peak}")
    } else {
        String::new()
    };
    match lead.ruling.reason {
        Reason::Steady | Reason::Lost | Reason::Enlarged => {
            lead.growth().map(|growth| course(growth, lead, group, facts)).unwrap_or_default()
        }
        Reason::TooFew => format!("{rose}, too few to tell"),
        Reason::Unsure => format!("{rose}, too unevenly to tell from a cache that fills"),
        Reason::JustStopped => format!("{rose}, and stopped too lately to tell"),
        Reason::MayBeInUse => {
            "rising, but blocks as old as these were freed before, as in a queue that lags"
                .to_owned()
        }
        Reason::SomeLost => format!("{rose}, and nothing points to some of what they kept"),
        Reason::Unsearched => format!(
            "{rose}, then stopped: a pool if the program still holds them, which was not checked"
        ),
        Reason::SmallCache => format!("{rose}, in a known cache that is still filling"),
        Reason::NewSizes => {
            format!("{rose}, each with new sizes or new code; repeat the same work")
        }
        Reason::KeptForReuse => {
            "rose while ever more objects were open, as a pool for them would".to_owned()
        }
        Reason::InContainer => {
            format!("{rose}, which may have added to an object that was used later")
        }
        Reason::PerThread => format!("{rose}, no more than its threads may each keep once"),
        Reason::WithObjects => format!("{rose}, with objects that are in doubt too"),
        Reason::NoHistory => "rose often, and the ledger was too full to say more".to_owned(),
        Reason::Stopped => format!("levelled off {full}{after_peak}"),
        Reason::TurnsOver => {
            format!("levelled off {full}, and old blocks make way for new{after_peak}")
        }
        Reason::ForObjects => format!("levelled off {full}, with the objects that it is for"),
        Reason::CameBack => format!("rose to {peak}, then came back"),
        Reason::FirstTimes => "kept the first time that each kernel or size was used".to_owned(),
        Reason::Once if group.key.is_tensors() => "in use at the end".to_owned(),
        Reason::Once if source.calls == 1 && source.kind == Kind::Load => {
            "while the library loaded".to_owned()
        }
        Reason::Once if source.calls == 1 => "called once, so repetition is untested".to_owned(),
        Reason::Once => {
            let last = group
                .members
                .iter()
                .map(|member| member.site.counters.peak_call)
                .max()
                .unwrap_or(1);
            let is_one_call =
                group.members.iter().all(|member| member.site.counters.first_call == last);
            let after = if last < source.calls { ", nothing after" } else { "" };
            format!(
                "{} {unit} {} of {calls}{after}",
                if is_one_call { "on" } else { "by" },
                grouped(last)
            )
        }
    }
}

/// For growth whose API was not called again, but which the wall clock shows to be over.
pub fn stopped(detail: &str, last_rose: f64, end: f64) -> String {
    match detail.split_once(STILL_GROWING) {
        Some((start, _)) => format!("{start}until {} of {}", duration(last_rose), duration(end)),
        None => detail.to_owned(),
    }
}

/// When it grew.
fn course(growth: &Growth, lead: &Member, group: &Group, facts: &Facts) -> String {
    let (calls, unit) = (lead.calls, step(&group.key));
    let is_amortised = lead.ruling.reason == Reason::Enlarged && growth.noise > 0.0;
    let is_late = growth.began > calls / 10
        && growth.began > (calls / lead.ruling.steps.max(1)).saturating_add(1);
    let start = match (is_amortised, is_late) {
        (true, _) => "amortised, ".to_owned(),
        (_, true) => format!("steady from about {unit} {}, ", grouped(growth.began)),
        _ => String::new(),
    };
    let (ended, last) = (grouped(growth.ended), grouped(lead.site.counters.process_call));
    match (growth.has_stopped, growth.ended < calls) {
        (false, _) => format!("{start}{STILL_GROWING} at {unit} {}", grouped(calls)),
        (true, true) => format!("{start}until {unit} {ended} of {}", grouped(calls)),
        (true, false) => format!(
            "{start}until its last call, which was GPU call {last} of {}",
            grouped(facts.calls)
        ),
    }
}
