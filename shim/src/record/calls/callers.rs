//! Whose code an address is: the application's, or a vendor's.

use super::context::Context;
use crate::bind;
use crate::bind::modules::{self, Loaded, Modules};
use crate::record::sites::call_path::hash;
use gputrack_apis::handles::Actor;
use gputrack_report::Kind;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Answers that took the lock of the modules: a hash of the question, and the answer in bit 0.
static ANSWERS: [AtomicU64; 4096] = [const { AtomicU64::new(0) }; 4096];

/// `look` gives None while a module is not known.
#[inline(always)]
fn remembered(question: [usize; 3], look: impl FnOnce(&Modules) -> Option<bool>) -> bool {
    let key = hash((question[0], question[1], question[2], modules::unloads())) & !1;
    let cell = &ANSWERS[(key >> 1) as usize % ANSWERS.len()];
    match cell.load(Relaxed) {
        known if known & !1 == key => known & 1 != 0,
        _ => look_up(cell, key, look),
    }
}

#[cold]
fn look_up(cell: &AtomicU64, key: u64, look: impl FnOnce(&Modules) -> Option<bool>) -> bool {
    modules::with(look).inspect(|&yes| cell.store(key | u64::from(yes), Relaxed)) == Some(true)
}

/// Whether `code` is in a vendor's library, or in the library that has `sibling`.
#[inline(always)]
pub fn is_vendors(code: usize, sibling: usize) -> bool {
    let in_program = bind::landmarks()
        .is_some_and(|known| known.program.contains(&code) && !known.program.contains(&sibling));
    !in_program
        && remembered([code, sibling, 0], |modules| {
            let Loaded { span, file, .. } = modules.at(code)?;
            Some(span.contains(&sibling) || (*file)?.is_vendors())
        })
}

/// Inside a call, only the program and the module that made the call are surely the application.
pub fn actor_inside(context: &Context, code: usize) -> Actor {
    let is_application = || {
        let program = &bind::landmarks()?.program;
        if program.contains(&code) || program.contains(&context.caller.ip) {
            return Some(program.contains(&code) && !program.contains(&context.target));
        }
        Some(remembered([code, context.caller.ip, context.target], |modules| {
            let Loaded { span, file, .. } = modules.at(code)?;
            Some(
                span.contains(&context.caller.ip)
                    && !span.contains(&context.target)
                    && !(*file)?.is_vendors(),
            )
        }))
    };
    if context.kind == Kind::Call && is_application() == Some(true) {
        Actor::Application
    } else {
        Actor::Library
    }
}
