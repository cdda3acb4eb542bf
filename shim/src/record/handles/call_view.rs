//! A call in flight, as the handle table's rules read it.

use crate::arch::{ARGUMENT_REGISTERS, Frame};
use crate::bind::bindings::Binding;
use crate::record::calls::context::Context;
use crate::record::calls::in_flight::CallFrame;
use crate::sys::pages::Reader;
use gputrack_apis::handles::{Actor, Call};
use gputrack_report::Kind;
use std::ops::RangeInclusive;

pub struct View<'a> {
    pub frame: &'a mut CallFrame,
    pub memory: &'a Reader,
    pub context: &'a Context,
    pub actor: Actor,
}

#[inline(always)]
fn argument(frame: &Frame, position: usize) -> u64 {
    match position.checked_sub(ARGUMENT_REGISTERS + 1) {
        None => frame.args[position - 1] as u64,
        // SAFETY: `enter` found this much of the caller's stack readable.
        Some(word) if 8 * word < frame.stack_bytes => unsafe {
            (frame.caller().sp as *const u64).add(word).read()
        },
        Some(_) => 0,
    }
}

/// Whether the outer function makes an object of its own out of what another vendor's API gives it,
/// as the Unified Runtime does. The application holds only that one, even if their values are equal.
fn wraps(outer: &Binding, inner: &Binding) -> bool {
    let ecosystem = |binding: &Binding| binding.function().family.map(|family| family.ecosystem);
    ecosystem(outer) != ecosystem(inner) && outer.known_plan().is_some_and(|it| it.rule.is_some())
}

/// The arguments through which a call may hand an object out. How many it has is not known, and a
/// stale word beyond them can equal the address of a block that the library has just allocated.
fn outputs(frame: &Frame) -> RangeInclusive<usize> {
    let known = Binding::of(frame).known_plan().and_then(|plan| plan.rule?.only_output());
    known.map_or(1..=ARGUMENT_REGISTERS + frame.stack_bytes / 8, |only| only..=only)
}

impl Call for View<'_> {
    #[inline(always)]
    fn arg(&self, position: usize) -> u64 {
        argument(self.frame, position)
    }

    fn supply_out_arg(&mut self, position: usize) {
        self.frame.supply_out_arg(position);
    }

    fn read_u32(&self, address: u64) -> Option<u32> {
        self.memory.read(address as usize)
    }

    fn read_u64(&self, address: u64) -> Option<u64> {
        self.memory.read(address as usize)
    }

    fn actor(&self) -> Actor {
        self.actor
    }

    fn library_instance(&self) -> u32 {
        Binding::of(self.frame).function().file.map_or(u32::MAX, |file| file.index as u32)
    }

    fn is_outer_argument(&self, pointer: u64) -> bool {
        let outer = Some(self.context)
            .filter(|context| context.kind == Kind::Call && context.base != self.frame.base());
        // A stale word among the arguments can equal the address of one of the library's locals.
        let is_local =
            |context: &&Context| (self.frame.base()..context.base).contains(&(pointer as usize));
        outer.filter(|context| !is_local(context)).is_some_and(|context| {
            // SAFETY: this call is inside the outer one, whose frame is therefore still on the stack.
            let frame = unsafe { Frame::at(context.base) };
            outputs(frame).any(|position| argument(frame, position) == pointer)
                && !wraps(Binding::of(frame), Binding::of(self.frame))
        })
    }
}
