//! PyTorch's pool tells its profiler of every block and every failure, whether or not that is running.
//! The two functions get thunks in libc10, where they are defined.

use super::unknown_pool;
use crate::arch::Frame;
use crate::bind::{Route, Router};
use crate::elf::Dynamic;
use crate::record::live_sets::failures;
use crate::record::pools::{self, Change, segments};
use crate::record::{handles, timeline};
use crate::sys::guarded;
use gputrack_report::Warning;
use std::sync::atomic::Ordering::Relaxed;

/// `c10::reportMemoryUsageToProfiler(block, size, in use, reserved, device)`, with unsigned totals
/// and with the signed ones that it had before.
const REPORTS: [&str; 2] = [
    "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE",
    "_ZN3c1027reportMemoryUsageToProfilerEPvlllNS_6DeviceE",
];

/// `c10::reportOutOfMemoryToProfiler(size, in use, reserved, device)`, likewise.
const FAILURES: [&str; 2] = [
    "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE",
    "_ZN3c1027reportOutOfMemoryToProfilerElllNS_6DeviceE",
];

const POOL: usize = gputrack_apis::pools::place_of("PyTorch's pool");

/// `c10::DeviceType`'s CUDA, HIP and XPU.
const GPUS: [u8; 3] = [1, 6, 12];

pub fn router(dynamic: &Dynamic) -> Option<Router> {
    (dynamic.soname()? == c"libc10.so").then_some(())?;
    if !REPORTS.iter().any(|name| dynamic.find(name.as_bytes()).is_some()) {
        let path = dynamic.map.name().to_string_lossy();
        unknown_pool::warn(Warning::UNKNOWN_PYTORCH, POOL, &path);
    }
    segments::start_following_calls();
    Some(|name| {
        let of_failure = FAILURES.contains(&name).then_some(Route::Surround(failing, None));
        REPORTS.contains(&name).then_some(Route::Surround(reporting, None)).or(of_failure)
    })
}

extern "C" fn failing(frame: &mut Frame) -> bool {
    let [size, _, reserved, device, ..] = frame.args;
    let [kind, index, ..] = device.to_le_bytes();
    if GPUS.contains(&kind) {
        guarded(|| {
            // It has just released all the segments that it could.
            timeline::of_pool(POOL, index.into()).reserved.store(reserved as u64, Relaxed);
            failures::of_pool(POOL, index.into(), size as u64, frame.caller())
        });
    }
    false
}

#[unsafe(link_section = ".text.hot")]
extern "C" fn reporting(frame: &mut Frame) -> bool {
    let [block, size, in_use, reserved, device, ..] = frame.args;
    let [kind, index, ..] = device.to_le_bytes();
    if GPUS.contains(&kind) {
        let (in_use, reserved) = (in_use as u64, reserved as u64);
        let change = Change {
            pool: POOL,
            block,
            size: size as isize,
            device: index.into(),
            in_use,
            reserved,
        };
        guarded(|| pools::changed(change, frame.caller()));
        if handles::is_capturing() {
            guarded(|| segments::note_if_private(POOL, index.into(), block));
        }
    }
    false
}
