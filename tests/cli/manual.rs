//! The manual: the worked examples' commands run as written, and print what the pages show.

use crate::harness::{Lab, Run, available, wheels};
use crate::tool::{GPUTRACK, POCL, assert_has};
use std::path::Path;

const README: &str = include_str!("../../README.md");
const WALKTHROUGH: &str = include_str!("../../docs/walkthrough.md");
const CLFFT: &str = include_str!("../../docs/beside-valgrind.md");
const OPTIONS: &str = include_str!("../../docs/options.md");

/// The lines of a page's code blocks in one language.
fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(move |block| block.strip_prefix(language)).flat_map(str::lines)
}

/// Runs a page's commands, and checks the lines of `shown` that have one of the `steady` texts.
fn follow<'a>(
    run: Run,
    prelude: &str,
    page: &str,
    shown: impl Iterator<Item = &'a str>,
    steady: &[&str],
) {
    let folder = Path::new(GPUTRACK).parent().unwrap().display();
    let script = Vec::from_iter([prelude].into_iter().chain(blocks(page, "sh"))).join("\n");
    let run = run
        .arg("-ec")
        .arg(script)
        .env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
    let outcome = run.native().succeeded();

    let shown: Vec<&str> = shown.filter(|line| steady.iter().any(|s| line.contains(s))).collect();
    assert!(shown.len() >= steady.len());
    for line in shown {
        let words: Vec<&str> = line.split_whitespace().collect();
        assert_has(&format!("{} {}", outcome.stdout, outcome.stderr), &words.join(" "));
    }
}

fn shell(lab: &Lab) -> Run {
    lab.run("sh").env("XDG_CACHE_HOME", lab.path("cache"))
}

/// `run` and `repro` meet the real NCCL. The sweep fetches small stand-ins under its releases' names.
#[test]
fn the_walkthrough_gets_to_a_bundle_in_four_commands() {
    let environment = wheels("nccl-2.28.9").join("bin");
    if !available(&environment) {
        return;
    }
    assert_eq!(blocks(WALKTHROUGH, "sh").filter(|line| !line.is_empty()).count(), 4);
    let lab = Lab::new();
    lab.write("nccl_groups.py", include_str!("../../docs/nccl_groups.py"));
    lab.nccl_wheels("2.27.7 2.29.3", 160);
    lab.nccl_wheels("2.29.7 2.32.7", 0);
    let activate = format!("PATH={}:$PATH", environment.display());
    let steady =
        ["GROWING", "Kept by", "CHECK(", "keeps", "measures", "2.29.3", "First", "The reproducer"];
    follow(
        lab.with_only_its_wheels(shell(&lab)),
        &activate,
        WALKTHROUGH,
        blocks(WALKTHROUGH, "text"),
        &steady,
    );

    lab.run("tar").args("xzf nccl-leak.tar.gz").native().succeeded();
    let text = lab.read("gputrack-report/report.md");
    assert_has(&text, "First fixed: NCCL 2.29.7");
    assert_has(
        &text,
        "--target wheels nvidia-nccl-cu13==2.28.9 make LIBDIRS=$PWD/wheels/nvidia/nccl/lib",
    );
    assert_eq!(lab.read("gputrack-report/repro/repro.c"), lab.read("repro/repro.c"));
}

#[test]
fn the_clfft_page_finds_the_leak_that_the_manual_shows() {
    if !available("/usr/include/clFFT.h") || !available(POCL) {
        return;
    }
    let lab = Lab::new();
    lab.write("docs/fft_loop.c", include_str!("../../docs/fft_loop.c"));
    // valgrind is slow on 200 plans, and has its own tests with the suppressions.
    let skipped = "sudo() { :; }; valgrind() { :; }";
    let shown = blocks(README, "console").chain(blocks(CLFFT, "text"));
    follow(
        shell(&lab),
        skipped,
        CLFFT,
        shown,
        &["GROWING", "Kept by", "Lost:", "in baseline", "# clFFT"],
    );
}

#[test]
fn every_option_and_variable_in_the_help_is_on_the_options_page() {
    let lab = Lab::new();
    for command in
        ["run", "demo", "report", "diff", "check", "repro", "sweep", "bundle", "suppress"]
    {
        let help = lab.gputrack(&format!("{command} --help")).succeeded().stdout;
        let words = help.split([' ', '\n', ']']);
        let names = words.filter(|word| word.starts_with("--") || word.starts_with("GPUTRACK_"));
        names.for_each(|name| assert!(OPTIONS.contains(name), "{command}: {name}"));
    }
}
