//! What is found out about the process once, when its first GPU library turns up.

use super::landmarks::{LANDMARKS, Landmarks};
use super::{callbacks, slots};
use crate::arch::UNOBSERVED_CALLERS;
use crate::elf::{Dynamic, Segments, is_attached, is_glibc, is_shim, is_this_shim};
use crate::notes;
use gputrack_report::Warning;
use gputrack_report::names::file_name;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

fn span(dynamic: Option<&Dynamic>) -> Range<usize> {
    dynamic
        .and_then(|dynamic| Segments::of(dynamic.map))
        .map(|segments| segments.span())
        .unwrap_or_default()
}

fn name(dynamic: &Dynamic) -> String {
    match dynamic.map.name().to_string_lossy() {
        _ if is_glibc(dynamic) => "glibc".to_owned(),
        name if name.is_empty() => "the program".to_owned(),
        name => file_name(&name).to_owned(),
    }
}

pub fn activate(all: &[Dynamic]) {
    let defining = |symbol: &'static str| {
        all.iter().filter(move |dynamic| dynamic.find(symbol.as_bytes()).is_some())
    };
    let shim = all.iter().find(|dynamic| is_this_shim(dynamic.map));
    let allocator = defining("malloc").find(|dynamic| !is_shim(dynamic));

    let ahead = ["malloc", "free"]
        .into_iter()
        .filter_map(|symbol| defining(symbol).next())
        .find(|first| !is_this_shim(first.map));
    // Slots are patched instead, but one that is still lazy could be for either of two allocators.
    let other = defining("malloc").find(|it| !is_shim(it) && !is_glibc(it));
    let ahead = if is_attached() { other } else { ahead };
    if let Some(first) = ahead {
        let remedy = if is_attached() {
            "start it with `gputrack run`"
        } else if first.map.name().is_empty() {
            "link its allocator or sanitizer as a shared library"
        } else {
            "put libgputrack.so first in LD_PRELOAD, or use `gputrack run`"
        };
        let message = format!(
            "host memory was not measured: {} has a malloc that comes before gputrack's; {remedy}",
            name(first)
        );
        notes::add(Warning::HOST_NOT_MEASURED, message);
    }
    // Such a tool has its own malloc run in place of every other, the shim's too.
    let is_valgrinds =
        |name: &String| name.starts_with("vgpreload_") && !name.starts_with("vgpreload_core");
    let valgrind = all.iter().map(name).find(is_valgrinds);
    if let Some(tool) = &valgrind {
        let message = format!(
            "host memory was not measured: valgrind's {tool} replaces gputrack's malloc; run the two in turn"
        );
        notes::add(Warning::HOST_NOT_MEASURED, message);
    }

    if let Some(sanitizer) = defining("__sanitizer_set_report_path").next() {
        let interceptors = span(Some(sanitizer));
        if let Some((shim, segments)) = shim.and_then(|shim| Some((shim, Segments::of(shim.map)?)))
        {
            slots::bypass_interceptors(shim, segments, |address| interceptors.contains(&address));
        }
        // LeakSanitizer excuses the loader's blocks only if the loader is malloc's direct caller.
        let loader = span(defining("_rtld_global").next());
        UNOBSERVED_CALLERS[0].store(loader.start, Relaxed);
        UNOBSERVED_CALLERS[1].store(loader.len(), Relaxed);
    }

    // Made beforehand: a child forked meanwhile would wait for ever for the rest.
    let _ = LANDMARKS.set(Landmarks {
        program: span(all.first().filter(|first| first.map.name().is_empty())),
        shim: span(shim),
        allocator: span(allocator),
        allocator_name: allocator.map(name).unwrap_or_default(),
        allocator_is_glibc: allocator.is_some_and(is_glibc),
        allocator_is_hooked: ahead.is_none() && valgrind.is_none(),
    });
    (callbacks::get().activated)();
}
