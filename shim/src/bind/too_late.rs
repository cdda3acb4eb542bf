//! Warns of constructors that may have called a GPU library before it was wrapped.
//!
//! The shim hears of new modules from their `_init`. That fails for a module that has none, and
//! for all of them where the program has its own `__gmon_start__`, as under `-pg`.

use super::library::{family_of, path_of, reaches_shim};
use crate::elf::{Dynamic, tag};
use crate::notes;
use gputrack_report::Warning;

pub fn warn_of_constructors(all: &[Dynamic], new: &[&Dynamic]) {
    let is_listening = reaches_shim(all, b"__gmon_start__");
    let has_init = |dynamic: &Dynamic| dynamic.entry(tag::INIT).is_some();
    let unheard = new.iter().filter(|dynamic| !(is_listening && has_init(dynamic)));
    let (libraries, others): (Vec<&Dynamic>, Vec<_>) =
        unheard.partition(|dynamic| family_of(dynamic).is_some());
    for caller in others.into_iter().filter(|_| !libraries.is_empty()) {
        // The start files that bring `_init` bring one constructor too.
        let bytes = caller.entry(tag::INIT_ARRAYSZ).map_or(0, |entry| entry.value);
        let has_constructors = bytes / size_of::<usize>() > usize::from(has_init(caller));
        let calls = |library: &&Dynamic| {
            let mut imports = caller.slots().filter(|slot| !slot.symbol.is_defined());
            imports.any(|slot| library.find(slot.symbol.name().to_bytes()).is_some())
        };
        if has_constructors && !caller.map.name().is_empty() && libraries.iter().any(calls) {
            let message = format!(
                "GPU calls made by the constructors of {} were not seen; build without -pg and \
                 -nostartfiles",
                path_of(caller).display()
            );
            notes::add(Warning::CALLS_NOT_SEEN, message);
        }
    }
}
