//! Names and creates the files that a run leaves.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

/// The extension of a link in the run's spare folder, whose target is the [`stem`] of a process that
/// has made a GPU call. Making a link takes no descriptor and no space for data, so it works where
/// the ledger cannot be written.
pub const ANNOUNCEMENT: &str = "started";

/// The shim has this name where `gputrack attach` loads it, and knows by that how it came.
pub const ATTACHED_SHIM: &str = "libgputrack-attached.so";
/// A link beside it, whose target says why it could not be loaded.
pub const LOADER_ERROR: &str = "error";

/// `gputrack.<program>.<host>.<pid>`, with nothing in it that a shell or a file system minds.
pub fn stem(program: &str, host: &str, pid: u32) -> String {
    let program = program.rsplit('/').next().unwrap_or(program);
    format!("gputrack.{}.{}.{pid}", plain(program), plain(host))
}

/// Whether a process on `host` may have made this stem.
pub fn names_host(stem: &str, host: &str) -> bool {
    stem.contains(&format!(".{}.", plain(host)))
}

/// The stem of a ledger on a local disk. Other nodes see only the link to it, which has to tell
/// them whose run it is.
pub fn local_stem(stem: &str, run_id: Option<&str>) -> String {
    run_id.map_or_else(|| stem.to_owned(), |id| format!("{stem}{}", run_mark(id)))
}

/// Whether a link's target has the [`local_stem`] of this run.
pub fn names_run(target: &Path, run_id: &str) -> bool {
    target.file_name().is_some_and(|name| name.to_string_lossy().contains(&run_mark(run_id)))
}

fn run_mark(run_id: &str) -> String {
    format!(".run-{}", plain(run_id))
}

fn plain(text: &str) -> String {
    let keep = |c: char| c.is_ascii_alphanumeric() || "-_+.".contains(c);
    text.chars().take(64).map(|c| if keep(c) { c } else { '_' }).collect()
}

/// The stems to try in turn, for when a process ID has been used before.
pub fn numbered(stem: &str) -> impl Iterator<Item = String> {
    std::iter::once(stem.to_owned()).chain((2..10_000).map(move |n| format!("{stem}.{n}")))
}

/// The number that [`numbered`] has added to this process's stem, if any.
pub fn number_of(stem: &str, host: &str, pid: u32) -> Option<u32> {
    let (start, number) = stem.rsplit_once('.')?;
    start.ends_with(&format!(".{}.{pid}", plain(host))).then(|| number.parse().ok())?
}

/// Creates `<stem>.<extension>`, or `<stem>.<N>.<extension>` where that is taken.
/// It never opens an existing file or follows a link.
pub fn create_new(folder: &Path, stem: &str, extension: &str) -> io::Result<(File, PathBuf)> {
    for stem in numbered(stem) {
        let path = folder.join(format!("{stem}.{extension}"));
        match OpenOptions::new().read(true).write(true).create_new(true).open(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            opened => return opened.map(|file| (file, path)),
        }
    }
    Err(io::ErrorKind::AlreadyExists.into())
}

/// A build ID as reports spell it.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
