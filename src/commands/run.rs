//! `gputrack run`.

use crate::exit_code::TROUBLE;
use crate::gate::{Gate, GateArgs};
use crate::launch::{self, Harvest, Kills, Observed, Run};
use crate::views::check;
use crate::{driver, output, workers};
use anyhow::{Result, anyhow};
use gputrack_apis::Family;
use gputrack_apis::pools::NO_POOLS;
use gputrack_ledger::options::{self, Options};
use gputrack_report::text;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, io};

const CHECK: &str = "GPUTRACK_CHECK";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The folder for reports; the current one by default [env: GPUTRACK_OUT]
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Also watch this library's functions that start with this prefix [env: GPUTRACK_LIBRARY]
    #[arg(long, value_name = "LIB:PREFIX", value_delimiter = ',', value_parser = library)]
    library: Vec<String>,
    /// Keep only totals, and record in full while one keeps rising [env: GPUTRACK_STANDBY]
    #[arg(long)]
    standby: bool,
    /// Take a stack for all that is kept, not only for what piles up [env: GPUTRACK_ALL_STACKS]
    #[arg(long)]
    all_stacks: bool,
    /// Leave the code of statically linked runtimes as it is [env: GPUTRACK_NO_PATCH]
    #[arg(long)]
    no_patch: bool,
    /// Skip the search for lost blocks and objects at exit [env: GPUTRACK_NO_SCAN]
    #[arg(long)]
    no_scan: bool,
    /// Never pause the program to find what holds growing memory [env: GPUTRACK_NO_HOLDERS]
    #[arg(long)]
    no_holders: bool,
    /// Turn off CuPy's and JAX's pools and Numba's queue, so that each array is a GPU call [env: GPUTRACK_NO_POOLS]
    #[arg(long)]
    no_pools: bool,
    /// Keep each ledger beside its report [env: GPUTRACK_KEEP_LEDGER]
    #[arg(long)]
    keep_ledger: bool,
    /// Print no summary [env: GPUTRACK_QUIET]
    #[arg(short, long)]
    quiet: bool,
    /// Check the result too; the five options below imply it [env: GPUTRACK_CHECK]
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    gate: GateArgs,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

fn library(entry: &str) -> Result<String, String> {
    Family::custom(entry).map(|_| entry.to_owned())
}

impl Args {
    /// The variables that carry the options given here to the shim.
    fn variables(&self) -> Vec<(&'static str, String)> {
        let switches = [
            (options::STANDBY, self.standby),
            (options::ALL_STACKS, self.all_stacks),
            (options::NO_PATCH, self.no_patch),
            (options::NO_SCAN, self.no_scan),
            (options::NO_HOLDERS, self.no_holders),
            (options::KEEP_LEDGER, self.keep_ledger),
        ];
        let on = switches.into_iter().filter(|(_, on)| *on).map(|(name, _)| (name, "1".to_owned()));
        let libraries = (options::LIBRARY, self.library.join(","));
        on.chain(Some(libraries).filter(|_| !self.library.is_empty())).collect()
    }

    fn wants_check(&self) -> Result<bool> {
        Ok(is_on(CHECK)? || self.check || self.gate.is_given())
    }
}

fn is_on(variable: &str) -> Result<bool> {
    options::parse_switch(&env::var(variable).unwrap_or_default())
        .map_err(|why| anyhow!("{variable}: {why}"))
}

pub fn execute(args: Args) -> Result<ExitCode> {
    let inherited = Options::read(|name| env::var_os(name));
    let variables = args.variables();
    // A bad baseline should show before a long run, not after it.
    let gate = if args.wants_check()? { Some(Gate::new(args.gate)?) } else { None };
    let run = Run::prepare(args.out.or(inherited.out))?;

    let obstacle = launch::obstacle(&args.command[0]);
    obstacle.as_deref().inspect(|why| output::note(why));
    let mut command = run.command(&args.command)?;
    let no_pools = is_on(NO_POOLS)? || args.no_pools;
    let python_hook = no_pools.then(|| launch::turn_pools_off(&mut command)).transpose()?;
    let (mut watchers, kills) = ((None, None, None), Kills::so_far());
    let watch =
        |pid| watchers = (driver::Watcher::start(pid), workers::Watcher::start(pid), Some(pid));
    let ended = launch::supervise_and(command.envs(variables), watch);
    let driver = watchers.0.map(driver::Watcher::finish).unwrap_or_default();
    let workers = watchers.1.map(workers::Watcher::finish).unwrap_or_default();
    drop(python_hook);
    let status = match ended {
        Ok(status) => status,
        Err(error) => return Ok(launch::explain_failure(&args.command[0], &error)),
    };

    let colour = output::wants_colour(&io::stderr());
    let observed =
        Observed { driver, workers, killed: watchers.2.filter(|_| kills.include(status)) };
    let harvest = run.harvest_with(&observed, args.keep_ledger || inherited.keep_ledger);
    match &harvest {
        Some(_) if args.quiet || inherited.quiet => {}
        Some(Harvest { report, location }) => {
            output::tell(&text::summary(report, Some(location), colour));
        }
        None => output::note("no GPU call was seen, so nothing was measured"),
    }
    let verdict = gate.map_or(0, |gate| {
        harvest.map_or(TROUBLE, |harvest| {
            let outcome = gate.judge(&harvest.report);
            output::tell(&format!("\n{}", check::text(&outcome, colour)));
            outcome.code
        })
    });
    Ok(if status.success() { ExitCode::from(verdict) } else { launch::end_like(status) })
}
