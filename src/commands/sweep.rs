//! `gputrack sweep`.

use crate::exit_code::TROUBLE;
use crate::output;
use crate::sweep::{self, Request, State, TITLES, Table};
use anyhow::Result;
use gputrack_report::text::{Page, Style};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The folder for the table, the runs and what is fetched
    #[arg(short, long, value_name = "DIR")]
    out: PathBuf,
    /// The versions: folders, or pip:REQUIREMENT, which may be a range
    #[arg(long, value_name = "SOURCE", required = true, num_args = 1..)]
    with: Vec<String>,
    /// Run only enough of them to find where the leak begins and ends
    #[arg(long)]
    bisect: bool,
    /// Count only growth under this function
    #[arg(long, value_name = "NAME")]
    api: Option<String>,
    /// End a run that takes longer
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u64>,
    /// The program and its arguments
    #[arg(required = true, last = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub fn execute(args: &Args) -> Result<ExitCode> {
    let table = sweep::run(&Request {
        sources: &args.with,
        words: &args.command,
        out: &args.out,
        api: args.api.as_deref(),
        bisects: args.bisect,
        patience: args.timeout.map_or(Duration::MAX, Duration::from_secs),
    })?;
    output::tell("\n");
    output::print(text(&table).as_bytes())?;
    for row in &table.versions {
        row.note.iter().for_each(|note| output::note(&format!("{}: {note}", row.source)));
    }
    let states = || table.versions.iter().map(|row| row.state);
    let is_sound = states().any(State::is_known) && states().all(|state| state != State::NotLoaded);
    Ok(ExitCode::from(if is_sound { 0 } else { TROUBLE }))
}

fn text(table: &Table) -> String {
    let rows = Vec::from_iter([TITLES.map(str::to_owned)].into_iter().chain(table.cells()));
    let [a, b, c] =
        [0, 1, 2].map(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
    let mut page = Page::new(false);
    for [version, api, rate, source] in rows {
        page.line(Style::Plain, &format!("{version:a$}  {api:b$}  {rate:c$}  {source}"));
    }
    page.gap();
    table.conclusions().iter().for_each(|line| page.line(Style::Plain, line));
    page.finish()
}
