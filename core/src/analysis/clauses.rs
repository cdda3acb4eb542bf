//! The words that are stored in a report. Those that the views add are in `text::phrases`.

use super::facts::RowFacts;
use super::groups::{Group, object_type};
use super::member::{Excuse, Member};
use crate::report::{FindingKey, Kind, Resource};
use crate::text::numbers::{grouped, with_noun};
use crate::text::phrases::{quantity, step};
use crate::verdict::{Doubt, Shape};

/// So many would tell, if they were steady.
const ENOUGH_RISES: u32 = 20;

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

/// The clause that follows a finding's amount. `lead` is the site that decided the verdict.
pub fn detail(group: &Group, lead: &Member, row: &RowFacts) -> String {
    let unit = step(&group.key);
    let amount = |size| quantity(&group.key, size);
    let tally = &lead.judgement.tally;
    let total = group.total.map_or(*tally, |total| total.tally);
    let (calls, rises) = (grouped(row.calls), grouped(tally.rises.into()));
    let last_rise = group.members.iter().map(|m| m.judgement.tally.peak_call).max().unwrap_or(1);
    match lead.judgement.shape {
        Shape::Growing(growth) => {
            let how = if growth.geometric { "amortised, " } else { "" };
            let since =
                growth.began.map(|call| format!("steady from about {unit} {}, ", grouped(call)));
            format!("{how}{}still growing at {unit} {calls}", since.unwrap_or_default())
        }
        _ if lead.excuse == Some(Excuse::FillingPool) => {
            "rose in a few runs and stood still between them, as a pool that fills does".to_owned()
        }
        _ if lead.excuse == Some(Excuse::FirstPass) => {
            format!("rose on {rises} of {calls} {unit}s, before the program had repeated itself")
        }
        _ if lead.excuse.is_some() && last_rise.saturating_add(1) >= row.calls => {
            format!("rose over {calls} {unit}s that were made early in the run")
        }
        _ if lead.excuse.is_some() => {
            format!("rose on {rises} of {calls} {unit}s, mostly early in the run")
        }
        Shape::Inconclusive { doubt, .. } => match doubt {
            Doubt::FewRises if tally.rises >= ENOUGH_RISES => {
                format!("rose on {rises} of {calls} {unit}s, too unevenly or briefly to tell")
            }
            Doubt::FewRises => format!("rose on {rises} of {calls} {unit}s, too few to tell"),
            Doubt::Slowing => format!("still rising at {unit} {calls}, but ever more slowly"),
            Doubt::Backlog => {
                "rising, but old blocks are freed too, as in a queue that lags".to_owned()
            }
            Doubt::Pool => {
                "rose while ever more objects were open, as a pool for them would".to_owned()
            }
            Doubt::JustStopped => {
                format!("rose until {unit} {} of {calls}", grouped(tally.peak_call))
            }
            Doubt::NoHistory => {
                format!("rose on {rises} of {calls} {unit}s; the ledger was too full to say more")
            }
        },
        Shape::LevelledOff => {
            let full = total.peak.max(crate::verdict::kept(&total));
            format!(
                "levelled off at {} by {unit} {} of {calls}",
                amount(full),
                grouped(tally.peak_call)
            )
        }
        Shape::Returned => format!("rose to {}, then came back", amount(total.peak)),
        Shape::OneTime if row.calls == 1 && row.kind == Kind::Load => {
            "while the library loaded".to_owned()
        }
        Shape::OneTime if row.calls == 1 => "called once, so repetition is untested".to_owned(),
        Shape::OneTime => {
            let first = group.members.iter().all(|m| m.judgement.tally.first_call == last_rise);
            let after = if last_rise < row.calls { ", nothing after" } else { "" };
            format!(
                "{} {unit} {} of {calls}{after}",
                if first { "on" } else { "by" },
                grouped(last_rise)
            )
        }
    }
}
