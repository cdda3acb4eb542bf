//! PyTorch's pool tells its profiler of every block, whether or not that is running. The function
//! gets a thunk in libc10, where it is defined.

use crate::arch::Frame;
use crate::bind::{Route, Router};
use crate::elf::Dynamic;
use crate::notes;
use crate::record::pools::{self, Change};
use crate::sys::{guarded, sandbox};
use gputrack_report::Warning;

/// `c10::reportMemoryUsageToProfiler(block, size, in use, reserved, device)`, with unsigned totals
/// and with the signed ones that it had before.
const REPORTS: [&str; 2] = [
    "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE",
    "_ZN3c1027reportMemoryUsageToProfilerEPvlllNS_6DeviceE",
];

const POOL: usize = gputrack_apis::pools::place_of("PyTorch's pool");

/// `c10::DeviceType`'s CUDA, HIP and XPU.
const GPUS: [u8; 3] = [1, 6, 12];

pub fn router(dynamic: &Dynamic) -> Option<Router> {
    (dynamic.soname()? == c"libc10.so").then_some(())?;
    if !REPORTS.iter().any(|name| dynamic.find(name.as_bytes()).is_some()) {
        let path = dynamic.map.name().to_string_lossy();
        let message = format!(
            "tensors are not seen inside PyTorch's pool: {}{path} does not report them in a way \
             that gputrack knows",
            version(&path).map(|version| format!("PyTorch {version}'s ")).unwrap_or_default()
        );
        notes::add(Warning::UNKNOWN_PYTORCH, message);
    }
    Some(|name| REPORTS.contains(&name).then_some(Route::Surround(reporting, None)))
}

/// From the package's `version.py`, which is beside the library's folder.
fn version(library: &str) -> Option<String> {
    let package =
        std::path::Path::new(library).ancestors().nth(2).filter(|_| sandbox::allows_files())?;
    let text = std::fs::read_to_string(package.join("version.py")).ok()?;
    let line = text.lines().find(|line| line.starts_with("__version__"))?;
    Some(line.split(['\'', '"']).nth(1)?.to_owned())
}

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
    }
    false
}
