//! Why a program cannot be started, or cannot be watched.

use crate::output;
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Endianness, FileKind, ReadCache, elf};
use rustix::process::{getgid, getuid};
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, io};

/// Says why the program did not start, and gives the code that a shell would.
pub fn explain_failure(program: &OsStr, error: &io::Error) -> ExitCode {
    let (code, cause) = match (error.kind(), locate(program)) {
        (io::ErrorKind::NotFound, None) => (127, "no such program".to_owned()),
        (io::ErrorKind::NotFound, Some(_)) => (127, "its interpreter is missing".to_owned()),
        _ => (126, error.to_string()),
    };
    output::note(&format!("cannot run {}: {cause}", program.display()));
    ExitCode::from(code)
}

/// Why the loader will not preload the shim into this program, if it won't.
pub fn obstacle(program: &OsStr) -> Option<String> {
    let path = locate(program)?;
    let why = privilege(&path).or_else(|| linkage(&path))?;
    Some(format!("{} {why}", program.display()))
}

fn locate(program: &OsStr) -> Option<PathBuf> {
    if program.as_encoded_bytes().contains(&b'/') {
        return Some(PathBuf::from(program)).filter(|path| path.is_file());
    }
    let runnable = |file: std::fs::Metadata| file.is_file() && file.mode() & 0o111 != 0;
    env::split_paths(&env::var_os("PATH")?)
        .map(|folder| folder.join(program))
        .find(|path| path.metadata().is_ok_and(runnable))
}

fn privilege(path: &Path) -> Option<&'static str> {
    let file = path.metadata().ok()?;
    let setuid = file.mode() & libc::S_ISUID != 0 && file.uid() != getuid().as_raw();
    let setgid = file.mode() & libc::S_ISGID != 0 && file.gid() != getgid().as_raw();
    let capable = !getuid().is_root()
        && rustix::fs::getxattr(path, "security.capability", &mut [0u8; 64]).is_ok();
    (setuid || setgid || capable).then_some(
        "is setuid, setgid or has file capabilities, so the loader ignores LD_PRELOAD; \
         run a plain copy of it",
    )
}

fn linkage(path: &Path) -> Option<&'static str> {
    let data = ReadCache::new(File::open(path).ok()?);
    if FileKind::parse(&data).ok()? == FileKind::Elf32 {
        return Some("is a 32-bit program, and the shim is 64-bit; build it for 64 bits");
    }
    let file = ElfFile64::<Endianness, _>::parse(&data).ok()?;
    let is_dynamic =
        file.elf_program_headers().iter().any(|part| part.p_type(file.endian()) == elf::PT_INTERP);
    let is_loader = path.file_name()?.as_encoded_bytes().starts_with(b"ld-");
    (!is_dynamic && !is_loader).then_some(
        "is statically linked, so nothing can be preloaded into it and only the programs that it \
         starts are watched; link it without -static",
    )
}
