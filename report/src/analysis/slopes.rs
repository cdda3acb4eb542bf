//! Growth of the whole process that nothing recorded accounts for.

use super::groups::Group;
use crate::judge::thresholds::FEWEST_STEPS;
use crate::model::account::Account;
use crate::model::{Finding, Resource, Totals, Warning};
use crate::text::numbers::{grouped, size};

/// What malloc adds to a block at most, in the common case.
const BLOCK_OVERHEAD: f64 = 32.0;

/// Resident memory drifts by less than this.
const LEAST_RESIDENT: f64 = 16e6;

/// `account` is None for a ledger from before the heap was sampled.
pub fn growth(
    totals: &[Totals],
    findings: &[Finding],
    groups: &[Group],
    calls: u64,
    account: Option<&Account>,
) -> Option<Warning> {
    // By its last call a program has tidied up.
    let late: Vec<&Totals> =
        totals.iter().filter(|sample| (calls / 4..calls).contains(&sample.calls)).collect();
    let (first, last) = (late.first()?, late.last()?);
    if late.len() < 4 || calls < 20 {
        return None;
    }
    let share = last.calls.saturating_sub(first.calls) as f64 / calls as f64;
    let inside = |resources: &[Resource]| -> f64 {
        let of = findings.iter().filter(|finding| resources.contains(&finding.key.resource));
        let added = |finding: &Finding| {
            let overhead =
                if finding.key.resource == Resource::Host { BLOCK_OVERHEAD } else { 0.0 };
            let from = finding.calls.saturating_sub((finding.calls as f64 * share) as u64);
            let before = finding.curve.iter().take_while(|point| point.0 <= from).last();
            let highest = finding.curve.iter().map(|point| point.1).max().unwrap_or(0);
            let rise = highest.saturating_sub(before.map_or(0, |point| point.1));
            rise as f64 + overhead * finding.blocks_per_call * finding.calls as f64 * share
        };
        // A curve does not say when its API was called, which matters most for one called seldom.
        let sites = groups.iter().filter(|group| resources.contains(&group.key.resource));
        let counters = sites.flat_map(|group| &group.members).map(|member| &member.site.counters);
        let recent =
            counters.filter(|t| f64::from(t.rises) < FEWEST_STEPS && t.process_call >= first.calls);
        f64::max(of.map(added).sum(), recent.map(|counters| counters.peak as f64).sum())
    };
    // A rise in every interval, beyond twice what the findings explain.
    let unexplained = |of: fn(&Totals) -> Option<u64>, least: f64, resources: &[Resource]| {
        let rising = late.windows(2).all(|pair| of(pair[1]) > of(pair[0]));
        let rise = of(last)?.checked_sub(of(first)?)? as f64;
        // One step may be an object that was alive at the time, such as a device.
        let is_step = |pair: &[&Totals]| {
            of(pair[1]) > of(pair[0]).map(|at| at.saturating_add((rise * 0.9) as u64))
        };
        (rising && !late.windows(2).any(is_step) && rise > least + 2.0 * inside(resources))
            .then(|| (rise - inside(resources)) as u64)
    };
    let memory = [Resource::Host, Resource::Mapped, Resource::Pinned, Resource::Managed];
    let heap = unexplained(|sample| sample.heap, 16_384.0, &memory[..1])
        .map(|rise| format!("heap +{}", size(rise)));
    let resident = || {
        unexplained(|sample| Some(sample.rss), LEAST_RESIDENT, &memory)
            .map(|rise| format!("resident memory +{}", size(rise)))
    };
    let counted = |of, resource, noun| {
        unexplained(of, 7.0, &[resource]).map(|rise| format!("+{} {noun}", grouped(rise)))
    };
    let fds = counted(|sample| Some(sample.fds), Resource::Fd, "descriptors");
    let threads = counted(|sample| Some(sample.threads), Resource::Thread, "threads");
    let memory = account.map_or_else(|| heap.or_else(resident), unexplained_memory);
    let rises: Vec<String> = [memory, fds, threads].into_iter().flatten().collect();
    (!rises.is_empty()).then(|| {
        let (rises, from, to) = (rises.join(", "), grouped(first.calls), grouped(last.calls));
        let message = format!(
            "the process grew, but not inside GPU calls: {rises} from GPU call {from} to {to}"
        );
        Warning::new(Warning::OUTSIDE_GROWTH, message)
    })
}

/// Start-up leaves some unexplained too, so it has to rise in each eighth of the run's second half.
fn unexplained_memory(account: &Account) -> Option<String> {
    let at = |sixteenth: u32| {
        let time = account.duration * f64::from(sixteenth) / 16.0;
        let reading = account.timeline.iter().take_while(|reading| reading.time <= time).last();
        reading.map(|reading| reading.host.unexplained)
    };
    let levels: Vec<u64> = (8..=16).map(at).collect::<Option<_>>()?;
    let rise = levels[8].saturating_sub(levels[0]);
    let is_steady = levels.windows(2).all(|pair| pair[1] > pair[0].saturating_add(rise / 32));
    (is_steady && rise as f64 > LEAST_RESIDENT).then(|| format!("resident memory +{}", size(rise)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_heaps(heaps: [u64; 5]) -> Option<Warning> {
        let sample = |(calls, heap)| Totals { calls, heap: Some(heap), ..Totals::default() };
        growth(
            &[50, 60, 75, 90, 100].into_iter().zip(heaps).map(sample).collect::<Vec<_>>(),
            &[],
            &[],
            100,
            None,
        )
    }

    #[test]
    fn a_slope_is_growth_and_one_step_is_not() {
        assert!(with_heaps([500_000, 600_000, 750_000, 900_000, 1_000_000]).is_some());
        assert!(with_heaps([2_198_592, 2_212_240, 5_527_568, 5_529_616, 5_539_680]).is_none());
    }
}
