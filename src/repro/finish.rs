//! Makes the file that is handed over, and measures that very file once more.

use super::build;
use super::c::{self, Gauge, Heading, Program};
use super::search::Found;
use super::summary::Summary;
use super::table::TABLE;
use super::trial::{Bench, Outcome};
use super::{leak, makefile};
use crate::logged::{self, Ending};
use anyhow::{Result, bail};
use gputrack_report::Resource;
use gputrack_report::text::phrases;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

/// Half of them are a warm-up.
const DEFAULT_CYCLES: u64 = 100;
/// The whole heap also moves for other reasons, such as a library's threads that are still
/// starting. More cycles drown that, as long as they stay quick and keep little.
const LONGER_RUNS: u32 = 2;
const QUICK_RUN: Duration = Duration::from_secs(10);
const MOST_KEPT: f64 = (256 << 20) as f64;
/// The most that glibc adds to a block.
const MALLOC_OVERHEAD: f64 = 32.0;

/// Leaves the source, the Makefile and the program in `folder`.
pub fn finish(bench: &Bench, found: &Found, folder: &Path) -> Result<Summary> {
    let (key, plan) = (&bench.leak.key, &found.plan);
    let family = TABLE.library(&key.library).family;
    let title = bench.stage.title.clone();
    let rate = phrases::rate(key, found.finding.per_call);
    let mut heading = Heading {
        paragraphs: vec![
            format!(
                "{title}: {} keeps {rate}, though nothing is left unreleased.",
                phrases::subject(key)
            ),
            "Build with `make`. `./repro N` runs N cycles, and measures the second half."
                .to_owned(),
        ],
        leaking: Some((family, key.api.clone())),
        ..Heading::default()
    };
    if plan.on_new_threads {
        heading.paragraphs.push("It takes a new thread for each cycle.".to_owned());
    }
    fs::create_dir_all(folder)?;
    let mut shown = None;
    for &gauge in Gauge::for_leak(key) {
        heading.gauge = gauge;
        let (program, growth) = with_enough_cycles(bench, found, &mut heading, folder)?;
        let is_shown = growth.is_some();
        shown = Some((program, growth));
        if is_shown {
            break;
        }
    }
    let (program, growth) = shown.expect("every resource has a gauge");
    let finding = match bench.run(folder, found.cycles, bench.stage.patience)? {
        Outcome::Leaks(finding) if leak::is_fast_enough(&found.goal, &finding) => finding,
        Outcome::Failed { why, .. } => {
            bail!("the finished reproducer fails: {why}. Please report this")
        }
        _ => bail!("the reproducer leaks in some runs only, so it is not handed over; try again"),
    };
    Ok(Summary {
        key: key.clone(),
        library_title: title,
        per_call: finding.per_call,
        program_per_call: bench.leak.per_call,
        libraries: program
            .families
            .iter()
            .filter_map(|family| bench.stage.library(family).file.clone())
            .collect(),
        cycle: program.cycle,
        needs_new_threads: plan.on_new_threads,
        holds_kernel_source: program.quotes_program,
        variables: plan.variables.keys().cloned().collect(),
        growth,
    })
}

/// The program, and what it says of its growth if it sees most of the leak.
fn with_enough_cycles(
    bench: &Bench,
    Found { plan, finding, cycles, .. }: &Found,
    heading: &mut Heading,
    folder: &Path,
) -> Result<(Program, Option<String>)> {
    let calls_per_cycle = finding.calls as f64 / *cycles as f64;
    let expected = finding.per_call * calls_per_cycle;
    let overhead = MALLOC_OVERHEAD * finding.blocks_per_call * calls_per_cycle;
    let plausible = 0.9 * expected..=1.1 * (expected + overhead);
    let is_heap = heading.gauge == Gauge::Heap && finding.key.resource == Resource::Host;
    heading.default_cycles = DEFAULT_CYCLES.max(*cycles);
    let mut runs_left = if is_heap { LONGER_RUNS } else { 0 };
    loop {
        let (program, started) =
            (c::write(bench.history, plan, bench.stage, heading), Instant::now());
        let growth = own_measure(bench, &program, folder)?;
        let more = heading.default_cycles * 10;
        if runs_left == 0
            || growth.as_ref().is_none_or(|(amount, _)| plausible.contains(amount))
            || started.elapsed() > QUICK_RUN
            || expected * more as f64 > MOST_KEPT
        {
            let seen = growth.filter(|(amount, _)| *amount >= expected / 2.0);
            return Ok((program, seen.map(|(_, text)| text)));
        }
        (heading.default_cycles, runs_left) = (more, runs_left - 1);
    }
}

/// The growth per cycle that the program prints without gputrack: the figure, and all the words.
fn own_measure(bench: &Bench, program: &Program, folder: &Path) -> Result<Option<(f64, String)>> {
    let binary = folder.join(makefile::PROGRAM);
    fs::write(folder.join(c::FILE), &program.source)?;
    fs::write(folder.join(makefile::FILE), makefile::write(bench.stage, &program.families))?;
    if let Ending::Failed(_) = build::make(folder)? {
        return Ok(None);
    }
    let mut command = Command::new(binary);
    let log = folder.join("alone.txt");
    let Ending::Succeeded =
        logged::run(bench.stage.prepare(&mut command), &log, bench.stage.patience)?
    else {
        return Ok(None);
    };
    let printed = logged::read(&log);
    let growth = printed.lines().find_map(|line| line.strip_prefix(c::GROWTH));
    Ok(growth.and_then(|text| Some((text.split(' ').next()?.parse().ok()?, text.to_owned()))))
}
