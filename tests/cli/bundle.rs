//! `gputrack bundle`.

use crate::harness::{FindingChecks, Lab, ReportChecks};
use crate::schema::SAMPLE;
use crate::tool::{assert_has, assert_lacks};
use gputrack_report::Report;
use gputrack_stubs::{CUDA_LOSING_1152, CUDA_LOSING_1200, CUDA_LOSING_ONCE};

/// The Markdown, the JSON and the HTML of `leak.tar.gz`.
fn unpack(lab: &Lab) -> [String; 3] {
    lab.run("tar").args("xzf leak.tar.gz").native().succeeded();
    ["md", "json", "html"].map(|kind| lab.read(&format!("gputrack-report/report.{kind}")))
}

#[test]
fn the_real_clfft_leak_is_ready_to_post() {
    let lab = Lab::new();
    let Some(program) = lab.build_clfft("") else { return };
    // The program takes any word after a cycle's count.
    let run = lab.command(&format!("run -o run {program} stop:0,password=planted1"));
    lab.on_pocl(run.env("HF_TOKEN", "planted2").env("CUDA_HOME", lab.path("cuda"))).exits(0);
    let made = lab.command("bundle run -o leak.tar.gz").env("HOME", lab.path("")).native();
    assert_eq!(made.exits(0).prints("Variables included: CUDA_HOME").stderr, "");

    let (files, report) = (unpack(&lab), lab.load("run"));
    for part in [
        "# clFFT 2.12.2: clfftBakePlan keeps 600 B per call",
        "Kept by the library",
        "clfftCreateDefaultPlan clfftBakePlan clfftDestroyPlan ```",
        "libclFFT.so.2.12.2+0x",
        report.library("clfft").build_id.as_ref().unwrap(),
        "glibc: 2.",
        "CUDA_HOME=/DIR1/cuda",
        "\\ clfft ```",
    ] {
        assert_has(&files[0], part);
    }
    assert_lacks(&files[0], "LD_PRELOAD");
    let Report { processes, .. } = &report;
    for private in ["planted", &processes[0].directory, &format!("\"{}\"", processes[0].host)] {
        files.iter().for_each(|file| assert_lacks(file, private));
    }
    lab.load("gputrack-report/report.json").host("clfftBakePlan").assert_grows(600.0, 1.0);
}

#[test]
fn names_and_secrets_are_in_none_of_the_files() {
    let lab = Lab::new();
    let mut report: Report = serde_json::from_str(SAMPLE).unwrap();
    let process = &mut report.processes[0];
    process.host = "gpu17.lab.example".into();
    process.directory = "/scratch/mkowal/run".into();
    let line =
        "/home/mkowal/app --api-key hush1 --db=pg://me:hush2@gpu17/x hf_hush3aaaaaaaaaaaaaa -n 200";
    process.command = line.split(' ').map(Into::into).collect();
    process.environment.insert("AWS_SECRET_ACCESS_KEY".into(), "hush4".into());
    process
        .environment
        .insert("LD_LIBRARY_PATH".into(), "/a:/home/mkowal/lib:/data/jtanak/lib".into());
    report.libraries[0].path = "/home/mkowal/lib/libcufft.so".into();
    report.findings[0].stacks[0].frames[0].file = Some("/scratch/mkowal_fft/a.c".into());
    lab.save("theirs", &report);
    let bundle = lab
        .command("bundle theirs --against theirs --with-arguments -o leak.tar.gz")
        .env("USER", "jtanak");
    bundle.native().exits(0);
    for file in unpack(&lab) {
        ["hush", "mkowal", "jtanak", "gpu17", "lab.example"]
            .iter()
            .for_each(|word| assert_lacks(&file, word));
        assert_has(&file, "--db=pg://REDACTED@HOST/x");
    }
}

#[test]
fn only_a_version_without_the_leak_is_called_good() {
    let lab = Lab::new();
    for (name, toolkit) in
        [("bad", CUDA_LOSING_1200), ("also-bad", CUDA_LOSING_1152), ("good", CUDA_LOSING_ONCE)]
    {
        lab.build_cuda(toolkit);
        lab.gputrack(&format!("run -o {name} ./cuda plan:50")).exits(0);
    }
    lab.gputrack("bundle bad --against good -o leak.tar.gz").exits(0);
    assert_has(&unpack(&lab)[0], "## Fixed in cuFFT 8.0.44");
    assert_lacks(&unpack(&lab)[0], "Last good");
    let mut older = lab.load("good");
    older.libraries.iter_mut().for_each(|library| library.version = Some("6.5.14".into()));
    lab.save("older", &older);
    lab.gputrack("bundle bad --against older -o leak.tar.gz").exits(0);
    assert_has(&unpack(&lab)[0], "## Last good version: cuFFT 6.5.14");
    lab.gputrack("bundle bad --against also-bad -o leak.tar.gz").exits(0);
    assert_lacks(&unpack(&lab)[0], "Fixed in");
    assert_lacks(&unpack(&lab)[0], "Last good");
}

#[test]
fn the_applications_own_bug_gets_a_warning() {
    let lab = Lab::new();
    lab.build_cuda(CUDA_LOSING_ONCE);
    lab.gputrack("run -o run ./cuda forget_event:50").exits(0);
    lab.gputrack("bundle run -o leak.tar.gz").exits(0).says("points at the application");
    assert_has(&unpack(&lab)[0], "points at the application");
}
