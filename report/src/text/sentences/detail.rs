//! The clause that follows a finding's amount, and says why it has its verdict.

use crate::model::{Finding, Kind, Observed, Reason, Until, Verdict};
use crate::numbers::{duration, grouped, with_noun};
use crate::text::phrases::{quantity, unit};

pub fn of(finding: &Finding, seen: &Observed) -> String {
    let (key, unit, calls) =
        (&finding.key, unit(&finding.key, finding.unit), grouped(finding.calls));
    let times = with_noun(&grouped(seen.repeats), "time");
    let rose = format!("rose {times} in {calls} {unit}s");
    let peak_call = format!("{unit} {} of {calls}", grouped(seen.peak_call));
    let peak = quantity(key, seen.peak);
    let has_halved = seen.peak / 2 > seen.kept && seen.kept > 0;
    let fall = if has_halved { format!(", down from {peak}") } else { String::new() };
    match seen.reason {
        Reason::Climbing if finding.noise > 0.0 => format!("on average, {}", until(finding, seen)),
        Reason::Steady | Reason::Lost | Reason::Climbing => {
            let from =
                seen.began.map(|call| format!("steady from about {unit} {}, ", grouped(call)));
            from.unwrap_or_default() + &until(finding, seen)
        }
        Reason::TooFew => format!("{rose}, which is too few to tell a leak from warm-up"),
        Reason::Unsure => {
            format!("{rose}, which may be a leak, or a cache or a queue that is still filling")
        }
        Reason::JustStopped => {
            format!("{rose}, and stopped too near the end to be sure that it is over")
        }
        Reason::Unsearched => format!(
            "{rose}, then stopped, which is harmless if the program still holds them; that was \
             not checked"
        ),
        Reason::InFlight => format!(
            "{rose}, but the program did not wait for the GPU, so this may be work that is still \
             queued"
        ),
        Reason::SmallCache => format!("{rose}, in a known cache that is still filling"),
        Reason::NewSizes => format!(
            "{rose}, each time with new sizes or new code, which a library may cache; a run that \
             repeats the same work would tell"
        ),
        Reason::InContainer => format!(
            "{rose}, but these calls may have been filling an object, such as a graph, that was \
             used later"
        ),
        Reason::Unconfirmed => format!(
            "{rose} that standby recorded, but the process's totals do not confirm a leak; a run without --standby would tell"
        ),
        Reason::Layers => {
            format!(
                "{rose}, as a model's parameters were made, which may be one for each of its layers"
            )
        }
        Reason::EverLarger => {
            "replaced by ever larger blocks until the work ended, which is growth if \
             this line concatenates, and none if its inputs come in order of size"
                .into()
        }
        Reason::PerThread => {
            format!("{rose}, which may be a one-time cost for each of the program's many threads")
        }
        Reason::WithObjects(Verdict::Inconclusive) => {
            format!("{rose}, along with the application's objects, which may account for it")
        }
        Reason::WithObjects(_) => {
            format!("levelled off by {peak_call}, along with the application's objects")
        }
        Reason::Burst => "made in one go at the end, after the repeated work had stopped".into(),
        Reason::Stopped => format!("levelled off by {peak_call}{fall}"),
        Reason::CameBack if finding.one_time == 0 => "then came back".into(),
        Reason::CameBack => format!("rose to {peak}, then came back"),
        Reason::FirstTimes => "kept the first time that each kernel or size was used".into(),
        Reason::Once => match (key.kind, finding.calls) {
            (Kind::Pool, _) => "in use at the end".into(),
            (Kind::Load, 1) => "while the library loaded".into(),
            (_, 1) => "called once, so repetition is untested".into(),
            _ => {
                let after = if seen.peak_call < finding.calls { ", nothing after" } else { "" };
                format!("{} {peak_call}{after}", if seen.is_one_call { "on" } else { "by" })
            }
        },
    }
}

fn until(finding: &Finding, seen: &Observed) -> String {
    let (unit, calls) = (unit(&finding.key, finding.unit), grouped(finding.calls));
    match seen.until {
        Until::TheEnd => format!("still growing at {unit} {calls}"),
        Until::Call(call) => format!("until {unit} {} of {calls}", grouped(call)),
        Until::GpuCall { number, of } => {
            format!(
                "until its last call, which was GPU call {} of {}",
                grouped(number),
                grouped(of)
            )
        }
        Until::Time { seconds, of } => format!("until {} of {}", duration(seconds), duration(of)),
    }
}
