use super::dwarf::{Files, SourceFrame, source_frames};
use super::elf::Elf;
use super::stream::{Compression, Extent};
use super::window::Window;
use super::{Frames, Module, look_up};
use object::{Object, ObjectSection};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

fn run(folder: &TempDir, command: &str) {
    let output = Command::new("sh").args(["-c", command]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{command}: {output:?}");
}

/// A library of sample.c alone, or of both samples.
fn build(folder: &TempDir, with_cpp: bool, flags: &str) -> PathBuf {
    fs::write(folder.path().join("first.c"), include_str!("sample.c")).unwrap();
    fs::write(folder.path().join("second.cpp"), include_str!("sample.cpp")).unwrap();
    let sources = if with_cpp { "first.c second.cpp" } else { "first.c" };
    let common = "-g -O2 -Wall -Wextra -Werror -shared -fPIC -Wl,--build-id";
    run(folder, &format!("cc {common} {flags} {sources} -o sample.so"));
    folder.path().join("sample.so")
}

/// About this many addresses, spread over a file's code.
fn addresses(path: &Path, count: usize) -> BTreeSet<u64> {
    let bytes = fs::read(path).unwrap();
    let file = object::read::elf::ElfFile64::<object::Endianness>::parse(&*bytes).unwrap();
    let text = file.section_by_name(".text").unwrap();
    let step = (text.size() as usize).div_ceil(count);
    (text.address()..text.address() + text.size()).step_by(step).collect()
}

fn loaders_frames(loader: &addr2line::Loader, address: u64) -> Vec<SourceFrame> {
    let mut frames = loader.find_frames(address).unwrap();
    let frames = std::iter::from_fn(|| frames.next().unwrap()).map(|frame| SourceFrame {
        function: frame.function.map(|function| function.raw_name().unwrap().into_owned()),
        file: frame.location.as_ref().and_then(|location| location.file).map(str::to_owned),
        line: frame.location.and_then(|location| location.line),
    });
    frames.collect()
}

#[track_caller]
fn assert_agrees_with_addr2line(path: &Path, case: &str) {
    let addresses = addresses(path, 2000);
    let elf = Elf::open(path).unwrap();
    let files = Files { module: &elf, debug: &elf, supplement: None };
    let mut found: BTreeMap<_, _> = source_frames(files, &addresses).collect();
    let is_inlined = |frames: &Vec<SourceFrame>| frames.len() > 2 && frames[0].function.is_some();
    assert!(found.values().any(is_inlined), "{case}: no inlined frames");
    let loader = addr2line::Loader::new(path).unwrap();
    for address in addresses {
        let frames = found.remove(&address).unwrap_or_default();
        assert_eq!(frames, loaders_frames(&loader, address), "{case}: {address:#x}");
    }
}

#[test]
fn c_and_cpp_frames_are_those_of_addr2line() {
    for flags in [
        "-gdwarf-4 -gz=zlib-gnu",
        "-gdwarf-5 -gz=zlib",
        "-gdwarf-5 -flto -Wl,--compress-debug-sections=zstd",
        "-gdwarf-5 -gsplit-dwarf",
    ] {
        let folder = TempDir::new().unwrap();
        assert_agrees_with_addr2line(&build(&folder, true, flags), flags);
    }
}

#[test]
fn frames_from_a_dwarf_package_are_those_of_addr2line() {
    let folder = TempDir::new().unwrap();
    let library = build(&folder, true, "-gdwarf-4 -gsplit-dwarf");
    run(&folder, "dwp -o sample.so.dwp *.dwo && rm *.dwo");
    assert_agrees_with_addr2line(&library, "dwp");
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "a release build has no debug information")]
fn rust_frames_are_those_of_addr2line() {
    assert_agrees_with_addr2line(&std::env::current_exe().unwrap(), "this program");
}

#[test]
fn a_file_with_another_build_id_names_nothing() {
    let folder = TempDir::new().unwrap();
    let library = build(&folder, false, "-Wl,--build-id=0xabcd");
    let (path, returns) = (library.to_str().unwrap(), addresses(&library, 100));
    let found = look_up(Module { path, build_id: Some("abcd") }, &returns, folder.path()).unwrap();
    assert!(found.values().flatten().any(|frame| frame.function.as_deref() == Some("fill")));
    assert!(look_up(Module { path, build_id: Some("abce") }, &returns, folder.path()).is_none());
}

/// What is known of the library's code, with `system` in the place of /usr/lib/debug.
fn frames_of(folder: &TempDir, library: &Path) -> Frames {
    let build_id = Elf::open(library).unwrap().build_id;
    let module = Module { path: library.to_str().unwrap(), build_id: build_id.as_deref() };
    look_up(module, &addresses(library, 500), &folder.path().join("system")).unwrap()
}

fn has_lines(frames: &Frames) -> bool {
    frames.values().flatten().any(|frame| frame.line.is_some())
}

const SEPARATE: &str = "objcopy --only-keep-debug --compress-debug-sections sample.so sample.debug \
    && objcopy --strip-all --add-gnu-debuglink=sample.debug sample.so";

#[test]
fn a_separate_debug_file_names_what_the_module_did_before_it_was_stripped() {
    for (build_id, place) in [
        ("0xabcd", "system/.build-id/ab/cd.debug"),
        ("0xabcd", ".debug/sample.debug"),
        ("0xabcd", "system$PWD/sample.debug"),
        ("none", "sample.debug"),
    ] {
        let folder = TempDir::new().unwrap();
        let library = build(&folder, true, &format!("-Wl,--build-id={build_id}"));
        let whole = frames_of(&folder, &library);
        run(&folder, &format!("{SEPARATE} && mv sample.debug away"));
        assert!(has_lines(&whole) && !has_lines(&frames_of(&folder, &library)));
        run(&folder, &format!("install -D away {place}"));
        assert_eq!(frames_of(&folder, &library), whole, "{place}");
    }
}

#[test]
fn the_debug_file_of_another_build_is_not_read() {
    for build_id in ["sha1", "none"] {
        let folder = TempDir::new().unwrap();
        build(&folder, false, &format!("-O0 -Wl,--build-id={build_id}"));
        run(&folder, "mv sample.so earlier.so");
        let library = build(&folder, false, &format!("-Wl,--build-id={build_id}"));
        run(&folder, &format!("{SEPARATE} && mv earlier.so sample.debug"));
        assert!(!has_lines(&frames_of(&folder, &library)), "{build_id}");
    }
}

#[test]
fn what_dwz_moved_to_a_shared_file_is_found() {
    if !Path::new("/usr/bin/dwz").exists() {
        assert!(!std::env::var("CI").is_ok_and(|ci| ci == "true"), "dwz is missing");
        return writeln!(std::io::stderr(), "skipped: dwz is missing").unwrap();
    }
    for (flags, form) in [("-gdwarf-4", ""), ("-gdwarf-5", ""), ("-gdwarf-5", "--dwarf-5")] {
        let folder = TempDir::new().unwrap();
        let library = build(&folder, true, flags);
        let whole = frames_of(&folder, &library);
        run(&folder, &format!("cp sample.so twin.so && dwz {form} -r -m shared sample.so twin.so"));
        run(&folder, SEPARATE);
        assert_eq!(frames_of(&folder, &library), whole, "{flags} {form}");
        run(&folder, "rm shared");
        assert_ne!(frames_of(&folder, &library), whole, "{flags} {form}");
    }
}

#[test]
fn a_damaged_file_is_read_as_far_as_it_goes() {
    for compression in ["none", "zlib", "zstd"] {
        let folder = TempDir::new().unwrap();
        let flags = format!("-Wl,--build-id=0xabcd,--compress-debug-sections={compression}");
        let library = build(&folder, false, &flags);
        let module = Module { path: library.to_str().unwrap(), build_id: Some("abcd") };
        let (intact, returns) = (fs::read(&library).unwrap(), addresses(&library, 20));
        let file = fs::File::options().write(true).open(&library).unwrap();
        let write = |byte, at| std::os::unix::fs::FileExt::write_at(&file, &[byte], at).unwrap();
        let (mut with_lines, mut without) = (0, 0);
        // The debug sections, the symbols and the section headers end the file.
        for (at, &byte) in intact.iter().enumerate().rev().take(5000).step_by(3) {
            write(!byte, at as u64);
            let found = look_up(module, &returns, folder.path()).unwrap_or_default();
            *(if has_lines(&found) { &mut with_lines } else { &mut without }) += 1;
            write(byte, at as u64);
        }
        assert!(with_lines > without && without > 0, "{compression}: {with_lines}, {without}");
    }
}

#[test]
fn a_window_crosses_zstd_frames_and_goes_back_beyond_what_it_holds() {
    let contents: Vec<u8> = (0..200_000).map(|offset| (offset % 251) as u8).collect();
    let mut file = tempfile::tempfile().unwrap();
    for frame in contents.chunks(70_000) {
        file.write_all(&compress_to_vec(frame, CompressionLevel::Fastest)).unwrap();
    }
    let stored = Extent { range: 0..file.metadata().unwrap().len(), file: file.into() };
    let claimed_size = 2 * contents.len();
    let mut window = Window::new(stored, Some(Compression::Zstd), claimed_size, 32 << 10);
    for offset in [150_000, 7, 69_999, 70_000, 190_000, 20_000] {
        assert!(contents[offset..].starts_with(window.bytes_at(offset).unwrap()), "{offset}");
        assert!(offset != 190_000 || window.bytes_at(claimed_size - 1).is_err());
    }
}
