//! The manual: the walk-through's commands run as written, and print what the pages show.

use crate::harness::{Lab, available};
use crate::tool::{GPUTRACK, POCL, assert_has};
use std::path::Path;

const README: &str = include_str!("../../README.md");
const WALKTHROUGH: &str = include_str!("../../docs/walkthrough.md");
const OPTIONS: &str = include_str!("../../docs/options.md");

/// The lines of a page's code blocks in one language.
fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(move |block| block.strip_prefix(language)).flat_map(str::lines)
}

#[test]
fn the_walkthrough_finds_the_leak_that_the_manual_shows() {
    if !available("/usr/include/clFFT.h") || !available(POCL) {
        return;
    }
    let lab = Lab::new();
    lab.write("docs/fft_loop.c", include_str!("../../docs/fft_loop.c"));
    // valgrind is slow on 200 plans, and has its own tests with the suppressions.
    let skipped = "sudo() { :; }; valgrind() { :; }";
    let script: Vec<&str> = [skipped].into_iter().chain(blocks(WALKTHROUGH, "sh")).collect();
    let folder = Path::new(GPUTRACK).parent().unwrap().display();
    let run = lab.run("sh").arg("-ec").arg(script.join("\n"));
    let run = run.env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
    let outcome = run.env("XDG_CACHE_HOME", lab.path("cache")).native().succeeded();

    let shown = blocks(README, "console").chain(blocks(WALKTHROUGH, "text"));
    let steady = ["GROWING", "Kept by", "Lost:", "in baseline", "# clFFT"];
    let shown: Vec<&str> = shown.filter(|line| steady.iter().any(|s| line.contains(s))).collect();
    assert!(shown.len() >= steady.len());
    for line in shown {
        let words: Vec<&str> = line.split_whitespace().collect();
        assert_has(&format!("{} {}", outcome.stdout, outcome.stderr), &words.join(" "));
    }
}

#[test]
fn every_option_and_variable_in_the_help_is_on_the_options_page() {
    let lab = Lab::new();
    for command in ["run", "demo", "report", "diff", "check", "bundle", "suppress"] {
        let help = lab.gputrack(&format!("{command} --help")).succeeded().stdout;
        let words = help.split([' ', '\n', ']']);
        let names = words.filter(|word| word.starts_with("--") || word.starts_with("GPUTRACK_"));
        names.for_each(|name| assert!(OPTIONS.contains(name), "{command}: {name}"));
    }
}
