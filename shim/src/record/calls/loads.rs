//! What the loader does: a GPU library's constructors, and modules that come and go.

use super::threads;
use crate::arch::Frame;
use crate::bind::Changes;
use crate::bind::bindings::Binding;
use crate::record::system::mappings;
use crate::record::{ledger, sources};
use crate::sys::{guarded, on_side_stack};
use crate::unwind;
use gputrack_report::Kind;

/// Before a GPU library's constructors. What they keep gets a source, unless a GPU call loaded it.
pub extern "C" fn begin(frame: &mut Frame) -> bool {
    let loader = frame.caller();
    guarded(|| {
        let file = Binding::of(frame).function().file?;
        threads::with_or_new(|thread| {
            let in_call = thread.context_of(loader).is_some_and(|around| around.kind != Kind::Load);
            let source = if in_call { None } else { on_side_stack(|| sources::count_load(file))? };
            match source {
                Some(source) => thread.push(Kind::Load, source, loader.sp, loader, 0),
                None => thread.loads_in_call += 1,
            }
            Some(())
        })
    });
    false
}

pub extern "C" fn end() {
    guarded(|| {
        threads::with(|thread| {
            match thread.loads_in_call.checked_sub(1) {
                Some(fewer) => thread.loads_in_call = fewer,
                None => {
                    thread.return_to(|context| context.kind == Kind::Load).map(|()| thread.pop())?
                }
            }
            Some(())
        })
    });
}

/// Whether the thread is inside a GPU call, as far as is known without looking at its stack.
pub fn is_in_call() -> bool {
    threads::with(|thread| Some(thread.contexts.iter().any(|context| context.kind == Kind::Call)))
        .unwrap_or(false)
}

pub fn modules_changed(changes: &Changes) {
    ledger::add_new_files();
    unwind::forget(|code| {
        changes.unloaded.iter().chain(&changes.loaded).any(|span| span.contains(&code))
    });
    for span in &changes.unloaded {
        mappings::forget(span.clone(), 0);
    }
    for span in changes.loaded.iter().filter(|span| !span.is_empty() && is_in_call()) {
        mappings::note_library(span.clone());
    }
}
