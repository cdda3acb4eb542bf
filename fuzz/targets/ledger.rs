//! Any bytes as a ledger: an error, or a report that can be shown and read back.

#![no_main]

use gputrack_report::Ended;
use gputrack_report::text;
use libfuzzer_sys::fuzzer_mutate;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(ledger) = gputrack_ledger::parse(bytes) else { return };
    let report = gputrack_report::report(&ledger, Ended::Abnormal);
    text::summary(&report, None, false);
    text::full(&report, false);
    gputrack_cli::input::parse(&serde_json::to_vec(&report).unwrap()).unwrap();
});

// Most of a ledger is zero, and a byte put in or taken out shifts every record after it. So this
// changes a short stretch where it is, at a place that is in use.
libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, limit: usize, seed: u32| {
    let used: Vec<usize> = (0..size).filter(|&place| bytes[place] != 0).collect();
    if used.is_empty() || seed.is_multiple_of(16) {
        return fuzzer_mutate(bytes, size, limit);
    }
    let start = used[seed as usize / 16 % used.len()] & !7;
    let length = (size - start).min(8 << (seed % 5));
    fuzzer_mutate(&mut bytes[start..start + length], length, length);
    size
});
