//! What the user asked for, as it stood when the program started.

use crate::elf;
use crate::sys::nanoseconds;
use gputrack_ledger::options::Options;
use gputrack_ledger::options::{NO_FILES, OUT, SPARE_OUT, STANDBY};
use libc::CLOCK_MONOTONIC;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub struct Settings {
    pub options: Options,
    /// In nanoseconds of the monotonic clock.
    pub started: u64,
    /// Where the program started, and where its files go. It may change directory later.
    pub directory: PathBuf,
    pub folder: PathBuf,
    pub writes_files: bool,
    /// Where they go once it has dropped the privileges that it needs for `folder`.
    pub spare_folder: Option<PathBuf>,
}

static SETTINGS: OnceLock<Settings> = OnceLock::new();

pub fn read() -> &'static Settings {
    // Nobody has set the variables for a shim that was attached, and its folder is its own. It
    // stands by once the command has stopped waking it.
    let variable = |name: &str| match elf::own_name().filter(|_| elf::is_attached()) {
        Some(own) if name == OUT => Some(Path::new(own.to_str().ok()?).parent()?.into()),
        Some(_) => (name == STANDBY).then(|| "1".into()),
        None => std::env::var_os(name),
    };
    let options = Options::read(variable);
    let directory = std::env::current_dir().unwrap_or_default();
    let folder = options.out.as_ref().map_or_else(|| directory.clone(), |out| directory.join(out));
    let spare_folder = variable(SPARE_OUT).map(PathBuf::from);
    SETTINGS.get_or_init(|| Settings {
        options,
        started: nanoseconds(CLOCK_MONOTONIC),
        directory,
        folder,
        writes_files: variable(NO_FILES).is_none(),
        spare_folder,
    })
}

/// None before start-up, and in a second copy of the shim, which stays passive.
pub fn get() -> Option<&'static Settings> {
    SETTINGS.get()
}

impl Settings {
    /// Has `write` put a file in the folder, or else in the spare one. An error is the folder's.
    pub fn write<T>(
        &self,
        mut write: impl FnMut(&Path) -> std::io::Result<T>,
    ) -> std::io::Result<T> {
        let written = std::fs::create_dir_all(&self.folder).and_then(|()| write(&self.folder));
        written.or_else(|error| match &self.spare_folder {
            Some(spare) if error.kind() == std::io::ErrorKind::PermissionDenied => {
                write(spare).or(Err(error))
            }
            _ => Err(error),
        })
    }
}
