//! What is loaded now. The scan replaces the whole list at once, so a fork never sees half of it.

use super::bindings::Binding;
use super::constructors::Bracket;
use super::files::File;
use super::redirect::Redirects;
use crate::sys::{Lock, PerProcess};
use gputrack_ledger::Address;
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

/// What has been changed in a module.
pub(super) struct Wrapping {
    pub redirects: Redirects,
    pub bracket: Option<Bracket>,
}

#[derive(Clone, Default)]
pub struct Loaded {
    /// Tells it from the module that was there before.
    pub(super) identity: u64,
    pub bias: usize,
    pub span: Range<usize>,
    /// Its writable segments, unless it is the shim or an allocator, which know of all blocks.
    pub(super) data: Vec<Range<usize>>,
    pub unwind_tables: Option<[Range<usize>; 2]>,
    pub file: Option<&'static File>,
    pub(super) wrapping: Option<Arc<Wrapping>>,
    /// Whether it has a malloc of its own, and is neither glibc nor the shim.
    pub(super) is_allocator: bool,
}

#[derive(Clone, Default)]
pub struct Modules {
    /// By address. Until a GPU library turns up, only `identity` is filled in.
    pub(super) loaded: Vec<Loaded>,
    /// The thunks of unloaded files, by file index, for when they come back.
    pub(super) retired: Vec<(usize, Arc<Wrapping>)>,
    /// A digest of the identities.
    pub(super) digest: u64,
}

pub static LOCK: PerProcess<Lock<()>> = PerProcess::new();
static CURRENT: AtomicPtr<Modules> = AtomicPtr::new(null_mut());

static UNLOADS: AtomicU32 = AtomicU32::new(0);

/// Changes whenever a module goes. What was learnt of an address holds only until then.
#[inline(always)]
pub fn unloads() -> u32 {
    UNLOADS.load(Ordering::Acquire)
}

pub fn with<T>(look: impl FnOnce(&Modules) -> Option<T>) -> Option<T> {
    let _reading = LOCK.lock()?;
    // SAFETY: it is null or a box, which `publish` frees only after it has had the lock.
    look(unsafe { CURRENT.load(Ordering::Acquire).as_ref() }?)
}

pub(super) fn publish(modules: Modules, unloads: usize) {
    let old = CURRENT.swap(Box::into_raw(Box::new(modules)), Ordering::AcqRel);
    UNLOADS.fetch_add(unloads as u32, Ordering::AcqRel);
    if !old.is_null() && LOCK.lock().is_some() {
        // SAFETY: readers that began before the swap are done, and later ones see the new list.
        drop(unsafe { Box::from_raw(old) });
    }
}

impl Modules {
    pub fn at(&self, address: usize) -> Option<&Loaded> {
        let next = self.loaded.partition_point(|module| module.span.start <= address);
        self.loaded.get(next.checked_sub(1)?).filter(|module| module.span.contains(&address))
    }

    pub fn locate(&self, address: usize) -> Address {
        match self.at(address).and_then(|module| Some((module.file?.index, module.bias))) {
            Some((index, bias)) => Address::new(Some(index), address.wrapping_sub(bias) as u64),
            None => Address::new(None, address as u64),
        }
    }

    pub fn vendors_spans(&self) -> impl Iterator<Item = Range<usize>> {
        let vendors = self.loaded.iter().filter(|module| module.file.is_some_and(File::is_vendors));
        vendors.map(|module| module.span.clone())
    }

    /// The data of the vendors' modules, or of the others.
    pub fn data(&self, of_vendors: bool) -> Vec<Range<usize>> {
        let is_wanted = |module: &&Loaded| module.file.is_some_and(File::is_vendors) == of_vendors;
        self.loaded.iter().filter(is_wanted).flat_map(|module| module.data.clone()).collect()
    }

    /// The bindings of the function that starts at `address`; it can have several names.
    pub fn bindings_at(&self, address: usize) -> impl Iterator<Item = &'static Binding> {
        let wrapping = self.at(address).and_then(|module| module.wrapping.as_ref());
        wrapping.into_iter().flat_map(move |wrapping| wrapping.redirects.at(address))
    }
}

/// The binding of the function whose code holds `address`.
pub fn binding_holding(address: usize) -> Option<&'static Binding> {
    with(|modules| modules.at(address)?.wrapping.as_ref()?.redirects.holding(address))
}
