//! A job's ranks and devices side by side.

use crate::harness::{Lab, available};
use crate::made_up::report;
use crate::tool::{GPUTRACK, assert_has, assert_lacks};
use gputrack_report::{Breakdown, Live, LiveSet, OutOfMemory, Report, Resource};
use gputrack_stubs::CUDA_LOSING_ONCE;

const MIB: u64 = 1 << 20;

/// A healthy rank that started so many seconds late, with its peak in MiB.
fn rank(number: u32, late: f64, peak: u64) -> Report {
    let mut one = report(&[("launch", 100, 0.0)]);
    (one.processes[0].rank, one.processes[0].host) = (Some(number), format!("node{}", number / 8));
    let mut breakdown = Breakdown { started: 1e9 + late, ..Breakdown::default() };
    (breakdown.host.parts.rose, breakdown.device.parts.rose) = (50 * MIB, 60 * MIB);
    let (bytes, device) = (peak * MIB, Some(number % 8));
    let live = vec![Live { api: "cudaMalloc".into(), bytes, ..Live::default() }];
    let peak = LiveSet { resource: Resource::Device, device, bytes, live, ..LiveSet::default() };
    Report { breakdown: Some(breakdown), peaks: vec![peak], ..one }
}

fn job(ranks: impl IntoIterator<Item = Report>) -> Lab {
    let lab = Lab::new();
    for (number, one) in ranks.into_iter().enumerate() {
        lab.save(&format!("job/gputrack.app.node.{number}.json"), &one);
    }
    lab
}

#[test]
fn a_rank_differs_only_if_it_is_far_from_all_the_others() {
    for (peaks, odd) in [
        (
            &[100, 104, 300, 98][..],
            Some(
                "rank 2: its peak of device memory was 300.0 MiB, where the median of 4 is 100.0 MiB.",
            ),
        ),
        (&[100, 10, 102], Some("rank 1: its peak of device memory was 10.0 MiB")),
        (&[100, 101, 110, 100], None),
        (&[100, 200, 300, 400, 500], None),
        (&[100, 100, 300, 300], None),
        (&[100, 300], None),
    ] {
        let lab = job((0..).zip(peaks).map(|(number, &peak)| rank(number, 0.0, peak)));
        for format in ["--summary", "--format markdown", "--format html"] {
            let outcome = lab.gputrack(&format!("report job {format}"));
            outcome.prints("host rose").prints(&format!("{}.0 MiB", peaks[1]));
            match odd {
                Some(words) => drop(outcome.prints(words)),
                None => assert_lacks(&outcome.stdout, "the median of"),
            }
        }
    }
}

#[test]
fn the_first_to_run_out_of_memory_is_told_by_the_date_and_not_by_its_age() {
    let failing = |number, late, at, fatal| {
        let one = rank(number, late, 100);
        let memory = LiveSet { at, ..one.peaks[0].clone() };
        let failure =
            OutOfMemory { api: "cudaMalloc".into(), fatal, memory, ..OutOfMemory::default() };
        Report { out_of_memory: vec![failure], ..one }
    };
    let lab = job([
        failing(0, 30.0, 80.0, true),
        failing(1, 0.0, 100.0, true),
        failing(2, 0.0, 5.0, false),
    ]);
    let first =
        "first rank 1 was the first of 2 processes to run out of memory, 10 s before rank 0.";
    lab.gputrack("report --summary job").prints(first);
    lab.gputrack("report job --format json -o merged").exits(0);
    lab.gputrack("report --summary merged").prints(first);

    let lab = job([rank(0, 0.0, 100), failing(1, 0.0, 100.0, true)]);
    lab.gputrack("report --summary job").prints("rank 1 is the only one that ran out of memory.");
}

#[test]
fn thousands_of_ranks_keep_their_figures_and_their_summary_fits_a_screen() {
    let peak = |number: u32| if number == 3001 { 900 } else { 100 + u64::from(number % 11) };
    let lab = job((0..4096).map(|number| rank(number, 0.0, peak(number))));
    let merged = lab.load("job");
    let peaks =
        merged.ranks.iter().map(|it| (merged.processes[it.process].rank, it.devices[0].peak));
    assert!(peaks.eq((0..4096).map(|number| (Some(number), peak(number) * MIB))));
    assert_eq!((merged.peaks.len(), merged.peaks[0].process), (4096, Some(3001)));
    assert!(merged.peaks.iter().enumerate().all(|(place, it)| it.live.is_empty() == (place >= 8)));

    let summary = lab.gputrack("report --summary job");
    summary.prints("rank 3001 on node375 50.0 MiB 50.0 MiB - 1 60.0 MiB 900.0 MiB -");
    summary.prints("median of 4,096 50.0 MiB 50.0 MiB - 60.0 MiB 105.0 MiB -");
    assert!(summary.stdout.lines().count() < 24, "{}", summary.stdout);
}

#[test]
fn each_device_of_one_process_has_its_row() {
    let lab = Lab::new();
    lab.program("pools/devices.c", &format!("-L{CUDA_LOSING_ONCE} -lcudart"));
    let outcome = lab.gputrack(&format!("run ./devices {} {MIB}", MIB / 4));
    outcome.says("0 25.0 MiB 25.0 MiB 25.0 MiB 1 100.0 MiB 100.0 MiB 100.0 MiB");
}

#[test]
fn a_ranks_run_does_not_read_other_nodes_reports() {
    if !available("/usr/bin/strace") {
        return;
    }
    let lab = Lab::new();
    lab.build_cuda(CUDA_LOSING_ONCE);
    lab.save("other", &rank(9, 0.0, 100));
    let traced = lab.run("strace").args("-e trace=openat -o opened").arg(GPUTRACK);
    let run =
        traced.args("run -o job sh -c").arg("./cuda plan:5; cp other job/gputrack.app.far.1.json");
    let run = run.env("XDG_CACHE_HOME", lab.path("cache")).env("OMPI_COMM_WORLD_RANK", "3");
    run.native().exits(0).says("(rank 3)");
    assert_has(&lab.read("opened"), "job/gputrack.cuda.");
    assert_lacks(&lab.read("opened"), "app.far");
}
