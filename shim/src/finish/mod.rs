//! At exit: the ledger becomes a report and a summary.

mod freed_chunks;
mod in_flight;
mod in_use;
mod last_state;
mod lost_blocks;
mod lost_objects;
mod memory;
mod reachability;
mod roots;
mod targets;
mod written_pages;

use crate::bind;
use crate::record::calls::threads;
use crate::record::ledger::ledger_file;
use crate::record::ledger::ledger_file::Names;
use crate::record::{holders, ledger, outside, sites, timeline, totals};
use crate::settings::{self, Settings};
use crate::sys::{guarded, local, on_side_stack, sandbox, signals, status, stderr};
use gputrack_ledger::Event;
use gputrack_ledger::files;
use gputrack_report::Report;
use gputrack_report::{Ended, Warning};
use last_state::LastState;
use std::ffi::c_void;
use std::io::{self, Write};
use std::path::PathBuf;

/// Before the program's exit handlers and destructors.
pub extern "C" fn exit_begins(_: *mut c_void) {
    guarded(|| {
        ledger_file::is_own().then_some(())?;
        ledger::exists().then(totals::sample_at_end);
        timeline::at_exit();
        ledger::exists().then(|| on_side_stack(holders::search_globals));
        bind::landmarks().map(|_| ledger::mark_exiting())
    });
}

/// A program that ends well has survived whatever failed in it.
pub extern "C" fn note_status(status: i32, _: *mut c_void) {
    if status == 0 && ledger::exists() && ledger_file::is_own() {
        status::note(Event::Succeeded);
    }
}

/// After the exit handlers.
pub extern "C" fn at_exit(_: *mut c_void) {
    let Some(settings) = settings::get().filter(|_| ledger_file::is_own()) else { return };
    // A library that has no `_init`, and was never asked for a symbol, is still unknown.
    bind::rescan(bind::Occasion::Later);
    let mut last_state = LastState::default();
    let undisturbed = guarded(|| {
        if ledger::exists() {
            last_state = on_side_stack(LastState::close_recording)?;
        }
        status::is_recording().then_some(())
    });
    local().busy.set(true);
    // `exit` from a signal handler may have interrupted the shim, with a lock held.
    if undisturbed.is_none() {
        status::give_up_waiting();
    }
    status::end();
    if settings.writes_files && (ledger::exists() || crate::notes::all().next().is_some()) {
        let done = on_side_stack(|| finish(settings, undisturbed.is_some(), last_state));
        if done.is_none() {
            // Not on the side stack: that may be what there was no memory for.
            stderr::write("gputrack: lack of memory or an internal error left no report");
            stderr::write(if ledger_file::exists() {
                "; `gputrack report` reads the .ledger file\n"
            } else {
                "\n"
            });
        }
    }
}

fn finish(settings: &Settings, undisturbed: bool, last_state: LastState) {
    let Some(names) = ledger_file::names() else {
        // With no call seen there is no report to carry the reason.
        let unseen = crate::notes::all().find(|note| note.code == Warning::CALLS_NOT_SEEN);
        return unseen.into_iter().for_each(|note| stderr::say(&note.message));
    };
    if !undisturbed {
        threads::close(|_| ());
    }
    sites::wait_for_all();
    if !outside::is_watched() {
        // The ledger was made ahead of a sandbox, and no GPU call came. `gputrack run` removes it.
        return;
    }
    status::note(Event::Exited);
    if crate::elf::is_attached() {
        // The command makes the report, if it is still there. A forked child has a file of its own.
        return ledger_file::remove(&names, settings);
    }
    if !sandbox::allows_files() {
        let ledger = names.files.last().filter(|_| !settings.options.quiet);
        return ledger.into_iter().for_each(|path| {
            stderr::say(&format!(
                "the program's seccomp filter forbids writing the report; `gputrack report` reads {}",
                path.display()
            ))
        });
    }
    // SAFETY: recording has ended, and every thread has been waited for.
    let read = || unsafe { ledger::snapshot() };
    if undisturbed
        && !settings.options.no_scan
        && let Ok(sites) = read().map(|all| gputrack_report::host_sites_to_search(&all))
    {
        // SAFETY: as above, and that snapshot is gone.
        unsafe { reachability::record(&sites, last_state) };
    }
    let report = match read() {
        Ok(ledger) => gputrack_report::report(&ledger, Ended::Exit),
        Err(error) => return stderr::say(&format!("no report: {error}")),
    };
    if gputrack_report::only_listed_gpus(&report) {
        return names
            .files
            .iter()
            .chain(&names.announcement)
            .for_each(|path| drop(std::fs::remove_file(path)));
    }
    let saved = save(&report, settings, &names);
    signals::discard_pending_size_signal();
    if !settings.options.quiet || saved.is_err() {
        let shown = saved
            .as_ref()
            .ok()
            .map(|path| path.strip_prefix(&settings.directory).unwrap_or(path).to_string_lossy());
        let colour = stderr::is_terminal()
            && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        stderr::write(&gputrack_report::text::summary(&report, shown.as_deref(), colour));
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
    let (mut file, path) =
        settings.write(|folder| files::create_new(folder, &names.stem, "json"))?;
    file.write_all(&json).inspect_err(|_| drop(std::fs::remove_file(&path)))?;
    Ok(path)
}
