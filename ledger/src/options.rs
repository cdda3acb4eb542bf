//! The `GPUTRACK_*` variables that the shim reads, and that `gputrack run` sets.

use gputrack_apis::Family;
use std::ffi::OsString;
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

pub const OUT: &str = "GPUTRACK_OUT";
pub const LIBRARY: &str = "GPUTRACK_LIBRARY";
pub const ALL_STACKS: &str = "GPUTRACK_ALL_STACKS";
pub const NO_PATCH: &str = "GPUTRACK_NO_PATCH";
pub const NO_SCAN: &str = "GPUTRACK_NO_SCAN";
pub const NO_HOLDERS: &str = "GPUTRACK_NO_HOLDERS";
pub const STANDBY: &str = "GPUTRACK_STANDBY";
pub const STANDBY_INTERVAL: &str = "GPUTRACK_STANDBY_INTERVAL";
pub const KEEP_LEDGER: &str = "GPUTRACK_KEEP_LEDGER";
pub const QUIET: &str = "GPUTRACK_QUIET";
pub const RUN_ID: &str = "GPUTRACK_RUN_ID";
/// Names a folder where processes announce themselves, and put the files that they have no right to
/// put in the usual one.
pub const SPARE_OUT: &str = "GPUTRACK_SPARE_OUT";
/// Set by the pytest plugin, which reads the ledger in memory and wants no report.
pub const NO_FILES: &str = "GPUTRACK_NO_FILES";

#[derive(Debug, Default)]
pub struct Options {
    /// The folder for reports and ledgers.
    pub out: Option<PathBuf>,
    /// Families that the user added.
    pub families: Vec<&'static Family>,
    pub all_stacks: bool,
    /// Leave statically linked runtimes' code as it is.
    pub no_patch: bool,
    /// Skip the search for pointers to growing blocks at exit.
    pub no_scan: bool,
    /// Never search for what holds growing memory.
    pub no_holders: bool,
    /// In standby, how often the totals are read.
    pub standby: Option<Duration>,
    pub keep_ledger: bool,
    /// Print no summary.
    pub quiet: bool,
    pub run_id: Option<String>,
    /// One sentence for each value that was ignored.
    pub complaints: Vec<String>,
}

impl Options {
    pub fn read(variable: impl Fn(&str) -> Option<OsString>) -> Self {
        let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
        let text = |name: &str| variable(name).map(|value| value.to_string_lossy().into_owned());
        let mut complaints = Vec::new();
        let mut ignore =
            |name: &str, why: String| complaints.push(format!("{name} ignored: {why}"));

        let families = text(LIBRARY)
            .iter()
            .flat_map(|list| list.split(','))
            .filter_map(|entry| Family::custom(entry).map_err(|why| ignore(LIBRARY, why)).ok())
            .collect();
        let milliseconds = text(STANDBY_INTERVAL).and_then(|value| {
            let why = || format!("expected 1 to 65535 milliseconds, got {value:?}");
            value.trim().parse::<NonZeroU16>().map_err(|_| ignore(STANDBY_INTERVAL, why())).ok()
        });
        let interval = Duration::from_millis(milliseconds.map_or(1000, NonZeroU16::get).into());
        let mut switch = |name: &str| {
            text(name).is_some_and(|value| {
                parse_switch(&value).map_err(|why| ignore(name, why)).unwrap_or(false)
            })
        };
        Self {
            out: variable(OUT).map(PathBuf::from),
            families,
            all_stacks: switch(ALL_STACKS),
            no_patch: switch(NO_PATCH),
            no_scan: switch(NO_SCAN),
            no_holders: switch(NO_HOLDERS),
            standby: switch(STANDBY).then_some(interval),
            keep_ledger: switch(KEEP_LEDGER),
            quiet: switch(QUIET),
            run_id: text(RUN_ID),
            complaints,
        }
    }
}

/// Reads the value of an on/off variable.
pub fn parse_switch(value: &str) -> Result<bool, String> {
    match value.trim().to_ascii_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "" | "0" | "false" | "no" | "off" => Ok(false),
        _ => Err(format!("expected 1 or 0, got {value:?}")),
    }
}
