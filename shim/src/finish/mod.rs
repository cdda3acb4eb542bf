//! At exit: the ledger becomes a report and a summary.

mod reachability;

use crate::bind;
use crate::guard::{self, local};
use crate::record::ledger_file::{self, Names};
use crate::record::thread::Thread;
use crate::record::{ledger, lingering, sites};
use crate::start::{self, Settings};
use crate::sys::{self, aside, stderr};
use gputrack_core::ledger::{Ledger, SIZE};
use gputrack_core::report::{Ended, Report, Warning};
use gputrack_core::{assemble, files, text};
use std::io::{self, Write};
use std::path::PathBuf;

pub extern "C" fn at_exit(_: *mut std::ffi::c_void) {
    let Some(settings) = start::settings().filter(|_| ledger::is_own()) else { return };
    // A library that has no `_init`, and was never asked for a symbol, is still unknown.
    bind::rescan(bind::Occasion::Later);
    guard::shielded(|| {
        Thread::existing().map(Thread::settle);
        ledger::exists().then(|| aside(lingering::charge_every_threads))
    });
    // `exit` from a signal handler may have interrupted the shim, with a lock held.
    let interrupted = local().busy.replace(true);
    let undisturbed = !interrupted && guard::is_recording();
    if !undisturbed {
        sys::give_up_waiting();
    }
    guard::stop(guard::FINISHED);
    if ledger::exists() || crate::notes::all().next().is_some() {
        let done = aside(|| finish(settings, undisturbed));
        if done.is_none() {
            // Not aside: that may be what there was no memory for.
            stderr::write("gputrack: lack of memory or an internal error left no report");
            stderr::write(if ledger_file::exists() {
                "; `gputrack report` reads the .ledger file\n"
            } else {
                "\n"
            });
        }
    }
}

fn finish(settings: &Settings, undisturbed: bool) {
    let Some((names, ledger)) = ledger_file::names().zip(ledger::current()) else {
        // With no call seen there is no report to carry the reason.
        let unseen = crate::notes::all().find(|note| note.code == Warning::CALLS_NOT_SEEN);
        return unseen.into_iter().for_each(|note| stderr::say(&note.message));
    };
    sites::wait_for_all();
    // SAFETY: the ledger is this long, and with recording stopped only call counts can still change.
    let read = || Ledger::parse(unsafe { std::slice::from_raw_parts(ledger.start(), SIZE) });
    if undisturbed
        && !settings.options.no_scan
        && let Ok(growing) = read().map(|all| assemble::growing_host_sites(&all))
    {
        reachability::record(&growing, ledger);
    }
    let report = match read() {
        Ok(ledger) => assemble::report(&ledger, Ended::Exit),
        Err(error) => return stderr::say(&format!("no report: {error}")),
    };
    let saved = save(&report, settings, &names);
    stderr::discard_pending_size_signal();
    if !settings.options.quiet || saved.is_err() {
        let shown = saved
            .as_ref()
            .ok()
            .map(|path| path.strip_prefix(&settings.directory).unwrap_or(path).to_string_lossy());
        let colour = stderr::is_terminal()
            && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        stderr::write(&text::summary(&report, shown.as_deref(), colour));
    }
    match saved {
        Ok(_) if settings.options.keep_ledger => {}
        Ok(_) => names.files.iter().for_each(|path| drop(std::fs::remove_file(path))),
        Err(error) => {
            let kept = names
                .files
                .last()
                .map(|path| format!("; `gputrack report` reads {}", path.display()));
            stderr::say(&format!(
                "could not write the report in {}: {error}{}",
                settings.folder.display(),
                kept.unwrap_or_default()
            ));
        }
    }
}

fn save(report: &Report, settings: &Settings, names: &Names) -> io::Result<PathBuf> {
    let mut json = serde_json::to_vec(report)?;
    json.push(b'\n');
    std::fs::create_dir_all(&settings.folder)?;
    let (mut file, path) = files::create_new(&settings.folder, &names.stem, "json")?;
    file.write_all(&json).inspect_err(|_| drop(std::fs::remove_file(&path)))?;
    Ok(path)
}
