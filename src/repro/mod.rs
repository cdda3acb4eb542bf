//! Writes a short C program that leaks as the user's does.
//!
//! [`record`] runs the program with its arguments traced, as [`table`] describes them, and
//! [`history`] turns the handles into objects. [`rounds`] and [`slice`] cut a [`plan`] out of that.
//! [`search`] has each plan written in [`c`] and put to [`trial`] until one shows the [`leak`];
//! [`shrink`] takes from it what it can do without, and [`finish`] makes the file to hand over.
//!
//! 1. The calls of the leaking function are sorted by their arguments, and by how their objects were made.
//! 2. A cycle is one such call, with the life of each object that is new since the call before. What made
//!    the older objects is the set-up. Anything that is made gets its release.
//! 3. Each candidate is built and run under the shim. The commonest sort comes first, then the others in
//!    halves, then cycles with more of the calls around. Where the program used many threads, each is also
//!    tried with a new thread for every cycle.
//! 4. Calls, events, variables and the program's kernel are taken out for as long as the leak stays.
//!
//! Where the type of cuBLAS's `alpha` and `beta` varies, they become a constant that is not zero. A CUDA launch keeps its
//! grid, block and stream, and `cublasLtMatmul` picks its own algorithm.

mod build;
mod c;
mod finish;
mod history;
mod leak;
mod makefile;
mod plan;
mod record;
mod rounds;
mod search;
mod shrink;
mod slice;
mod stage;
mod summary;
mod table;
mod trial;

pub use c::FILE as SOURCE;
pub use makefile::{FILE as MAKEFILE, PROGRAM, portable as portable_makefile};
pub use summary::{FILE as SUMMARY, Summary};

use crate::output;
use anyhow::{Result, bail, ensure};
use gputrack_apis::base_name;
use gputrack_report::text::phrases;
use gputrack_report::{Finding, Kind, Report};
use search::{Search, Setbacks};
use stage::Stage;
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use table::TABLE;
use trial::Bench;

/// A candidate may take this much longer than the program did.
const SPARE_TIME: Duration = Duration::from_secs(120);

pub struct Reproducer {
    pub summary: Summary,
    /// Has the source, the Makefile and the program.
    pub folder: PathBuf,
    /// Whether the rate is the program's, and neither higher nor lower.
    pub is_same_rate: bool,
}

/// `work` gets the trace and the candidates.
pub fn make(command: &[OsString], api: Option<&str>, work: &Path) -> Result<Reproducer> {
    build::check_compiler(&work.join("compiler"))?;
    let (started, recorded) = (Instant::now(), work.join("program"));
    let mut report = record::run(command, &recorded)?;
    let leak = leak::choose(&report, api)?.clone();
    let rate = phrases::rate(&leak.key, leak.per_call);
    output::note(&format!("reproducing {}, {rate}", phrases::subject(&leak.key)));
    check_tables(&leak)?;
    keep_its_process(&mut report, &leak);

    let stage = Stage::new(&report, &leak, started.elapsed() + SPARE_TIME);
    let pid = report.processes[0].pid;
    let (history, is_whole) = record::history(&recorded, pid, &leak.key.api, &stage.majors())?;
    let api = match leak.key.kind {
        Kind::Call => &leak.key.api,
        _ => rounds::commonest_function(&history, &leak.key.library).unwrap_or_default(),
    };
    let rounds = rounds::of(&history, api);
    ensure!(
        !rounds.typical.is_empty() || is_whole,
        "the trace was full before the first call of {api}; make the program get there sooner"
    );
    ensure!(!rounds.typical.is_empty(), "no call of {api} could be recorded. {INSTEAD}");

    let bench = Bench {
        history: &history,
        leak: &leak,
        stage: &stage,
        folder: work.to_owned(),
        tried: HashMap::new(),
        slowest_leak: None,
    };
    let variables = stage::variables(&report);
    let mut search = Search {
        history: &history,
        leak: &leak,
        api,
        variables,
        bench,
        slower: None,
        setbacks: Setbacks::default(),
    };
    let first = search.find(&rounds)?;
    let found = search.shrink(first)?;
    let folder = work.join("finished");
    let summary = finish::finish(&search.bench, &found, &folder)?;
    Ok(Reproducer { summary, folder, is_same_rate: leak::is_same_rate(&leak, &found.finding) })
}

const INSTEAD: &str =
    "Send the vendor the report (`gputrack bundle`), with a program of your own (--attach)";

fn check_tables(leak: &Finding) -> Result<()> {
    let key = &leak.key;
    let mut functions = TABLE.functions.values().filter(|function| function.family == key.library);
    if !functions.any(|function| key.kind == Kind::Thread || base_name(function.name) == key.api) {
        bail!("gputrack cannot rebuild the arguments of {}. {INSTEAD}", key.api);
    }
    Ok(())
}

fn keep_its_process(report: &mut Report, leak: &Finding) {
    let process = phrases::process_of(report, leak).unwrap_or(&report.processes[0]).clone();
    report.processes = vec![process];
}
