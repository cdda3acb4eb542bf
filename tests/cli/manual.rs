//! The manual: its `sh` blocks run as written and print what the pages show, and its links lead somewhere.
//!
//! A `bash` block needs a GPU, a cluster or the reader's own program, so only its options are checked.

use crate::harness::{Lab, Run, available, wheels};
use crate::real_pools::pytorch;
use crate::tool::{GPUTRACK, POCL, assert_has};
use std::fs;
use std::path::{Path, PathBuf};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// They have a test each.
const WORKED_EXAMPLES: [&str; 5] = ["tutorial", "training", "out-of-memory", "vendor", "valgrind"];
/// The pages that run in the tutorial's folder, with texts that mark the lines which are the same in every run.
const ON_STAND_INS: [(&str, &[&str]); 10] = [
    ("install", &["gputrack 0."]),
    ("reading", &["GROWING", "whose", "Lost:", "event_loop.c:6: ", "next"]),
    ("servers", &["server.py:17: ", "server.py:19: ", "next"]),
    ("monitoring", &["< <module> (server.py:17)"]),
    ("ci", &["GROWING", "Kept by", "exit code"]),
    ("troubleshooting", &["no GPU call"]),
    ("limits", &["warning"]),
    ("commands", &["  "]),
    ("report-format", &["cufftPlanMany"]),
    ("apis", &["cufft", "cudaFree"]),
];

fn page(name: &str) -> String {
    fs::read_to_string(format!("{ROOT}/docs/{name}.md")).unwrap()
}

fn all_pages() -> Vec<(PathBuf, String)> {
    let files = [ROOT.to_owned(), format!("{ROOT}/docs")].map(|it| fs::read_dir(it).unwrap());
    let paths = files.into_iter().flatten().map(|entry| entry.unwrap().path());
    let pages = paths.filter(|path| path.extension().is_some_and(|it| it == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// The lines of a page's code blocks in one language.
fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced
        .filter_map(move |block| block.strip_prefix(language))
        .flat_map(str::lines)
        .filter(|it| !it.is_empty())
}

/// Runs a page's commands beside the manual's programs, and gives all that they printed.
fn follow(lab: &Lab, run: Run, prelude: &str, name: &str) -> String {
    let (folder, page) = (Path::new(GPUTRACK).parent().unwrap().display(), page(name));
    let start = format!(r#"export PATH={folder}:$PATH; cp "{ROOT}"/docs/*.py "{ROOT}"/docs/*.c ."#);
    let script =
        Vec::from_iter([&start, prelude].into_iter().chain(blocks(&page, "sh"))).join("\n");
    let run = run.arg("-ec").arg(script).env("XDG_CACHE_HOME", lab.path("cache"));
    let outcome = run.env("PYTHONDONTWRITEBYTECODE", "1").native().succeeded();
    format!("{} {}", outcome.stdout, outcome.stderr)
}

/// Checks the lines of a page's outputs that have one of the `steady` texts.
#[track_caller]
fn assert_shown(printed: &str, page: &str, steady: &[&str]) {
    for text in steady {
        let shown = Vec::from_iter(blocks(page, "text").filter(|line| line.contains(text)));
        assert!(!shown.is_empty(), "{text}");
        for line in shown {
            assert_has(printed, &Vec::from_iter(line.split_whitespace()).join(" "));
        }
    }
}

#[test]
fn the_tutorial_runs_outside_the_checkout() {
    let lab = Lab::new();
    let script = lab.run(format!("{ROOT}/scripts/test-tutorial"));
    script.arg(Path::new(GPUTRACK).parent().unwrap()).native().succeeded().prints("tutorial runs");
}

#[test]
fn the_pages_that_need_only_stand_ins_print_what_they_show() {
    for (name, steady) in ON_STAND_INS {
        if name == "limits" && !available("/usr/bin/valgrind") {
            continue;
        }
        let lab = Lab::new();
        let run = lab.run("sh").env("PYTHONPATH", format!("{ROOT}/python"));
        // A page's server must not outlive a command that fails.
        let prelude = "gputrack demo --extract tutorial; cp *.py tutorial; cd tutorial; trap 'kill $! || :; wait' EXIT";
        assert_shown(&follow(&lab, run, prelude, name), &page(name), steady);
    }
}

#[test]
fn pytorchs_leak_and_its_failure_are_as_the_pages_show() {
    let Some(torch) = pytorch() else { return };
    let (lab, activate) = (&torch.lab, format!("PATH={}:$PATH", wheels("torch/bin").display()));
    let follow =
        |name| follow(lab, lab.run("sh").env("LD_LIBRARY_PATH", lab.path("")), &activate, name);
    let (printed, readme) =
        (follow("training"), fs::read_to_string(format!("{ROOT}/README.md")).unwrap());
    for page in [page("training"), readme] {
        assert_shown(
            &printed,
            &page,
            &["GROWING", "whose", "train.py:7: ", "train.py:11: ", "next"],
        );
        assert_has(&printed, "Held by outputs[*]");
    }
    let steady = ["why", "long_batch.py:6: ", "long_batch.py:7: ", "next"];
    assert_shown(&follow("out-of-memory"), &page("out-of-memory"), &steady);
}

/// `run` and `repro` meet the real NCCL. The sweep fetches small stand-ins under its releases' names.
#[test]
fn a_vendors_leak_gets_to_a_bundle_in_four_commands() {
    let environment = wheels("nccl-2.28.9").join("bin");
    if !available(&environment) {
        return;
    }
    assert_eq!(blocks(&page("vendor"), "sh").count(), 4);
    let lab = Lab::new();
    lab.nccl_wheels("2.27.7 2.29.3", 160);
    lab.nccl_wheels("2.29.7 2.32.7", 0);
    let activate = format!("PATH={}:$PATH", environment.display());
    let printed = follow(&lab, lab.with_only_its_wheels(lab.run("sh")), &activate, "vendor");
    let steady =
        ["GROWING", "Kept by", "CHECK(", "keeps", "measures", "2.29.3", "First", "The reproducer"];
    assert_shown(&printed, &page("vendor"), &steady);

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
    // valgrind is slow on 200 plans, and has its own tests with the suppressions.
    let printed = follow(&lab, lab.run("sh"), "sudo() { :; }; valgrind() { :; }", "valgrind");
    assert_shown(&printed, &page("valgrind"), &["GROWING", "Kept by", "Lost:", "fft_loop.c:18: "]);
    lab.gputrack("run -q -o next --baseline reports ./fft_loop").exits(0).says("in baseline");
    lab.gputrack("repro -o repro -- ./fft_loop").succeeded();
    lab.gputrack("bundle reports --repro repro -o leak.tar.gz").succeeded();
    let text = lab.run("tar").args("xzOf leak.tar.gz gputrack-report/report.md").native();
    text.prints("# clFFT 2.12.2: clfftBakePlan keeps 600 B per call");
}

#[test]
fn every_page_that_has_commands_is_followed() {
    for (path, text) in all_pages() {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let is_followed =
            WORKED_EXAMPLES.contains(&name) || ON_STAND_INS.iter().any(|it| it.0 == name);
        assert_eq!(blocks(&text, "sh").next().is_some(), is_followed, "{name}");
    }
}

#[test]
fn the_manual_and_the_help_have_the_same_options() {
    let (lab, mut pages) = (Lab::new(), all_pages());
    pages.retain(|(path, _)| path.parent().is_some_and(|it| it.ends_with("docs")));
    let manual = String::from_iter(pages.into_iter().map(|page| page.1));
    let overview = lab.gputrack("--help").succeeded().stdout;
    let rows = overview.lines().skip_while(|it| *it != "Commands:").skip(1);
    let commands = rows.map_while(|row| row.split_whitespace().next());
    for command in commands.filter(|&command| command != "help") {
        let help = lab.gputrack(&format!("{command} --help")).succeeded().stdout;
        let words = help.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c));
        let names =
            Vec::from_iter(words.filter(|it| it.starts_with("--") || it.starts_with("GPUTRACK_")));
        names.iter().for_each(|name| assert!(manual.contains(name), "{command}: {name}"));

        for rest in manual.split(&format!("gputrack {command} ")).skip(1) {
            let words = rest.split(['`', '\n', '|']).next().unwrap().split(' ');
            let options = words.take_while(|&word| word != "--").filter(|it| it.starts_with("--"));
            options.for_each(|option| assert!(names.contains(&option), "{command}: {option}"));
        }
    }
}

/// As GitHub makes them of the headings.
fn anchors(page: &str) -> Vec<String> {
    let lines = page.split("```").step_by(2).flat_map(str::lines);
    let headings =
        lines.filter_map(|line| line.strip_prefix('#')).map(|it| it.trim_start_matches(['#', ' ']));
    let is_kept = |c: &char| c.is_alphanumeric() || "-_".contains(*c);
    headings
        .map(|it| it.to_lowercase().replace(' ', "-").chars().filter(is_kept).collect())
        .collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    for (path, text) in all_pages() {
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target =
                if file.is_empty() { path.clone() } else { path.parent().unwrap().join(file) };
            assert!(target.exists(), "{}: {link}", path.display());
            let has_anchor =
                || anchors(&fs::read_to_string(&target).unwrap()).contains(&anchor.to_owned());
            assert!(anchor.is_empty() || has_anchor(), "{}: {link}", path.display());
        }
    }
}
