//! The libraries and the environment that the program had, for the reproducer to have too.

use super::leak;
use super::table::{Name, TABLE};
use gputrack_core::report::{Finding, Library, Report};
use gputrack_core::text::overview;
use object::read::elf::{Dyn, ElfFile64};
use object::{Endianness, Object, ObjectSymbol, ReadCache, elf};
use std::collections::BTreeMap;
use std::env;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

const SEARCH_PATH: &str = "LD_LIBRARY_PATH";

pub struct Stage {
    libraries: BTreeMap<Name, Linked>,
    search_path: Option<String>,
    /// The library that keeps the memory: "cuFFT 7.0.28".
    pub title: String,
    /// How long a candidate may take.
    pub patience: Duration,
}

pub struct Linked {
    pub flag: String,
    pub folders: Vec<PathBuf>,
    pub tells_version: bool,
}

impl Stage {
    pub fn new(report: &Report, leak: &Finding, patience: Duration) -> Self {
        let frames = || leak.stacks.iter().flat_map(|stack| &stack.frames);
        let served =
            |library: &&Library| frames().any(|f| f.module.as_ref() == Some(&library.path));
        let linked = TABLE.libraries.iter().map(|known| {
            let mut copies =
                Vec::from_iter(report.libraries.iter().filter(|l| l.library == known.family));
            copies.sort_by_key(|library| !served(library));
            (known.family, link(known.family, &copies))
        });
        let search_path =
            report.processes.first().and_then(|p| p.environment.get(SEARCH_PATH)).cloned();
        let called = || report.libraries.iter().find(|library| library.library == leak.key.library);
        let title = leak::holder(leak, report).or_else(called).map(overview::release);
        let title = title.unwrap_or_else(|| overview::title(&leak.key.library).to_owned());
        Self { libraries: linked.collect(), search_path, title, patience }
    }

    pub fn library(&self, family: &str) -> &Linked {
        &self.libraries[family]
    }

    pub fn prepare<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        // The search path comes before the folders that were linked in, and the program may have
        // passed it over.
        let own = self.libraries.values().flat_map(|linked| linked.folders.iter().cloned());
        match self
            .search_path
            .as_ref()
            .map(|path| env::join_paths(own.chain(env::split_paths(path))))
        {
            Some(Ok(path)) => command.env(SEARCH_PATH, path),
            _ => command.env_remove(SEARCH_PATH),
        }
    }
}

/// The variables that may have changed how the GPU libraries behaved.
pub fn variables(report: &Report) -> BTreeMap<String, String> {
    let all = report.processes.iter().take(1).flat_map(|process| process.environment.clone());
    let is_for_loader = |name: &str| name.starts_with("LD_") || name.starts_with("GPUTRACK_");
    all.filter(|(name, _)| !is_for_loader(name)).collect()
}

fn link(family: Name, copies: &[&Library]) -> Linked {
    let known = TABLE.library(family);
    let version = known.version.as_ref().map(|(function, _)| *function);
    let shared = copies.iter().find_map(|library| {
        let (soname, tells_version) =
            inspect(Path::new(&library.path), known.linker_name, version)?;
        let folders = Path::new(&library.path).parent().map(Path::to_owned).into_iter().collect();
        Some(Linked { flag: format!("-l:{soname}"), folders, tells_version })
    });
    // A runtime that was linked statically is replaced by the toolkit's shared one.
    shared.unwrap_or_else(|| {
        let toolkits = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(env::var_os);
        let folders = toolkits
            .map(PathBuf::from)
            .chain(["/usr/local/cuda".into()])
            .map(|top| top.join("lib64"));
        let has_it = |folder: &PathBuf| {
            !copies.is_empty() && folder.join(format!("lib{}.so", known.linker_name)).exists()
        };
        let flag = format!("-l{}", known.linker_name);
        Linked { flag, folders: folders.filter(has_it).collect(), tells_version: false }
    })
}

/// The name to link a library by, and whether it exports a function. None for a program or
/// another library that only has a copy of it inside.
fn inspect(path: &Path, linker_name: &str, function: Option<&str>) -> Option<(String, bool)> {
    let data = ReadCache::new(File::open(path).ok()?);
    let file = ElfFile64::<Endianness, _>::parse(&data).ok()?;
    let (endian, sections) = (file.endian(), file.elf_section_table());
    let (entries, strings) = sections.dynamic(endian, &data).ok()??;
    let strings = sections.strings(endian, &data, strings).ok()?;
    let soname = entries.iter().find(|entry| entry.tag32(endian) == Some(elf::DT_SONAME));
    let soname =
        soname.and_then(|entry| str::from_utf8(strings.get(entry.val32(endian)?).ok()?).ok());
    let name =
        soname.filter(|name| path.with_file_name(name).exists()).or(path.file_name()?.to_str())?;
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._+-".contains(&byte));
    let exports = |name| file.dynamic_symbols().any(|s| s.is_definition() && s.name() == Ok(name));
    let is_it = name.starts_with(&format!("lib{linker_name}")) || function.is_some_and(exports);
    (is_plain && is_it).then(|| (name.to_owned(), function.is_some_and(exports)))
}
