//! What must not reach a bundle, which people post in public.

use crate::harness::{FindingChecks, Lab, ReportChecks, available, source};
use crate::schema::{SAMPLE, SCHEMA};
use crate::tool::{assert_has, assert_lacks};
use gputrack_report::{Report, Warning};
use gputrack_stubs::CUDA_LOSING_1200;
use std::fs;

const HOME: &str = "gpfs/optics group/mkowal";
const PRIVATE: [&str; 5] = ["hush", "gpfs", "optics", "mkowal", "jtanak"];
const ARGUMENTS: [&str; 11] = [
    "--pw",
    "hush1",
    "-p",
    "hush2",
    "--user=jtanak:hush3",
    r#"{"login": "jtanak", "pin": "hush4"}"#,
    "sid=hush5; theme=dark",
    "https://store.example/data?sv=2&sig=hush6",
    "https://hooks.example/services/T1/B2/hush7",
    "jdbc:oracle:thin:jtanak/hush8@db.example:1521/runs",
    "--api-key=hush9",
];

/// Records `run`, of a program whose source, binary and cuFFT are in another user's home folder.
fn record(lab: &Lab) {
    let home = lab.path(HOME);
    lab.write(&format!("{HOME}/app.c"), fs::read(source("stand_ins/any_arguments.c")).unwrap());
    fs::rename(lab.path("cuda-7.0"), home.join("cuda-7.0")).unwrap();
    let libraries = home.join(CUDA_LOSING_1200);
    let compiler = std::env::var("GPUTRACK_TEST_CC").unwrap_or("cc".into());
    let compile =
        lab.run(compiler).args("-g -Wall -Wextra -Werror -Iinclude -Wl,-rpath-link,driver");
    let compile = compile.arg(home.join("app.c")).arg("-o").arg(home.join("app"));
    compile.arg("-L").arg(&libraries).args("-lcufft -lcudart").native().exits(0);

    let run = lab.command("run -o run --").arg(home.join("app"));
    let run = ARGUMENTS.iter().fold(run, |run, argument| run.arg(argument));
    run.env("LD_LIBRARY_PATH", format!("{}:{}", libraries.display(), lab.path("driver").display()))
        .env("CUDA_HOME", &home)
        .env("HF_TOKEN", "hush10")
        .env("NCCL_DEBUG", "hush11")
        .env("MALLOC_CONF", format!("prof_prefix:{}/hush12", home.display()))
        .env("GPUTRACK_NO_SCAN", "hush13")
        .env("CUDA_MODULE_LOADING", "LAZY")
        .native()
        .exits(0);
}

/// All of `leak.tar.gz`, with its members' names and owners. It is unpacked too.
pub fn archive(lab: &Lab) -> String {
    lab.run("tar").args("xzf leak.tar.gz").native().exits(0);
    lab.run("gzip").args("-dc leak.tar.gz").native().succeeded().stdout
}

#[test]
fn a_real_runs_secrets_and_folders_are_nowhere_in_the_archive() {
    let lab = Lab::new();
    record(&lab);
    let recorded = serde_json::to_string(&lab.load("run")).unwrap();
    PRIVATE.iter().for_each(|word| assert_has(&recorded, word));
    assert_has(&recorded, "mkowal/app.c");
    assert_has(&recorded, "mkowal/cuda-7.0/lib64/libcufft");
    lab.write(
        "run/gputrack.mkowal.1.json",
        r#"{"schema": 1, "gputrack": "", "processes": "hush"}"#,
    );

    let made = lab.gputrack("bundle run --against run -o leak.tar.gz");
    let archive = archive(&lab);
    let found: Vec<_> = PRIVATE.iter().filter(|word| archive.contains(*word)).collect();
    assert!(found.is_empty(), "{found:?} in the archive");
    assert_lacks(&archive, lab.path("").to_str().unwrap());
    made.exits(0)
        .prints("Left out: the program's arguments")
        .prints("Variables included: CUDA_HOME");
    for part in ["/cuda-7.0/lib64/libcufft.so.7.0.28", "(app.c:", "CUDA_MODULE_LOADING=LAZY"] {
        assert_has(&archive, part);
    }
    let listing = lab.run("tar").args("tvzf leak.tar.gz").native().succeeded().stdout;
    assert_eq!(listing.matches(" 0/0 ").count(), 3, "{listing}");
}

#[test]
fn a_bundles_report_opens_and_follows_the_schema() {
    let lab = Lab::new();
    record(&lab);
    lab.gputrack("bundle run -o leak.tar.gz").exits(0);
    archive(&lab);
    lab.load("gputrack-report/report.json").host("cufftPlanMany").assert_grows(1200.0, 6.0);
    lab.gputrack("diff run gputrack-report/report.json").exits(0).prints("cufftPlanMany");
    if available("/usr/bin/jsonschema") {
        lab.write("schema", SCHEMA);
        let validate = lab.run("/usr/bin/jsonschema").args("schema -i gputrack-report/report.json");
        validate.native().exits(0);
    }
}

#[test]
fn arguments_go_in_on_request_with_a_warning() {
    let lab = Lab::new();
    record(&lab);
    let made = lab.gputrack("bundle run --with-arguments -o leak.tar.gz");
    made.exits(0).says("warning: The program's arguments are included");
    let archive = archive(&lab);
    assert_has(&archive, "-p hush2");
    assert_has(&archive, "--api-key=REDACTED");
    ["hush9", "hush10", "mkowal"].iter().for_each(|word| assert_lacks(&archive, word));
}

#[test]
fn warnings_function_names_and_process_titles_carry_nothing_in() {
    let lab = Lab::new();
    let mut report: Report = serde_json::from_str(SAMPLE).unwrap();
    let library = format!("/{HOME}/env/site-packages/nvidia/cufft/lib/libcufft.so.11");
    report.warnings = vec![
        Warning::new(Warning::MIXED_INSTALL, format!("{library}: LD_LIBRARY_PATH has jtanak")),
        Warning::new(Warning::NO_LEDGER, "no ledger could be kept in jtanak"),
        Warning::new("of-a-later-release", "hush1"),
    ];
    report.libraries[0].path = library;
    report.platform.opencl_icds = vec![format!("/{HOME}/libpocl.so")];
    report.platform.allocator = Some(format!("/{HOME}/libjemalloc.so"));
    report.processes[0].command = vec!["worker -p hush2 db/hush3".into()];
    report.findings[0].stacks[0].frames[0].function =
        Some(format!("each<(lambda at /{HOME}/a.cpp:3:1)>"));
    lab.save("theirs", &report);
    lab.gputrack("bundle theirs --against theirs -o leak.tar.gz").exits(0);
    let archive = archive(&lab);
    PRIVATE.iter().for_each(|word| assert_lacks(&archive, word));
    assert_has(&archive, "each<(lambda at a.cpp:3:1)>");
    let bundled = lab.load("gputrack-report/report.json");
    assert_eq!(bundled.warnings.len(), 3);
    assert_has(&bundled.warnings[0].message, "/site-packages/nvidia/cufft/lib/libcufft.so.11");
    assert_has(&bundled.warnings[0].message, "LD_LIBRARY_PATH");
}
