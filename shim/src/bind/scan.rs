//! Compares the loader's list with the last one seen, and deals with what came and went.

use super::callbacks::{self, Changes, Route};
use super::constructors::Bracket;
use super::files::{self, File};
use super::library::{family_of, path_of, reaches_shim};
use super::modules::{self, Loaded, Modules, Wrapping};
use super::redirect::Redirects;
use super::slots;
use super::static_runtime::{self, Linked};
use crate::elf::{self, Dynamic, LinkMap, Segments, is_glibc, is_shim};
use crate::sys::{on_side_stack, pages, sandbox};
use crate::{notes, settings};
use gputrack_ledger::Module;
use gputrack_report::Warning;
use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

/// What a scan is made for.
#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    /// All modules are relocated, and none of the new ones' code has run.
    BeforeConstructors = 1,
    Later,
}

/// How many threads are in `dlclose`. While one is, a module that looks the same may be a new one.
pub static CLOSING: AtomicUsize = AtomicUsize::new(0);

/// Whether a GPU library has been seen. Until then the scan changes nothing.
static ACTIVE: AtomicBool = AtomicBool::new(false);

fn identity(map: &LinkMap) -> u64 {
    rustc_hash::FxBuildHasher.hash_one((std::ptr::from_ref(map), map.dynamic_section(), map.name()))
}

/// # Safety
/// The loader's lock must be held.
pub unsafe fn scan(occasion: Occasion) -> Option<()> {
    // SAFETY: the caller's promise.
    let maps = unsafe { elf::modules() };
    let digest = maps.clone().fold(0u64, |digest, map| digest.rotate_left(7) ^ identity(map));
    let unsure = CLOSING.load(Relaxed) > 0;
    if !unsure && modules::with(|known| Some(known.digest)) == Some(digest) {
        return None;
    }
    on_side_stack(|| {
        let known = modules::with(|known| Some(known.clone())).unwrap_or_default();
        // A child forked during another thread's `dlclose` can have an unmapped module on its list.
        let mapped = maps.filter(|map| !unsure || pages::is_readable(map.dynamic_section()));
        let all: Vec<Dynamic> = mapped.filter_map(Dynamic::of).collect();
        Scan { all: &all, occasion, unsure }.run(Modules { digest, ..known });
    })
}

struct Scan<'a> {
    all: &'a [Dynamic<'a>],
    occasion: Occasion,
    unsure: bool,
}

impl Scan<'_> {
    fn run(&self, mut modules: Modules) {
        if !ACTIVE.load(Relaxed) {
            let is_new = |dynamic: &&Dynamic| {
                !modules.loaded.iter().any(|known| known.identity == identity(dynamic.map))
            };
            let is_gpu = |dynamic: &Dynamic| {
                family_of(dynamic).is_some() || self.linked_runtime(dynamic).is_some()
            };
            if !self.all.iter().filter(is_new).any(is_gpu) {
                let seen = |dynamic: &Dynamic| Loaded {
                    identity: identity(dynamic.map),
                    ..Loaded::default()
                };
                let loaded = self.all.iter().map(seen).collect();
                return modules::publish(Modules { loaded, ..modules }, 0);
            }
            modules.loaded.clear();
            super::activation::activate(self.all);
            ACTIVE.store(true, Relaxed);
        }

        let mut gone = std::mem::take(&mut modules.loaded);
        let mut new = Vec::new();
        for dynamic in self.all {
            let id = identity(dynamic.map);
            let in_force = |known: &Loaded| {
                known.wrapping.as_ref().is_none_or(|w| w.redirects.are_in_force(dynamic))
            };
            match gone.iter().position(|known| known.identity == id && in_force(known)) {
                Some(index) => modules.loaded.push(gone.swap_remove(index)),
                None => new.push(dynamic),
            }
        }
        let mut changes = Changes::default();
        for module in gone {
            changes.unloaded.push(module.span);
            modules.retired.extend(module.file.map(|file| file.index).zip(module.wrapping));
        }
        for dynamic in &new {
            let module = self.adopt(dynamic, &mut modules.retired);
            (callbacks::get().adopted)(dynamic, self.all);
            changes.loaded.push(module.span.clone());
            modules.loaded.push(module);
        }
        modules.loaded.sort_by_key(|module| module.span.start);
        super::too_late::warn_of_constructors(self.all, &new);

        let suspects = if self.unsure && self.occasion == Occasion::BeforeConstructors {
            self.all.iter().collect()
        } else {
            new
        };
        self.patch_slots(&modules, &suspects);
        modules::publish(modules, changes.unloaded.len());
        (callbacks::get().modules_changed)(&changes);
        (callbacks::get().scanned)(self.all);
    }

    /// A static runtime loads its driver with `dlopen`; that spares most files a look.
    fn linked_runtime(&self, dynamic: &Dynamic) -> Option<Vec<Linked>> {
        if self.occasion != Occasion::BeforeConstructors
            || settings::get()?.options.no_patch
            || is_shim(dynamic)
            || !sandbox::allows_files()
        {
            return None;
        }
        let is_program = dynamic.map.name().is_empty();
        let has_shared_runtime =
            || dynamic.needed().any(|name| name.to_bytes().starts_with(b"libcudart"));
        let imports_dlopen = || {
            dynamic.slots().any(|slot| !slot.symbol.is_defined() && slot.symbol.name() == c"dlopen")
        };
        if !is_program && (has_shared_runtime() || !imports_dlopen()) {
            return None;
        }
        static_runtime::find(&path_of(dynamic), Segments::of(dynamic.map)?.build_id())
    }

    fn adopt(&self, dynamic: &Dynamic, retired: &mut Vec<(usize, Arc<Wrapping>)>) -> Loaded {
        let (identity, bias) = (identity(dynamic.map), dynamic.map.bias);
        let Some(segments) = Segments::of(dynamic.map) else {
            return Loaded { identity, ..Loaded::default() };
        };
        let family = family_of(dynamic);
        let in_call = (callbacks::get().is_in_call)();
        let linked = (family.is_none() && !in_call).then(|| self.linked_runtime(dynamic)).flatten();
        let flag = |flag, set| if set { flag } else { 0 };
        let path = path_of(dynamic);
        let real_path = sandbox::allows_files().then(|| path.canonicalize().ok()).flatten();
        let file = files::register(File {
            index: 0,
            opened_as: dynamic.map.name().to_string_lossy().into_owned(),
            path: real_path.unwrap_or(path).to_string_lossy().into_owned(),
            build_id: segments.build_id().map(gputrack_ledger::files::hex).unwrap_or_default(),
            family: family.or(linked
                .iter()
                .flatten()
                .map(|linked| linked.family)
                .max_by_key(|family| family.name)),
            flags: flag(Module::PROGRAM, dynamic.map.name().is_empty())
                | flag(Module::LOADED_IN_CALL, in_call)
                | flag(Module::STATIC_FAMILY, linked.is_some()),
        });
        if let Some((linked, file)) = linked.zip(file) {
            // SAFETY: a runtime is only looked for before a module's constructors.
            unsafe { static_runtime::detour(linked, bias, segments, file) };
        }

        let earlier =
            retired.iter().position(|(index, _)| Some(*index) == file.map(|file| file.index));
        let earlier = earlier.map(|index| retired.swap_remove(index).1);
        let allocator_route = (callbacks::get().router)(dynamic, &segments.span());
        let route = |name: &str| match family {
            Some(family) => family.has_function(name).then_some((Some(family), Route::Api)),
            None => Some((None, allocator_route?(name)?)),
        };
        let redirects = (family.is_some() || allocator_route.is_some()).then(|| {
            Redirects::make(
                dynamic,
                segments,
                file,
                earlier.as_ref().map(|earlier| &earlier.redirects),
                route,
            )
        });
        let wrapping = redirects.flatten().map(|redirects| {
            let earlier = earlier.as_ref().and_then(|earlier| earlier.bracket.as_ref());
            let file =
                file.filter(|_| family.is_some() && self.occasion == Occasion::BeforeConstructors);
            // SAFETY: that occasion comes after relocation, and before a new module's constructors.
            let bracket =
                file.and_then(|file| unsafe { Bracket::make(dynamic, segments, file, earlier) });
            Arc::new(Wrapping { redirects, bracket })
        });
        let is_allocator =
            dynamic.find(b"malloc").is_some() && !is_shim(dynamic) && !is_glibc(dynamic);
        Loaded {
            identity,
            bias,
            span: segments.span(),
            data: segments.data().filter(|_| dynamic.find(b"malloc").is_none()).collect(),
            unwind_tables: segments.unwind_tables(),
            file,
            wrapping,
            is_allocator,
        }
    }

    fn patch_slots(&self, modules: &Modules, suspects: &[&Dynamic]) {
        let shim = self.all.iter().find(|dynamic| elf::is_this_shim(dynamic.map));
        let is_for_shim = |name: &[u8]| elf::is_attached() || reaches_shim(self.all, name);
        let patcher =
            slots::Patcher::new(modules, |name| shim.filter(|_| is_for_shim(name))?.function(name));
        for dynamic in suspects.iter().filter(|dynamic| !is_shim(dynamic)) {
            // glibc calls its own malloc through slots, which lead to a shim that was preloaded.
            let with_hooks = match is_glibc(dynamic) {
                true => elf::is_attached(),
                false => dynamic.find(b"malloc").is_none(),
            };
            if Segments::of(dynamic.map)
                .is_some_and(|segments| patcher.patch(dynamic, segments, with_hooks).is_none())
            {
                let message = format!(
                    "the system forbids patching {}, so some of its calls are not seen",
                    path_of(dynamic).display()
                );
                notes::add(Warning::CALLS_NOT_SEEN, message);
            }
        }
    }
}
