//! A group's figures, as the report's finding gives them.

use super::clock::Clock;
use super::facts::Facts;
use super::groups::Group;
use super::rates::Rates;
use super::regions::Regions;
use super::site_verdict::{self, SiteVerdict};
use crate::judge::Teardown;
use crate::judge::thresholds::{FEWEST_REPEATS, TOLERANCE};
use crate::model::names::file_name;
use crate::model::{Finding, Observed, Reachability, Reason, Timing, Until, Verdict};
use gputrack_ledger::Site;
use std::collections::BTreeMap;

/// With no stacks and no owner yet. It is measured in the calls or the steps of its leading site.
pub fn finding(group: &Group, facts: &Facts, clock: Option<&Clock>, regions: &Regions) -> Finding {
    let counted = group.counted();
    let Some(rates) = Rates::of(facts, group) else { return Finding::default() };
    let (lead, timing) =
        (rates.lead, clock.map(|clock| timing(clock, counted)).unwrap_or_default());
    let in_standby = facts.standby.as_ref().zip(lead.growth());
    let timing = in_standby.map_or(timing, |(standby, growth)| standby.timing(timing, growth));
    let amount = |of: fn(&SiteVerdict) -> u64| counted.iter().map(of).fold(0, u64::saturating_add);
    let calls_needed = counted.iter().filter_map(|site| site.judgement.calls_needed).max();
    Finding {
        key: group.key.clone(),
        verdict: lead.verdict(),
        per_call: rates.per_call(),
        blocks_per_call: rates.blocks_per_call(),
        noise: rates.noise(),
        unit: rates.unit,
        per_step: rates.per_step(facts),
        per_allocation: rates.per_allocation(group),
        one_time: amount(|site| site.judgement.one_time()),
        blocks: amount(|site| site.kept_blocks),
        calls: rates.calls,
        observed: Some(observed(group, &rates, facts, &timing, clock)),
        timing,
        regions: regions.of(group),
        freed_by: lead.growth().and_then(|growth| match growth.freed_by? {
            Teardown::Exit => Some("exit".to_owned()),
            Teardown::Destructor => Some("a destructor".to_owned()),
            Teardown::Call(by) => Some(facts.sources.get(by as usize)?.name.clone()),
            Teardown::Application => None,
        }),
        reachability: reachability(facts, group, lead),
        calls_needed: calls_needed
            .filter(|_| lead.verdict() == Verdict::Inconclusive)
            .map(|calls| rates.in_unit(calls)),
        curve: curve(
            group,
            facts,
            &rates,
            group.is_growing().then(|| amount(|site| site.judgement.kept)),
        ),
        ..Finding::default()
    }
}

/// Sites that rose one after another have their mean rate, unless only some are still rising.
fn timing(clock: &Clock, sites: &[SiteVerdict]) -> Timing {
    let (all, growing) = (clock.timing(sites), sites.iter().filter(|site| site.growth().is_some()));
    let is_alike = |site| clock.timing(std::slice::from_ref(site)).still_rising == all.still_rising;
    let rise: f64 = growing.clone().filter_map(SiteVerdict::growth).map(|it| it.total as f64).sum();
    let hours = all.last_rose.zip(all.since).map_or(0.0, |(last, since)| (last - since) / 3600.0);
    let is_too_fast =
        all.per_hour * hours > (1.0 + TOLERANCE) * rise && growing.clone().all(is_alike);
    Timing { per_hour: if is_too_fast { (rise / hours).round() } else { all.per_hour }, ..all }
}

fn observed(
    group: &Group,
    rates: &Rates,
    facts: &Facts,
    timing: &Timing,
    clock: Option<&Clock>,
) -> Observed {
    let (lead, (began, latest)) = (rates.lead, rates.stretch().unzip());
    let (total, calls) = (site_verdict::closed(facts, &group.total).0, lead.calls);
    let (reason, repeats) = (lead.judgement.reason, lead.judgement.steps.clamp(1, calls.max(1)));
    let all = || group.sites.iter().map(|site| site.record.counters);
    let peak_call = match reason {
        Reason::Once => all().map(|counters| counters.peak_call).max().unwrap_or(1),
        _ => lead.judgement.peak_call,
    };
    let is_late = |&began: &u64| began > calls / 10 && began > (calls / repeats).saturating_add(1);
    let until = match (latest, timing.last_rose.zip(clock)) {
        (Some(it), _) if it.has_stopped && it.ended < calls => Until::Call(rates.in_unit(it.ended)),
        (Some(it), _) if it.has_stopped => {
            Until::GpuCall { number: lead.record.counters.process_call, of: facts.calls }
        }
        (_, Some((seconds, clock))) if !timing.still_rising => {
            Until::Time { seconds, of: clock.end }
        }
        _ => Until::TheEnd,
    };
    Observed {
        reason,
        repeats: repeats.min(rates.calls.max(1)),
        peak_call: rates.in_unit(peak_call),
        is_one_call: all().all(|counters| counters.first_call == peak_call),
        peak: total.peak,
        kept: total.kept(),
        began: began.filter(is_late).map(|call| rates.in_unit(call)),
        until,
    }
}

/// A container holds all of its blocks, while stale pointers in a well-used heap can make half
/// of the lost ones look referenced.
fn reachability(facts: &Facts, group: &Group, lead: &SiteVerdict) -> Option<Reachability> {
    let count = |of: fn(&Site) -> u32| {
        group.culprits().map(|site| u64::from(of(&site.record))).sum::<u64>()
    };
    match (count(|site| site.lost), count(|site| site.referenced)) {
        _ if lead.judgement.reason == Reason::Lost => Some(Reachability::Lost),
        (0, 0) => {
            // Python drops objects unreleased as it shuts down, and a few of their places are reused.
            let is_python =
                |path: &str| file_name(path).trim_start_matches("lib").starts_with("python");
            let has_python = facts.files.iter().any(|file| is_python(&file.path));
            let lost: f64 = group.applications().map(|site| f64::from(site.record.lost)).sum();
            (lost > if has_python { FEWEST_REPEATS } else { 0.0 }).then_some(Reachability::Lost)
        }
        (lost, referenced) if 5 * lost > referenced => Some(Reachability::Lost),
        _ => Some(Reachability::StillReferenced),
    }
}

/// It ends at `kept`, where that is given: a teardown's fall says nothing about the run.
fn curve(group: &Group, facts: &Facts, rates: &Rates, kept: Option<u64>) -> Vec<(u64, u64)> {
    let (counters, history) = site_verdict::closed(facts, &group.total);
    let calls = counters.cycle - 1;
    let mut points = BTreeMap::from([(1, 0)]);
    match history {
        Some(history) => points.extend(history.curve.points(calls)),
        None => points.extend(
            [
                (counters.first_call.saturating_sub(1).max(1), 0),
                (counters.peak_call.saturating_sub(1).max(1), counters.first_level),
            ]
            .into_iter()
            .take(counters.new_peaks as usize),
        ),
    }
    points
        .extend([(counters.first_call, counters.first_level), (counters.peak_call, counters.peak)]);
    points.insert(calls, kept.unwrap_or(counters.kept()));
    // The total counts the runs of all lines.
    let scale = if rates.unit.is_some() { rates.calls as f64 / calls as f64 } else { 1.0 };
    let points = points.into_iter().filter(|&(call, _)| (1..=calls).contains(&call));
    let scaled = points.map(|(call, level)| ((call as f64 * scale).ceil() as u64, level));
    Vec::from_iter(scaled.collect::<BTreeMap<_, _>>())
}
