//! Ledgers that users have kept, and ones that are torn or damaged.

use crate::harness::{FindingChecks, ReportChecks};
use gputrack_ledger::{Error, parse};
use gputrack_report::{Ended, Owner, Reachability, Report, Resource, text};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;

/// `free_null:1 plan_and_forget_event:200` of stand_ins/cuda.c on cuFFT 7.0.28, through
/// fuzz/compact.py. Each version has a sample, which stays.
fn version_1() -> Vec<u8> {
    unpacked(include_bytes!("samples/version-1.ledger.gz"))
}

/// The corpus's `pocl_clfft-leak`.
fn version_2() -> Vec<u8> {
    unpacked(include_bytes!("samples/version-2.ledger.gz"))
}

fn unpacked(packed: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(packed).read_to_end(&mut bytes).unwrap();
    bytes
}

fn read(bytes: &[u8]) -> Result<Report, Error> {
    Ok(gputrack_report::report(&parse(bytes)?, Ended::Abnormal))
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
fn a_ledger_of_version_2_opens_with_its_figures() {
    let report = read(&version_2()).unwrap();
    let leak = report.host("clfftBakePlan").assert_grows(600.0, 1.0).assert_owner(Owner::Library);
    assert_eq!((leak.total(), leak.reachability), (600 * leak.calls, Some(Reachability::Lost)));
}

#[test]
fn a_truncated_ledger_is_called_that() {
    let whole = version_1();
    for length in (8..whole.len()).step_by(97) {
        assert!(matches!(read(&whole[..length]), Err(Error::Truncated)), "{length}");
    }
    // The end of a later one is room that no record has taken yet.
    let whole = version_2();
    for length in (8..whole.iter().rposition(|&byte| byte != 0).unwrap()).step_by(997) {
        assert!(matches!(read(&whole[..length]), Err(Error::Truncated)), "{length}");
    }
}

#[test]
fn a_torn_or_damaged_ledger_gives_an_error_or_a_valid_report() {
    damage(&version_1(), 1000);
    damage(&version_2(), 200);
}

fn damage(whole: &[u8], times: u32) {
    let in_use = |&place: &usize| whole[place..][..8] != [0; 8];
    let places: Vec<usize> = (0..whole.len() - 8).step_by(4).filter(in_use).collect();
    let mut readable = 0;
    for seed in 0..times {
        let mut hasher = DefaultHasher::new();
        let mut below = |limit: usize| {
            seed.hash(&mut hasher);
            hasher.finish() as usize % limit
        };
        let mut bytes = whole.to_vec();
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
    assert!(readable > times / 2, "{readable}");
}
