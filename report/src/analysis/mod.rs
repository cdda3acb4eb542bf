//! From a ledger to its findings. Nothing here makes or reads a finding's sentences.
//!
//! [`groups`] gathers the sites by source, resource and device. [`bounds`] says what limits each
//! site, such as one of the known [`caches`].
//! [`site_verdict`] puts it before the judge, and [`figures`] makes a finding of each group.
//! [`rates`] gives it one unit, which may be the user's [`steps`].
//! [`stacks`] says where it grew, [`clock`] when, [`regions`] in which named work, and [`owner`]
//! whose growth it is. [`holders`] says what keeps it, and [`filling`] where that is added to.
//! A report can be of one [`period`], or of the stretches that [`standby`] recorded.
//!
//! For the whole process, [`pools`] reads what pools reserve, [`breakdown`] adds everything up, and
//! [`unexplained`] notices growth that no finding accounts for. [`workers`] adds the processes that
//! it forked. [`live_sets`] reads the peaks and the failed allocations, with tensors' [`roles`].

pub mod bounds;
mod breakdown;
pub mod caches;
mod clock;
pub mod facts;
mod figures;
mod filling;
pub mod groups;
pub mod holders;
mod live_sets;
mod owner;
mod period;
pub mod pools;
mod rates;
mod regions;
mod resident;
mod roles;
mod site_verdict;
pub mod stacks;
mod standby;
mod steps;
mod unexplained;
mod work;
pub mod workers;

use crate::model::{Blame, Ended, Finding, Kind, Reachability, Report, Resource, SCHEMA, Verdict};
use crate::{FileCache, platform};
use clock::Clock;
use facts::Facts;
use gputrack_ledger::{SiteId, Snapshot};
use groups::Group;
use regions::Regions;

/// One-time findings come by the hundred, and only so many keep their curves.
const ONE_TIME_CURVES: usize = 50;

/// The sites whose host blocks pile up in GPU libraries, and the ones that would be a leak if
/// nothing pointed to their blocks.
pub fn host_sites_to_search(ledger: &Snapshot) -> Vec<SiteId> {
    let mut groups = bounds::judge_all(&Facts::read(ledger));
    groups.retain(|group| group.key.resource == Resource::Host && group.key.kind.is_gpu_library());
    let worth_it = groups.iter().flat_map(|group| {
        group.sites.iter().filter(|site| site.may_be_lost).chain(group.culprits())
    });
    worth_it.map(|site| site.id).collect()
}

/// The sites that grow, apart from a library's memory for objects that pile up.
pub fn growing_sites(ledger: &Snapshot) -> Vec<SiteId> {
    let groups = bounds::judge_all(&Facts::read(ledger));
    let has_objects =
        |it: &&Group| it.is_growing() && it.total.is_applications() && it.key.kind.is_gpu_library();
    let is_pinned = |group: &Group| {
        !group.total.is_applications()
            && groups.iter().filter(has_objects).any(|it| groups::pins(&it.key, &group.key))
    };
    groups
        .iter()
        .filter(|group| !is_pinned(group))
        .flat_map(Group::culprits)
        .map(|site| site.id)
        .collect()
}

pub fn whole_run(ledger: &Snapshot, ended: Ended, cache: &FileCache) -> Report {
    analyse(ledger, ended, Clock::read(ledger, ended), cache)
}

/// What was born in the last so many seconds. None for a ledger that has no times.
pub fn last(mut ledger: Snapshot, ended: Ended, seconds: f64, cache: &FileCache) -> Option<Report> {
    let clock = Clock::read(&ledger, ended)?.of_last(seconds, &ledger);
    clock.period.as_ref().inspect(|period| ledger.forget_before(period.place()));
    let start = clock.end - seconds;
    let mut report = analyse(&ledger, ended, Some(clock), cache);
    report.out_of_memory.retain(|failure| failure.memory.at >= start);
    Some(Report { last: Some(seconds), ..report })
}

fn analyse(ledger: &Snapshot, ended: Ended, clock: Option<Clock>, cache: &FileCache) -> Report {
    let facts = Facts { symbols: cache.symbols.clone(), ..Facts::read(ledger) };
    let clock = clock.as_ref();
    let period = clock.and_then(|clock| clock.period.as_ref());
    let (process, groups) = (facts.process(ended), bounds::judge_all(&facts));
    let mut pools = clock.map(|clock| pools::all(&facts, &groups, clock)).unwrap_or_default();

    let (regions, holders) = (Regions::read(&facts, period), holders::Holders::read(&facts));
    let stacks = stacks::for_groups(&facts, &groups, process.all_stacks);
    let mut findings: Vec<Finding> = (groups.iter().zip(stacks))
        .map(|(group, stacks)| Finding {
            stacks,
            holders: holders.of_group(&facts, group),
            cache: caches::of_group(&facts, group),
            ..figures::finding(group, &facts, clock, &regions)
        })
        .collect();
    owner::assign(&facts, &groups, &pools, &mut findings);
    // The array that begins a piece of a pool's reserve says nothing of the rest, if that is seen.
    let is_seen = |it: &Finding| !matches!(it.blame, Some(Blame::Reserve { fullest: None, .. }));
    let reserves = findings.iter_mut().filter(|it| it.pool().is_some() && is_seen(it));
    reserves.for_each(|finding| finding.holders.clear());
    // Only stale pointers can lead from a global to blocks that are lost.
    let lost = findings.iter_mut().filter(|it| it.reachability == Some(Reachability::Lost));
    lost.for_each(|finding| finding.holders.retain(|holder| holder.module.is_none()));
    let mut judged = groups.iter();
    findings.retain(|_| judged.next().is_some_and(is_listed));

    // The whole run's totals don't add up to one period's findings.
    let whole = clock.filter(|_| period.is_none());
    let breakdown = whole.map(|clock| breakdown::of(&facts, &groups, clock, &mut pools));
    pools.retain(|_| whole.is_some());
    for pool in &mut pools {
        pool.timeline = breakdown::thinned(std::mem::take(&mut pool.timeline), |usage| usage.time);
    }

    let live_sets = live_sets::LiveSets::new(&facts, &groups, &holders);

    let libraries = cache.libraries(&facts.files);
    let mut warnings = ledger.warnings();
    warnings.extend(platform::install_warnings(&facts.files, &libraries, &process));
    warnings.extend(facts.unnamed_runtime().or_else(|| facts.unnamed_sycl()));
    // Standby's totals rise while its calls are not counted.
    let totals =
        if period.is_none() && facts.standby.is_none() { &process.totals[..] } else { &[] };
    warnings.extend(unexplained::warning(&facts, totals, &groups, &findings, breakdown.as_ref()));
    warnings.extend(facts.standby.as_ref().and_then(|standby| standby.warning(&findings)));
    let mut machine = platform::machine(&process);
    machine.glibc.clone_from(&ledger.description.glibc);
    machine.allocator.clone_from(&ledger.description.allocator);
    let mut report = Report {
        schema: SCHEMA,
        gputrack: env!("CARGO_PKG_VERSION").to_owned(),
        last: None,
        processes: vec![process],
        platform: machine,
        libraries,
        apis: facts.apis(),
        breakdown,
        findings,
        pools,
        peaks: if period.is_none() { live_sets.peaks() } else { Vec::new() },
        out_of_memory: live_sets.failures(ended),
        ranks: Vec::new(),
        held_at_attach: holders.at_attach(&facts),
        warnings,
    };
    report.derive();
    let one_time = report.findings.iter_mut().filter(|it| it.verdict == Verdict::OneTime);
    one_time.skip(ONE_TIME_CURVES).for_each(|finding| finding.curve.clear());
    report
}

/// What the heap holds between calls, and does not grow, is in the breakdown.
fn is_listed(group: &Group) -> bool {
    let least = if group.key.kind == Kind::Heap { Verdict::Inconclusive } else { Verdict::OneTime };
    group.verdict().is_some_and(|verdict| verdict <= least)
}
