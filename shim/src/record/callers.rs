//! Whose code an address is: the application's, or a vendor's.

use super::context::Context;
use crate::bind;
use crate::bind::modules::{self, Loaded};
use gputrack_core::handles::Actor;
use gputrack_core::report::Kind;

/// Whether `code` is in a vendor's library, or in the library that has `sibling`.
pub fn is_vendors(code: usize, sibling: usize) -> bool {
    let in_program = bind::landmarks()
        .is_some_and(|known| known.program.contains(&code) && !known.program.contains(&sibling));
    !in_program
        && modules::with(|modules| {
            modules
                .at(code)
                .filter(|module| {
                    module.span.contains(&sibling)
                        || module.file.is_some_and(|file| file.is_vendors())
                })
                .map(drop)
        })
        .is_some()
}

/// Inside a call, only the program and the module that made the call are surely the application.
pub fn actor_inside(context: &Context, code: usize) -> Actor {
    let is_application = || {
        let program = &bind::landmarks()?.program;
        if program.contains(&code) || program.contains(&context.caller.ip) {
            return Some(program.contains(&code) && !program.contains(&context.target));
        }
        modules::with(|modules| {
            let Loaded { span, file, .. } = modules.at(code)?;
            Some(
                span.contains(&context.caller.ip)
                    && !span.contains(&context.target)
                    && !(*file)?.is_vendors(),
            )
        })
    };
    if context.kind == Kind::Call && is_application() == Some(true) {
        Actor::Application
    } else {
        Actor::Library
    }
}
