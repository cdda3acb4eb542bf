//! Gets ready to record, when the first GPU library turns up.

use super::calls::{first_time, threads};
use super::handles::registry;
use super::heap::survivors;
use super::ledger::ledger_file;
use super::pools;
use super::sites::{call_path, site_index};
use super::system::{descriptors, mappings};
use super::{ledger, levels, sources, timeline, totals};
use crate::sys::{sandbox, sync, thread_stack, usage};
use crate::{elf, notes, python, settings, unwind};
use std::sync::atomic::Ordering::Relaxed;

pub fn activate() {
    // All that a forked child starts without.
    registry::REGISTRY.register();
    call_path::HINTS.register();
    descriptors::DESCRIPTORS.register();
    first_time::SEEN.register();
    super::holders::SCHEDULE.register();
    ledger::CLOCK.register();
    ledger::NOTED.register();
    ledger::PYTHON_LINES.register();
    ledger::TABLES.register();
    ledger_file::FILE.register();
    levels::LEVELS.register();
    super::live_sets::failures::FAILURES.register();
    super::live_sets::peaks::PEAKS.register();
    super::live_sets::reservations::RESERVATIONS.register();
    mappings::MAPPINGS.register();
    python::READERS.register();
    sources::SOURCES.register();
    site_index::INDEX.register();

    survivors::BLOCKS.register();
    survivors::YOUNG_BLOCKS.register();
    pools::BLOCKS.register();
    pools::training::TRAINING.register();
    pools::pinned::PINNED.register();
    pools::segments::SEGMENTS.register();
    super::standby::SWITCH.register();
    threads::RECORDS.register();
    timeline::TIMELINE.register();
    totals::SAMPLER.register();
    super::system::unjoined::UNJOINED.register();
    unwind::UNWINDER.register();

    notes::listen(ledger::note_warning);
    if usage::has_seccomp_filter() {
        sandbox::forbid_unusual();
    }
    sync::prepare_heavy_fence();
    thread_stack::find_main_stack();
    threads::hear_of_their_ends();
    totals::MALLINFO.store(elf::in_libc(c"mallinfo2").unwrap_or(0), Relaxed);
    let all_stacks = settings::get().is_some_and(|settings| settings.options.all_stacks);
    call_path::ALL_STACKS.store(all_stacks, Relaxed);
}
