//! Files as users save them, and files that cannot be read.

use crate::harness::Lab;
use crate::made_up::report;
use crate::schema::SAMPLE;
use std::fs::File;

#[test]
fn a_report_saved_on_windows_reads_the_same() {
    let lab = Lab::new();
    lab.write("plain", SAMPLE);
    let windows = format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n\t"));
    lab.write("utf-8", &windows);
    lab.write("utf-16le", Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes)));
    lab.write("utf-16be", Vec::from_iter(windows.encode_utf16().flat_map(u16::to_be_bytes)));
    for name in ["utf-8", "utf-16le", "utf-16be"] {
        assert_eq!(lab.load(name), lab.load("plain"));
    }
}

#[test]
fn bad_input_gets_one_line_with_the_file_and_the_cause() {
    let lab = Lab::new();
    lab.write("empty", "");
    lab.write("cut", &SAMPLE[..SAMPLE.len() / 2]);
    lab.write("foreign", r#"{"name": "a package"}"#);
    lab.write("binary", [0x7f, 0xff, 0, 1]);
    lab.write("newer", r#"{"schema": 2, "findings": "otherwise"}"#);
    lab.write("odd", SAMPLE.replace("\"growing\"", "\"shrinking\""));
    lab.write("deep", "{\"a\":".repeat(100_000));
    lab.write("folder/notes.json", "[]");
    File::create(lab.path("huge")).unwrap().set_len(1 << 32).unwrap();
    for (file, cause) in [
        ("missing", "No such file"),
        ("empty", "the file is empty"),
        ("cut", "the report is truncated"),
        ("foreign", "not a gputrack report"),
        ("binary", "not a gputrack report"),
        ("newer", "schema 2 is newer"),
        ("odd", "the report is damaged: unknown variant `shrinking`"),
        ("deep", "nested deeper than the limit"),
        ("huge", "larger than the limit"),
        ("folder", "holds no readable report"),
    ] {
        for command in
            ["report", "check", "bundle -o x", "suppress --format lsan", &format!("diff {file}")]
        {
            let outcome = lab.gputrack(&format!("{command} {file}"));
            outcome.exits(2).says(&format!("gputrack: {file}: {cause}"));
            assert_eq!((outcome.stderr.lines().count(), &*outcome.stdout), (1, ""));
        }
    }
}

#[test]
fn a_folder_ignores_strangers_and_names_the_damaged() {
    let lab = Lab::new();
    let clean = report(&[("plan", 200, 0.0)]);
    lab.save("run/gputrack.app.node.1.json", &clean);
    lab.save("run/copy.json", &clean);
    lab.write("run/package.json", r#"{"schema": 7, "name": "#);
    lab.write("run/notes.txt", "text");
    lab.gputrack("check run").exits(0).prints("(pid 1): passed");

    lab.write("run/gputrack.app.node.2.json", &SAMPLE[..100]);
    lab.gputrack("report run")
        .exits(0)
        .prints("200 plan")
        .says("node.2.json: the report is truncated");
    lab.gputrack("check run").exits(2);
}
