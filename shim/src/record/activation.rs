//! Gets ready to record, when the first GPU library turns up.

use super::{
    book, call_path, descriptors, first_time, ledger, ledger_file, levels, mappings, site_index,
    sources, survivors, tensors, threads, timeline, totals, young_objects,
};
use crate::sys::sync;
use crate::{elf, notes, python, settings, unwind};
use std::sync::atomic::Ordering::Relaxed;

pub fn activate() {
    // All that a forked child starts without.
    book::BOOK.register();
    call_path::HINTS.register();
    descriptors::DESCRIPTORS.register();
    first_time::SEEN.register();
    ledger::CLOCK.register();
    ledger::NOTED.register();
    ledger::PYTHON_LINES.register();
    ledger::TABLES.register();
    ledger_file::FILE.register();
    levels::LEVELS.register();
    mappings::MAPPINGS.register();
    python::READERS.register();
    sources::SOURCES.register();
    site_index::INDEX.register();
    site_index::WAITS.register();
    survivors::BLOCKS.register();
    survivors::YOUNG.register();
    tensors::TENSORS.register();
    threads::POOL.register();
    timeline::TIMELINE.register();
    totals::SAMPLER.register();
    super::unjoined::UNJOINED.register();
    unwind::UNWINDER.register();
    young_objects::YOUNG_OBJECTS.register();

    notes::listen(ledger::note_warning);
    sync::prepare_heavy_fence();
    threads::hear_of_their_ends();
    totals::MALLINFO.store(elf::in_libc(c"mallinfo2").unwrap_or(0), Relaxed);
    let all_stacks = settings::get().is_some_and(|settings| settings.options.all_stacks);
    call_path::ALL_STACKS.store(all_stacks, Relaxed);
}
