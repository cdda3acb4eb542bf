//! Warnings about what can't be seen. They are as true of a forked child, so it keeps them.

use gputrack_report::Warning;
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

static NOTES: [AtomicPtr<Warning>; 32] = [const { AtomicPtr::new(null_mut()) }; 32];
static LISTENER: OnceLock<fn(&Warning)> = OnceLock::new();

pub fn all() -> impl Iterator<Item = &'static Warning> {
    // SAFETY: each is null or a leaked box.
    NOTES.iter().map_while(|note| unsafe { note.load(Ordering::Acquire).as_ref() })
}

pub fn add(code: &str, message: impl Into<String>) {
    let warning = Warning::new(code, message);
    if all().any(|known| *known == warning) {
        return;
    }
    let warning: &Warning = Box::leak(Box::new(warning));
    let pointer = std::ptr::from_ref(warning).cast_mut();
    let claim = |note: &AtomicPtr<Warning>| {
        note.compare_exchange(null_mut(), pointer, Ordering::AcqRel, Ordering::Acquire).is_ok()
    };
    if NOTES.iter().any(claim) {
        LISTENER.get().inspect(|listener| listener(warning));
    }
}

/// Has `listener` told of each later one.
pub fn listen(listener: fn(&Warning)) {
    let _ = LISTENER.set(listener);
}
