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
use gputrack_core::text::phrases;
use std::fs;
use std::path::Path;
use std::process::Command;

/// Half of them are a warm-up.
const DEFAULT_CYCLES: u64 = 100;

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
        default_cycles: found.cycles.max(DEFAULT_CYCLES),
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
        let program = c::write(bench.history, plan, bench.stage, &heading);
        let growth = own_measure(bench, &program, folder)?;
        let is_shown = growth.is_some();
        shown = Some((program, growth));
        if is_shown {
            break;
        }
    }
    let (program, growth) = shown.expect("every resource has a gauge");
    let finding = match bench.run(folder, found.cycles)? {
        Outcome::Leaks(finding) if leak::is_fast_enough(bench.leak, &finding) => finding,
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

/// What the program says of its growth without gputrack, if it sees any.
fn own_measure(bench: &Bench, program: &Program, folder: &Path) -> Result<Option<String>> {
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
    let is_positive = |text: &&str| text.split(' ').next().and_then(|n| n.parse().ok()) > Some(0.0);
    Ok(growth.filter(is_positive).map(str::to_owned))
}
