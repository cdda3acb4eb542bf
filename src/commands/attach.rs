//! `gputrack attach`.

use crate::attach::{self, Attached};
use crate::{input, output};
use anyhow::{Context, Result};
use gputrack_ledger::{files, has_writer, standby};
use gputrack_report::{FileCache, read_ledger, text};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{fs, mem, ptr};

/// How often to keep the process from standing by, and to look whether it has ended.
const TURN: Duration = Duration::from_millis(200);

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The process
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(i32::MAX)))]
    pid: u32,
    /// Record for so long, such as 30s or 10m; until Ctrl-C or its end by default
    #[arg(long = "for", value_name = "DURATION", value_parser = input::seconds)]
    duration: Option<f64>,
    /// The folder for the report
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    out: PathBuf,
}

pub fn execute(args: &Args) -> Result<ExitCode> {
    let cannot_write = || format!("cannot write in {}", args.out.display());
    // That should show before the process is touched.
    let trial = fs::create_dir_all(&args.out).and_then(|()| tempfile::tempfile_in(&args.out));
    trial.with_context(cannot_write)?;

    let attached = attach::attach(args.pid);
    let Attached { ledger, is_new } =
        attached.with_context(|| format!("cannot attach to process {}", args.pid))?;
    let path = PathBuf::from(format!("/proc/self/fd/{}", ledger.as_raw_fd()));
    let (colour, signals) = (output::wants_colour(&io::stderr()), hold_endings());
    let cache = FileCache::default();
    if is_new {
        output::tell(&text::held_at_attach(&read_ledger(&path, &cache)?, colour));
    }
    let wake = || standby::wake(&path).with_context(|| format!("cannot wake process {}", args.pid));
    wake()?;
    output::note(&format!("recording process {}; Ctrl-C ends that", args.pid));
    let began = Instant::now();
    let is_time = || args.duration.is_some_and(|it| began.elapsed().as_secs_f64() >= it);
    while has_writer(&ledger) && !is_time() && !wait_for(&signals) {
        wake()?;
    }

    let report = read_ledger(&path, &cache)?;
    let process = &report.processes[0];
    let program = process.command.first().map_or("unknown", String::as_str);
    let stem = files::stem(program, &process.host, process.pid);
    let (mut file, saved) =
        files::create_new(&args.out, &stem, "json").with_context(cannot_write)?;
    file.write_all(&serde_json::to_vec(&report)?).with_context(cannot_write)?;
    output::tell(&text::summary(&report, Some(&saved.to_string_lossy()), colour));
    Ok(ExitCode::SUCCESS)
}

/// From now on, these signals only end the recording.
fn hold_endings() -> libc::sigset_t {
    // SAFETY: all zero bytes are the empty set, and the calls only use the set.
    unsafe {
        let mut set = mem::zeroed();
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
            libc::sigaddset(&mut set, signal);
        }
        libc::sigprocmask(libc::SIG_BLOCK, &set, ptr::null_mut());
        set
    }
}

/// Whether one came within a turn.
fn wait_for(signals: &libc::sigset_t) -> bool {
    let turn = libc::timespec { tv_sec: 0, tv_nsec: TURN.subsec_nanos().into() };
    // SAFETY: it only reads the two.
    unsafe { libc::sigtimedwait(signals, ptr::null_mut(), &turn) > 0 }
}
