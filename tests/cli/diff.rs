//! `gputrack diff`.

use crate::harness::{Lab, available, source, wheels};
use crate::made_up::{report, with_gap};
use crate::tool::assert_lacks;
use gputrack_report::{Library, Report};
use gputrack_stubs::{CUDA_LOSING_1152, CUDA_LOSING_1200, CUDA_LOSING_ONCE};

#[test]
fn real_nccl_is_fixed_in_2_29() {
    let lab = Lab::new();
    for version in ["2.28.9", "2.29.7"] {
        let python = wheels(&format!("nccl-{version}")).join("bin/python");
        if !available(&python) {
            return;
        }
        let run = lab.command(&format!("run -o {version}")).arg(python);
        run.arg(source("real/nccl_groups.py")).native().exits(0);
    }
    let forward = lab.gputrack("diff 2.28.9 2.29.7");
    forward.exits(0).prints("NCCL 2.28.9 -> 2.29.7").prints("fixed ncclGroupEnd 160 B per call");
    lab.gputrack("diff 2.29.7 2.28.9").exits(1).prints("new ncclGroupEnd");
}

#[test]
fn cufft_versions_compare_per_call_whatever_the_call_counts() {
    let lab = Lab::new();
    for (name, toolkit, plans) in
        [("a", CUDA_LOSING_1200, 200), ("b", CUDA_LOSING_1152, 50), ("c", CUDA_LOSING_ONCE, 30)]
    {
        lab.build_cuda(toolkit);
        lab.gputrack(&format!("run -o {name} ./cuda plan:{plans}")).exits(0);
    }
    let diff = lab.gputrack("diff a b");
    diff.exits(0)
        .prints("cuFFT 7.0.28 -> 7.5.18")
        .prints("same cufftPlanMany 1,200 -> 1,152 B per call");
    lab.gputrack("diff b c").exits(0).prints("fixed cufftPlanMany");
    lab.gputrack("diff a b --format markdown").exits(0).prints("| cuFFT | 7.0.28 | 7.5.18 |");
    lab.gputrack("diff a b --format html").exits(0).prints("<polyline class=\"old\"");
}

#[track_caller]
fn assert_change(old: Report, new: Report, change: &str, code: i32) {
    let lab = Lab::new();
    lab.save("old", &old);
    lab.save("new", &new);
    lab.gputrack("diff old new --format json")
        .exits(code)
        .prints(&format!("\"change\": \"{change}\""));
}

fn keeping(per_call: f64) -> Report {
    report(&[("plan", 200, per_call)])
}

#[test]
fn rates_within_a_tenth_or_the_noise_are_the_same() {
    assert_change(keeping(100.0), keeping(110.0), "same", 0);
    assert_change(keeping(100.0), keeping(111.0), "worse", 1);
    assert_change(keeping(100.0), keeping(89.0), "better", 0);
    let mut noisy = keeping(130.0);
    noisy.findings[0].noise = 15.0;
    assert_change(keeping(100.0), noisy, "same", 0);
}

#[test]
fn what_was_not_tested_is_never_fixed() {
    let other = || report(&[("other", 200, 0.0)]);
    assert_change(keeping(100.0), other(), "not-exercised", 0);
    assert_change(other(), keeping(100.0), "not-exercised", 1);
    assert_change(keeping(100.0), report(&[("plan", 1, 0.0)]), "inconclusive", 0);
    assert_change(keeping(100.0), with_gap(keeping(0.0)), "not-measured", 2);

    let mut late = keeping(100.0);
    late.findings[0].curve = vec![(1, 0), (150, 0), (200, 5000)];
    assert_change(late, report(&[("plan", 100, 0.0)]), "inconclusive", 0);
}

#[test]
fn a_call_that_the_same_work_no_longer_makes_is_fixed() {
    let old = || report(&[("plan", 200, 100.0), ("launch", 200, 0.0), ("wait", 200, 0.0)]);
    let without_plans = |steps| report(&[("launch", steps, 0.0), ("wait", steps, 0.0)]);
    assert_change(old(), without_plans(200), "fixed", 0);
    assert_change(old(), without_plans(100), "not-exercised", 0);
    assert_change(old(), with_gap(without_plans(200)), "not-measured", 2);
}

#[test]
fn turning_cudnns_attention_off_is_a_fix_with_the_same_cudnn() {
    let lab = Lab::new();
    for (name, ledger) in [("old", "torch_attention-leak"), ("new", "torch_attention")] {
        let packed = format!("{}/tests/corpus/{ledger}.ledger.xz", env!("CARGO_MANIFEST_DIR"));
        let unpacked = std::process::Command::new("xz").args(["-dc", &packed]).output().unwrap();
        std::fs::write(lab.path(&format!("{name}.ledger")), unpacked.stdout).unwrap();
    }
    let diff = lab.gputrack("diff old.ledger new.ledger");
    diff.exits(0).prints("fixed cudnnBackendExecute").prints("-> no longer called");
    assert_lacks(&diff.stdout, "cuDNN");
}

#[test]
fn two_builds_of_one_version_are_told_apart() {
    let lab = Lab::new();
    let part = |file: &str, build: &str| Library {
        library: "cudnn".into(),
        path: format!("/lib/{file}.so.9"),
        version: Some("9.1.0".into()),
        build_id: Some(build.into()),
    };
    for (name, build) in [("old", "bb"), ("new", "cc")] {
        let libraries = vec![part("libcudnn", "aa"), part("libcudnn_graph", build)];
        lab.save(name, &Report { libraries, ..keeping(0.0) });
    }
    lab.gputrack("diff old new").prints("cuDNN 9.1.0 (build bb) -> 9.1.0 (build cc)");
}
