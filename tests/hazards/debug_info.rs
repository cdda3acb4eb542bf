//! The report at exit takes little memory, however much debug information or data there is.

use crate::harness::{Lab, ReportChecks, source, unless_emulated};

const MOST_KB_AT_EXIT: i64 = 64 * 1024;
const RELAY: &str = "hazards/relay.c";

/// Leaks through a chain of libraries, each built with ballast and one of these sets of flags.
#[track_caller]
fn assert_named_in_little_memory(libraries: &[&str]) {
    if !unless_emulated("the emulator's memory would count") {
        return;
    }
    let lab = Lab::with_libfoo();
    let text = std::fs::read_to_string(source(RELAY)).unwrap();
    let line_of = |code| text.lines().position(|line| line.contains(code)).unwrap() as u32 + 1;
    let mut expected = Vec::new();
    let (mut next, mut next_library) = ("foo_leak".to_owned(), "foo".to_owned());
    for (index, flags) in libraries.iter().enumerate() {
        let name = format!("relay_{index}");
        lab.library(
            &format!("lib{name}.so"),
            &format!("hazards/ballast.S {RELAY}"),
            &format!("-DSELF={name} -DNEXT={next} -l{next_library} {flags}"),
        );
        expected.push(("pass_on".to_owned(), line_of("NEXT();")));
        expected.push((name.clone(), line_of("pass_on();")));
        (next, next_library) = (name.clone(), name);
    }
    let program = lab.program("hazards/peak_memory.c", &format!("-Dstep={next} -l{next_library}"));
    let outcome = lab.watch(program).watched().succeeded();

    let report = outcome.report();
    let frames = report.host("foo_leak").stacks[0].frames.iter();
    let named: Vec<_> = frames
        .filter(|frame| frame.file.as_ref().is_some_and(|file| file.ends_with(RELAY)))
        .map(|frame| (frame.function.clone().unwrap(), frame.line.unwrap()))
        .collect();
    assert_eq!(named, expected);
    let rise: i64 = outcome.stdout.trim().parse().unwrap();
    assert!(rise <= MOST_KB_AT_EXIT, "the peak rose by {rise} kB at exit");
}

const ZLIB: &str = "-Wl,--compress-debug-sections=zlib";
const ZSTD: &str = "-Wl,--compress-debug-sections=zstd";

#[test]
fn large_debug_information_in_zlib() {
    assert_named_in_little_memory(&[ZLIB]);
}

#[test]
fn large_debug_information_in_zstd() {
    assert_named_in_little_memory(&[ZSTD]);
}

#[test]
fn large_uncompressed_debug_information() {
    assert_named_in_little_memory(&[""]);
}

#[test]
fn a_large_symbol_table() {
    assert_named_in_little_memory(&["-DSYMBOLS"]);
}

#[test]
fn several_large_libraries_in_one_stack() {
    assert_named_in_little_memory(&[ZLIB, ZSTD, "", ZLIB, ZSTD]);
}

#[test]
fn the_search_for_pointers_leaves_untouched_data_unread() {
    if !unless_emulated("the emulator's memory would count") {
        return;
    }
    let lab = Lab::with_libfoo();
    lab.library("libdata.so", "hazards/untouched_data.c", "-lfoo");
    let outcome = lab.watch(lab.program("hazards/peak_memory.c", "-ldata")).watched().succeeded();
    assert!(outcome.report().host("foo_leak").reachability.is_some());
    let rise: i64 = outcome.stdout.trim().parse().unwrap();
    assert!(rise <= MOST_KB_AT_EXIT, "the peak rose by {rise} kB at exit");
}
