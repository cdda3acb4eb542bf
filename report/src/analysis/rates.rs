//! Puts the rates of a group's sites in one unit, and adds them up.
//!
//! A pool's sites each count their own runs, and any group's sites may have grown at different
//! times. All the same, the finding's rate times its span has to be its rise.

use super::facts::Facts;
use super::groups::Group;
use super::site_verdict::SiteVerdict;
use super::steps::Loop;
use crate::judge::Growth;
use crate::judge::thresholds::TOLERANCE;
use crate::model::{Kind, Reason, Unit};
use gputrack_ledger::{ALWAYS_SAMPLED, Site, SiteId};

pub struct Rates<'a> {
    /// The site whose calls or steps the finding is told in.
    pub lead: &'a SiteVerdict,
    pub unit: Option<Unit>,
    /// How many of those units there were.
    pub calls: u64,
    parts: Vec<Part>,
}

/// One site's growth.
#[derive(Clone, Copy)]
struct Part {
    site: SiteId,
    growth: Growth,
    /// What its rates are multiplied by to be in the finding's unit.
    weight: f64,
}

impl Part {
    fn rate(&self) -> f64 {
        self.growth.per_call * self.weight
    }

    /// In the finding's unit.
    fn span(&self) -> f64 {
        self.growth.total as f64 / self.rate()
    }

    fn ticks(&self) -> (f64, f64) {
        (self.growth.first_birth.0 as f64, self.growth.last_birth.0 as f64)
    }

    /// What part of its stretch lies outside another.
    fn beyond(&self, (start, end): (f64, f64)) -> f64 {
        let (first, last) = self.ticks();
        let inside = (last.min(end) - first.max(start)).max(0.0);
        if last > first { 1.0 - inside / (last - first) } else { 0.0 }
    }
}

/// How often a site's own calls or runs came while it grew.
fn calls_per_tick(growth: &Growth) -> Option<f64> {
    let calls = growth.ended.saturating_sub(growth.began);
    let ticks = growth.last_birth.since(growth.first_birth);
    (calls > 0 && ticks > 0).then(|| calls as f64 / ticks as f64)
}

/// A rate for each step of the loop that was running.
fn per_step(facts: &Facts, growth: &Growth) -> Option<f64> {
    let running = facts.loops.during(growth.first_birth, growth.last_birth)?;
    Some(growth.per_call * calls_per_tick(growth)? * running.ticks_per_step())
        .filter(|&it| it > 0.0)
}

/// The weight that spreads a site's growth over the steps that it took by the clock. It is for a loop whose
/// steps differ in their runs, as when each thread's first takes a longer way.
fn in_uneven_steps(site: &SiteVerdict, steps: u64) -> Option<f64> {
    let is_uneven = |it: &Loop| it.steps == steps && !site.calls.is_multiple_of(steps);
    let (own, growth) = (Loop::of(&site.record).filter(is_uneven)?, site.growth()?);
    let ticks = growth.last_birth.since(growth.first_birth.max(*own.ticks.start()));
    let runs = growth.ended.saturating_sub(growth.began) as f64;
    // No step is without a run, in the growth or outside it.
    let fewest = runs - site.calls.saturating_sub(steps) as f64;
    let between = (ticks as f64 / own.ticks_per_step()).max(fewest).min(runs);
    let taken = between * growth.span() / runs;
    Some(growth.total as f64 / taken / growth.per_call).filter(|it| it.is_normal())
}

/// The unit of a pool's site, and how many of them it has had.
fn unit_of(facts: &Facts, site: &SiteVerdict) -> (Unit, u64) {
    let (record, usual) = (&site.record, facts.loops.usual_steps());
    let of_sum = || Some((site.growth()?.per_call, per_step(facts, site.growth()?)?));
    let steps = match (Loop::of(record), usual) {
        _ if !facts.loops.are_counted => Some(site.calls),
        // An inner loop's last result may be kept on each turn of the outer one.
        (Some(own), _) => {
            let outer = site.growth().and_then(|_| facts.loops.around(&own, site.judgement.steps));
            Some(outer.unwrap_or(&own).steps)
        }
        (None, Some(usual)) if site.judgement.reason == Reason::Once => Some(usual),
        // A total counts the runs of all lines.
        _ if !record.counts_runs() => of_sum()
            .map(|(per_run, per_step)| (site.calls as f64 * per_run / per_step).round() as u64),
        // Each of its few runs was a step.
        _ => (u64::from(record.steps) >= site.calls).then_some(site.calls),
    };
    steps
        .map_or((Unit::Allocation, record.counters.born.max(1)), |steps| (Unit::Step, steps.max(1)))
}

/// Of the sites that hold much, the one in the outermost loop: a model that is kept on each turn has
/// its gradients from the last of many inner steps.
fn lead_of_pool(sites: &[SiteVerdict]) -> Option<&SiteVerdict> {
    let heaviest = sites.first()?;
    let half = heaviest.growth().map_or(u64::MAX, |growth| growth.total / 2);
    let heavy = sites.iter().filter(|site| site.growth().is_some_and(|it| it.total >= half));
    let in_loops = heavy.filter_map(|site| Some((Loop::of(&site.record)?.steps, site)));
    Some(in_loops.min_by_key(|&(steps, _)| steps).map_or(heaviest, |(_, site)| site))
}

/// The span of parts that count the same calls.
fn span_in_calls(parts: &[Part]) -> f64 {
    let first = parts.iter().map(|it| it.growth.ended as f64 - it.span()).fold(f64::MAX, f64::min);
    parts.iter().map(|it| it.growth.ended as f64 - first).fold(0.0, f64::max)
}

/// The span of parts that each count their own steps: the first one's, and what the others add to it.
fn span_in_steps(parts: &[Part]) -> f64 {
    let (mut span, mut covered) = (0.0, None::<(f64, f64)>);
    for part in parts {
        let (first, last) = part.ticks();
        span += part.span() * covered.map_or(1.0, |covered| part.beyond(covered));
        covered = Some(covered.map_or((first, last), |it| (it.0.min(first), it.1.max(last))));
    }
    span
}

/// Rates of different stretches don't add up, so there the finding has their mean over the span.
fn fit_to_span(parts: &mut [Part], span: f64) {
    let rise: f64 = parts.iter().map(|part| part.growth.total as f64).sum();
    let implied = span * parts.iter().map(Part::rate).sum::<f64>();
    if parts.len() > 1 && span.is_normal() && (implied - rise).abs() > TOLERANCE / 2.0 * rise {
        parts.iter_mut().for_each(|part| part.weight *= part.span() / span);
    }
}

impl<'a> Rates<'a> {
    /// None for a group that kept nothing.
    pub fn of(facts: &Facts, group: &'a Group) -> Option<Self> {
        let (sites, is_pool) = (group.counted(), group.key.kind == Kind::Pool);
        let lead = if is_pool { lead_of_pool(sites)? } else { sites.first()? };
        let (unit, calls) = is_pool.then(|| unit_of(facts, lead)).unzip();
        let mut rates = Self { lead, unit, calls: calls.unwrap_or(lead.calls), parts: Vec::new() };
        for site in std::iter::once(lead).chain(sites.iter().filter(|site| site.id != lead.id)) {
            let Some(&growth) = site.growth().filter(|it| it.per_call > 0.0) else { continue };
            let part = Part { site: site.id, growth, weight: 1.0 };
            let weight = if is_pool { rates.weight_in_pool(facts, site, &part) } else { 1.0 };
            rates.parts.push(Part { weight, ..part });
        }
        let span = if is_pool { span_in_steps(&rates.parts) } else { span_in_calls(&rates.parts) };
        if is_pool && rates.parts.len() > 1 && span > (1.0 + TOLERANCE) * rates.calls as f64 {
            rates.calls = span.round() as u64;
        }
        fit_to_span(&mut rates.parts, span);
        Some(rates)
    }

    /// A site has its own steps where they are as many as the lead's, or came at another time.
    /// Otherwise it is in another loop, and the clock says how many of its runs a step of the lead's has.
    fn weight_in_pool(&self, facts: &Facts, site: &SiteVerdict, part: &Part) -> f64 {
        let (unit, count) = unit_of(facts, site);
        let own = in_uneven_steps(site, count).unwrap_or(site.calls as f64 / count as f64);
        let Some(lead) = self.parts.first() else { return own };
        let is_alike = count.abs_diff(self.calls) <= 1 || part.beyond(lead.ticks()) > 0.5;
        let by_the_clock =
            || Some(lead.weight * calls_per_tick(&part.growth)? / calls_per_tick(&lead.growth)?);
        if is_alike && Some(unit) == self.unit { own } else { by_the_clock().unwrap_or(own) }
    }

    /// One of the lead's calls or runs, as the finding numbers it.
    pub fn in_unit(&self, call: u64) -> u64 {
        let scaled =
            (u128::from(call) * u128::from(self.calls)).div_ceil(self.lead.calls.max(1).into());
        scaled.try_into().unwrap_or(u64::MAX)
    }

    fn weighted(&self, of: fn(&Growth) -> f64) -> impl Iterator<Item = f64> {
        self.parts.iter().map(move |part| of(&part.growth) * part.weight)
    }

    pub fn per_call(&self) -> f64 {
        self.weighted(|growth| growth.per_call).fold(0.0, |sum, rate| sum + rate)
    }

    pub fn blocks_per_call(&self) -> f64 {
        self.weighted(|growth| growth.blocks_per_call).fold(0.0, |sum, rate| sum + rate)
    }

    pub fn noise(&self) -> f64 {
        self.weighted(|growth| growth.noise).fold(0.0, f64::hypot)
    }

    fn rise(&self) -> f64 {
        self.parts.iter().map(|part| part.growth.total as f64).sum()
    }

    /// The call at which the growth began, and the part of it that went on longest. Of a pool's
    /// sites, only the lead has the finding's numbers.
    pub fn stretch(&self) -> Option<(u64, &Growth)> {
        let alike = || self.parts.iter().take(if self.unit.is_some() { 1 } else { usize::MAX });
        let going_on = self.parts.iter().find(|part| !part.growth.has_stopped);
        let latest = going_on.or_else(|| alike().rev().max_by_key(|part| part.growth.ended))?;
        let mut began = alike().map(|part| part.growth.began).min()?;
        if self.unit.is_some() {
            // Where the first steps had more runs than the others, a run's number says too much.
            let runs_per_unit = self.lead.calls as f64 / self.calls as f64;
            let units_before = self.calls as f64 - self.parts[0].span();
            began = began.min((units_before * runs_per_unit).ceil() as u64 + 1);
        }
        Some((began, &latest.growth))
    }

    /// A growing site's part of the rate. One that is only growing in sum with others has it by size.
    pub fn share_of(&self, site: &SiteVerdict) -> f64 {
        self.parts.iter().find(|part| part.site == site.id).map(Part::rate).unwrap_or_else(|| {
            let size = site.growth().map_or(site.judgement.kept, |growth| growth.total) as f64;
            self.per_call() * size / self.rise().max(size).max(1.0)
        })
    }

    pub fn per_step(&self, facts: &Facts) -> Option<f64> {
        let lead = self.parts.first()?;
        match self.unit {
            Some(unit) => (unit == Unit::Step).then(|| self.per_call()),
            None => Some(per_step(facts, &lead.growth)? * self.per_call() / lead.growth.per_call),
        }
    }

    /// The rise for each allocation that the growing call paths made meanwhile. None where those
    /// have healthy callers' allocations too, or only samples.
    pub fn per_allocation(&self, group: &Group) -> Option<f64> {
        let is_sampled = self.per_call() < ALWAYS_SAMPLED as f64 * self.blocks_per_call();
        if self.parts.is_empty() || (group.key.is_estimated() && is_sampled) {
            return None;
        }
        if self.unit == Some(Unit::Allocation) {
            return Some(self.per_call());
        }
        let made = |site: &SiteVerdict| {
            let Site { counters, first_birth, .. } = site.record;
            let growth = site.growth().or(self.lead.growth())?;
            let [growing, active] =
                [growth.first_birth, first_birth].map(|it| counters.last_birth.since(it));
            let part = if active > growing { growing as f64 / active as f64 } else { 1.0 };
            let kept = growth.total as f64 * growth.blocks_per_call / growth.per_call;
            let least = if site.growth().is_some() { kept } else { 0.0 };
            site.record.has_outer_frames().then(|| (counters.born as f64 * part).max(least))
        };
        let made: f64 = group.culprits().map(made).sum::<Option<f64>>()?;
        (made > 0.0).then(|| self.rise() / made)
    }
}
