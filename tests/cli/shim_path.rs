//! Extraction of the embedded shim.

use crate::harness::Lab;
use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::PathBuf;

/// With `cache` as the first choice and the lab's `spare` as the next.
fn extract(lab: &Lab, cache: &str) -> PathBuf {
    let run = lab.command("shim-path").env("XDG_CACHE_HOME", lab.path(cache));
    run.env("XDG_RUNTIME_DIR", lab.path("spare")).native().succeeded().stdout.trim().into()
}

#[test]
fn concurrent_runs_share_one_private_file_and_mend_it() {
    let lab = Lab::new();
    let paths = std::thread::scope(|scope| {
        [(); 8].map(|()| scope.spawn(|| extract(&lab, "cache"))).map(|run| run.join().unwrap())
    });
    let (path, folder) = (&paths[0], paths[0].parent().unwrap());
    assert!(paths.iter().all(|other| other == path));
    assert_eq!(
        (folder.metadata().unwrap().mode() & 0o777, fs::read_dir(folder).unwrap().count()),
        (0o700, 1)
    );

    lab.write("precious", "untouched");
    fs::remove_file(path).unwrap();
    symlink(lab.path("precious"), path).unwrap();
    assert!(fs::read(extract(&lab, "cache")).unwrap().starts_with(b"\x7fELF"));
    assert_eq!(lab.read("precious"), "untouched");
}

#[test]
fn folders_that_will_not_do_are_passed_over() {
    let lab = Lab::new();
    fs::create_dir(lab.path("planted")).unwrap();
    let name = format!("planted/gputrack-{}", rustix::process::geteuid().as_raw());
    symlink(lab.path("include"), lab.path(&name)).unwrap();
    for cache in ["with space", "with:colon", "planted"] {
        assert!(extract(&lab, cache).starts_with(lab.path("spare")), "{cache}");
    }
}
