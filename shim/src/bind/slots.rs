//! Patches the addresses that the loader has bound already.

use super::callbacks;
use super::exports::Export;
use super::modules::Modules;
use crate::arch::JUMP_SLOT;
use crate::elf::{Dynamic, Segments, Slot, Writer, in_libc, is_glibc};
use rustc_hash::FxHashMap;
use std::ops::Range;

pub struct Patcher<'a> {
    modules: &'a Modules,
    /// The modules that have thunks.
    wrapped: Vec<Range<usize>>,
    /// The hooks that the program would find by itself, by name, with their addresses.
    exports: FxHashMap<&'static [u8], (&'static Export, usize)>,
    /// Whether a lazy slot can only ever be bound to glibc or to the shim.
    only_glibc: bool,
}

impl<'a> Patcher<'a> {
    pub fn new(modules: &'a Modules, hook_named: impl Fn(&[u8]) -> Option<usize>) -> Self {
        let wrapped = modules.loaded.iter().filter(|module| module.wrapping.is_some());
        let exports = callbacks::get().exports().filter(|export| export.is_implemented());
        let entry = |export: &'static Export| {
            Some((export.name.as_bytes(), (export, hook_named(export.name.as_bytes())?)))
        };
        Self {
            modules,
            wrapped: wrapped.map(|module| module.span.clone()).collect(),
            exports: exports.filter_map(entry).collect(),
            only_glibc: !modules.loaded.iter().any(|module| module.is_allocator),
        }
    }

    /// `with_hooks` also mends a module that looks past the shim for libc's functions, as one
    /// loaded with `RTLD_DEEPBIND` does; its frees would be missed. None if the system forbids it.
    pub fn patch(&self, dynamic: &Dynamic, segments: Segments, with_hooks: bool) -> Option<()> {
        let (mut writer, own) = (Writer::new(segments), segments.span());
        let is_glibc = is_glibc(dynamic);
        for slot in dynamic.slots() {
            let is_wanted = with_hooks && (is_glibc || !slot.symbol.is_defined());
            let hook = || is_wanted.then(|| self.hook_for(&slot, &own))?;
            if let Some(value) = self.thunk_for(&slot).or_else(hook) {
                // SAFETY: the slot holds a function's address, and the new one leads to that function.
                unsafe { writer.write(slot.address, value) }?;
            }
        }
        Some(())
    }

    fn thunk_for(&self, slot: &Slot) -> Option<usize> {
        let value = slot.value();
        self.wrapped.iter().find(|span| span.contains(&value))?;
        let mut bindings = self.modules.bindings_at(value);
        bindings
            .find(|binding| *binding.function().symbol == *slot.symbol.name())
            .map(|binding| binding.thunk())
    }

    fn hook_for(&self, slot: &Slot, own: &Range<usize>) -> Option<usize> {
        let &(export, hook) = self.exports.get(slot.symbol.name().to_bytes())?;
        let unbound = slot.kind == JUMP_SLOT && own.contains(&slot.value());
        (slot.value() == export.hook.next() || (unbound && self.only_glibc)).then_some(hook)
    }
}

/// Binds the shim's own imports to glibc itself. A sanitizer that saw the shim's `memcpy`, but not
/// its locks, would report races that the program does not have.
pub fn bypass_interceptors(
    dynamic: &Dynamic,
    segments: Segments,
    is_interceptor: impl Fn(usize) -> bool,
) {
    let mut writer = Writer::new(segments);
    let is_allocator = |slot: &Slot| {
        callbacks::get().exports().any(|e| e.name.as_bytes() == slot.symbol.name().to_bytes())
    };
    for slot in dynamic.slots().filter(|slot| is_interceptor(slot.value()) && !is_allocator(slot)) {
        if let Some(real) = in_libc(slot.symbol.name()) {
            // SAFETY: the slot is for the function of this name, and glibc's is the original.
            unsafe { writer.write(slot.address, real) };
        }
    }
}
