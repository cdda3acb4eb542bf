//! What the text, Markdown and HTML views show, and that any text stays text in them.

use crate::harness::{Lab, available};
use crate::made_up::forgotten_handle;
use crate::schema::SAMPLE;
use crate::tool::{assert_has, assert_lacks};
use gputrack_report::{Finding, FindingKey, Report};

const MARKUP: &str = "<img src=x>\u{1b}[2J[a](b)|```\n# ";

/// The sample, with markup in every name, path and sentence.
fn marked_up(lab: &Lab) {
    let quoted = serde_json::to_string(MARKUP).unwrap();
    let inside = quoted.trim_matches('"');
    let text = ["fft_loop", "cufftPlanMany", "7.0.28", "destroyed", "make_plan"]
        .iter()
        .fold(SAMPLE.to_owned(), |text, word| text.replace(word, &format!("{inside}{word}")));
    lab.write("marked", text);
}

#[test]
fn the_summary_fits_a_screen_and_groups_what_a_handle_pins() {
    let lab = Lab::new();
    let mut report = forgotten_handle();
    report.findings.extend((1..=100).map(|index| Finding {
        key: FindingKey { api: format!("init{index}"), ..FindingKey::default() },
        one_time: index << 20,
        ..Finding::default()
    }));
    lab.save("big", &report);
    let summary = lab.gputrack("report --summary big");
    summary
        .prints(": 1 leak GROWING enqueue +1 event per call")
        .prints("The same leak accounts for 293.0 KiB of host memory");
    summary.prints("one-time 100.0 MiB in init100").prints("and 97 smaller amounts");
    assert!(summary.stdout.lines().count() <= 24);
}

#[test]
fn the_programs_text_steers_no_terminal_and_makes_no_markup() {
    let lab = Lab::new();
    marked_up(&lab);
    for command in
        ["report", "report --summary", "check", "diff marked", "suppress --format valgrind"]
    {
        let text = lab.gputrack(&format!("{command} marked")).stdout;
        assert_has(&text, "\\u{1b}[2J");
        assert_lacks(&text, "\x1b");
    }
    for command in ["report", "diff marked"] {
        let markdown = lab.gputrack(&format!("{command} marked --format markdown")).stdout;
        let prose: String = markdown.split("\n````").step_by(2).collect();
        ["<img", "[a](b)", "\x1b"].iter().for_each(|markup| assert_lacks(&prose, markup));
    }
}

#[test]
fn chromium_shows_the_verdict_the_curve_and_the_stack() {
    if !available("/usr/bin/chromium") {
        return;
    }
    let lab = Lab::new();
    marked_up(&lab);
    let report: Report = lab.load("marked");
    for (command, curves) in [("report", 1), ("diff marked", 2)] {
        lab.gputrack(&format!("{command} marked --format html -o page.html")).exits(0);
        let offline = "--headless --no-sandbox --disable-gpu --disable-background-networking";
        let browser =
            lab.run("chromium").args(offline).args("--user-data-dir=profile --dump-dom page.html");
        let page = browser.env("HOME", lab.path("")).native().succeeded().stdout;
        let card = &page[page.find("<section").unwrap()..page.find("</section>").unwrap()];
        assert_eq!(card.matches("<polyline").count(), curves);
        assert_eq!(card.matches("<details").count(), report.findings[0].stacks.len());
        assert_has(card, "1,200 B per call");
        assert_has(card, "&lt;img src=x&gt;");
        ["<img", "<script", "<link", "href=", "\x1b"]
            .iter()
            .for_each(|markup| assert_lacks(&page, markup));
    }
}

#[test]
fn packagers_get_man_pages_and_completions() {
    let lab = Lab::new();
    lab.gputrack("generate share").exits(0);
    assert_has(&lab.read("share/man/man1/gputrack-run.1"), "GPUTRACK_OUT");
    assert_has(&lab.read("share/bash-completion/completions/gputrack"), "--max-bytes-per-call");
}
