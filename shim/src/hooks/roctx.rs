//! ROCTx's ranges. Its functions get thunks in its own library, so a profiler still hears them.

use super::regions;
use crate::arch::Frame;
use crate::bind::{Route, Router};
use crate::elf::Dynamic;
use crate::regions::names::Name;
use crate::regions::open::{Annotator, Range};

const LIBRARIES: [&[u8]; 2] = [b"libroctx64", b"librocprofiler-sdk-roctx"];

pub fn router(dynamic: &Dynamic) -> Option<Router> {
    let soname = dynamic.soname()?.to_bytes();
    LIBRARIES.iter().any(|name| soname.starts_with(name)).then_some(|name| match name {
        "roctxRangePushA" => Some(Route::Surround(pushing, None)),
        "roctxRangePop" => Some(Route::Surround(popping, None)),
        "roctxRangeStartA" => Some(Route::Surround(starting, Some(started))),
        "roctxRangeStop" => Some(Route::Surround(stopping, None)),
        _ => None,
    })
}

extern "C" fn pushing(frame: &mut Frame) -> bool {
    regions::push(Annotator::ROCTX, || Name::at(frame.args[0]).id());
    false
}

extern "C" fn popping(_: &mut Frame) -> bool {
    regions::pop(Annotator::ROCTX);
    false
}

extern "C" fn starting(_: &mut Frame) -> bool {
    true
}

extern "C" fn started(frame: &mut Frame) {
    regions::start(Range::new(Annotator::ROCTX, frame.result as u64), || {
        Name::at(frame.args[0]).id()
    });
}

extern "C" fn stopping(frame: &mut Frame) -> bool {
    Range::new(Annotator::ROCTX, frame.args[0] as u64).end();
    false
}
