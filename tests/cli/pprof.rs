//! `report --format pprof`, as pprof's own tool reads it.

use crate::harness::{Lab, Outcome, available};
use crate::stored::unpack;
use gputrack_stubs::CUDA_LOSING_1200;

const GO: &str = "/usr/bin/go";

/// Writes the profile of `path`, and lists its functions.
fn pprof(lab: &Lab, path: &str, options: &str) -> Outcome {
    lab.gputrack(&format!("report {path} --format pprof -o profile")).exits(0);
    let tool = lab.run(GO).args("tool pprof -top -nodefraction=0").args(options).arg("profile");
    let outcome = tool.env("HOME", lab.path("")).native().succeeded();
    assert_eq!(outcome.stderr, "");
    outcome
}

/// What a function has with all that it calls.
#[track_caller]
fn cumulative(listing: &Outcome, function: &str) -> u64 {
    let mut rows = listing.stdout.lines().map(|line| Vec::from_iter(line.split_whitespace()));
    let row = rows.find(|row| row.get(5) == Some(&function));
    let row = row.unwrap_or_else(|| panic!("no {function} in:\n{}", listing.stdout));
    row[3].trim_end_matches('B').parse().unwrap()
}

#[test]
fn a_profile_has_the_bytes_and_the_blocks_of_every_process() {
    if !available(GO) {
        return;
    }
    let lab = Lab::new();
    lab.build_cuda(CUDA_LOSING_1200);
    lab.gputrack("run -o job ./cuda forget_device:300 forget_event:70 everything:50").exits(0);
    lab.gputrack("run -o job ./cuda forget_device:200").exits(0);

    let bytes = pprof(&lab, "job", "-unit=B -tagfocus=resource=device");
    bytes.prints("Type: inuse_space").prints("accounting for 500000B,");
    assert_eq!(cumulative(&bytes, "forget_device"), 500_000);
    let blocks = pprof(&lab, "job", "-inuse_objects -tagfocus=resource=device,handle");
    assert_eq!(["forget_device", "forget_event"].map(|it| cumulative(&blocks, it)), [500, 70]);
    pprof(&lab, "job", "-lines").prints("stand_ins/cuda.c:");
}

#[test]
fn a_pools_blocks_have_their_python_lines_and_count_once() {
    if !available(GO) {
        return;
    }
    let lab = Lab::new();
    let ledger = unpack(&lab, "tensors-version-2.ledger");
    let report = lab.load(&ledger);
    let kept = |api: &str| {
        let on_device = report.findings.iter().filter(|it| it.key.resource.to_string() == "device");
        on_device.filter(|it| it.key.api == api).map(|it| it.kept()).sum::<u64>()
    };
    let listing = pprof(&lab, &ledger, "-unit=B -tagfocus=resource=device");
    let [tensors, spare] = ["torch.Tensor", "cudaMalloc"].map(|api| cumulative(&listing, api));
    assert_eq!((tensors, tensors + spare), (kept("torch.Tensor"), kept("cudaMalloc")));
    pprof(&lab, &ledger, "-lines").prints(".py:");
}

#[test]
fn the_peak_has_what_was_freed_before_the_end() {
    if !available(GO) {
        return;
    }
    let lab = Lab::new();
    lab.build_cuda(CUDA_LOSING_1200);
    lab.gputrack("run -o job ./cuda allocate_weights:1 reset:1").exits(0);
    let peak = pprof(&lab, "job", "-unit=B -sample_index=peak_space");
    assert_eq!(cumulative(&peak, "allocate_weights"), 1000);
    pprof(&lab, "job", "-tagfocus=resource=device -tagignore=resource=host").prints("for 0, 0%");
}
