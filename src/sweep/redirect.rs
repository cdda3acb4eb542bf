//! Makes a program load a version that its RPATH or an absolute path would pass over.

use super::install::Install;
use crate::logged::{self, Ending};
use crate::shared_object::{self, stem};
use anyhow::{Context, Result, bail};
use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

/// Builds a library for `LD_AUDIT` in `folder`, which puts the install's files for the `pinned`.
pub fn build(pinned: &BTreeSet<PathBuf>, install: &Install, folder: &Path) -> Result<PathBuf> {
    let literal =
        |bytes: &[u8]| String::from_iter(bytes.iter().map(|byte| format!("\\{byte:03o}")));
    let mut pairs = String::new();
    for file in pinned {
        let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let soname = shared_object::soname(file).unwrap_or_else(|| name.clone());
        let substitute = install.substitute(&soname).with_context(|| {
            format!("this version has no {soname}, so build the program against it")
        })?;
        for name in BTreeSet::from([format!("{}.so", stem(&name)), soname, name]) {
            let (name, path) =
                (literal(name.as_bytes()), literal(substitute.as_os_str().as_bytes()));
            pairs += &format!("{{\"{name}\", \"{path}\"}},");
        }
    }
    let (source, library) = (folder.join("redirect.c"), folder.join("redirect.so"));
    fs::write(&source, format!("#define REDIRECTS {pairs}\n{}", include_str!("redirect.c")))?;
    let mut command = Command::new(env::var_os("CC").unwrap_or("cc".into()));
    command.args(["-shared", "-fPIC", "-nostdlib", "-ffreestanding", "-fno-stack-protector"]);
    command.args(["-Wall", "-Wextra", "-Werror", "-o"]).arg(&library).arg(source);
    match logged::run(&mut command, &folder.join("redirect.txt"), Duration::MAX) {
        Ok(Ending::Succeeded) => Ok(library),
        _ => bail!(
            "install a C compiler, with which gputrack can redirect it, or load it by its name alone"
        ),
    }
}
