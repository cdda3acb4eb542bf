//! Ledgers that users have kept, and ones that are torn or damaged.

use crate::harness::{FindingChecks, ReportChecks};
use gputrack_core::ledger::{Error, Ledger};
use gputrack_core::report::{Ended, Owner, Report, Resource};
use gputrack_core::{assemble, text};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;

/// `free_null:1 plan_and_forget_event:200` of stand_ins/cuda.c on cuFFT 7.0.28, through
/// fuzz/compact.py. A later version gets a sample of its own, and this one stays.
fn version_1() -> Vec<u8> {
    let (packed, mut bytes) = (include_bytes!("samples/version-1.ledger.gz"), Vec::new());
    flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut bytes).unwrap();
    bytes
}

fn read(bytes: &[u8]) -> Result<Report, Error> {
    Ok(assemble::report(&Ledger::parse(bytes)?, Ended::Abnormal))
}

#[test]
fn a_ledger_of_version_1_opens_with_its_figures() {
    let report = read(&version_1()).unwrap();
    assert_eq!((report.processes[0].program(), &*report.processes[0].host), ("./app", "node1"));
    assert_eq!((report.calls("cudaFree"), report.calls("cufftDestroy")), (1, 200));
    report.host("cudaEventCreate").assert_grows(552.0, 3.0).assert_owner(Owner::Application);
    report.finding("cudaEventCreate", Resource::Handle).assert_grows(1.0, 1.0);
    let plans = report.host("cufftPlanMany").assert_grows(1200.0, 6.0);
    assert_eq!(plans.stacks[0].frames.last().unwrap().module.as_deref(), Some("/opt/app"));
}

#[test]
fn a_truncated_ledger_is_called_that() {
    let whole = version_1();
    for length in (8..whole.len()).step_by(97) {
        assert!(matches!(read(&whole[..length]), Err(Error::Truncated)), "{length}");
    }
}

#[test]
fn a_torn_or_damaged_ledger_gives_an_error_or_a_valid_report() {
    let whole = version_1();
    let in_use = |&place: &usize| whole[place..][..8] != [0; 8];
    let places: Vec<usize> = (0..whole.len() - 8).step_by(4).filter(in_use).collect();
    let mut readable = 0;
    for seed in 0..1000 {
        let mut hasher = DefaultHasher::new();
        let mut below = |limit: usize| {
            seed.hash(&mut hasher);
            hasher.finish() as usize % limit
        };
        let mut bytes = whole.clone();
        for _ in 0..=below(20) {
            let (place, other) = (places[below(places.len())], places[below(places.len())]);
            let stretch = place..whole.len().min(place + (4 << below(8)));
            match below(4) {
                0 => bytes[stretch].fill(0),
                1 => bytes[stretch].fill(0xff),
                2 => bytes.copy_within(other..other + 8, place),
                _ => bytes[place + below(8)] ^= 1 << below(8),
            }
        }
        if let Ok(report) = read(&bytes) {
            readable += 1;
            assert!(text::full(&report, false).starts_with("gputrack: "));
            gputrack_cli::input::parse(&serde_json::to_vec(&report).unwrap()).unwrap();
        }
    }
    assert!(readable > 500, "{readable}");
}
