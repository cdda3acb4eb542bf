//! The libraries and the environment that the program had, for the reproducer to have too.

use super::leak;
use super::table::{Majors, Name, TABLE};
use crate::shared_object;
use gputrack_report::text::overview;
use gputrack_report::{Finding, Library, Report};
use std::collections::BTreeMap;
use std::env;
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
    pub file: Option<String>,
    pub flag: String,
    pub folder: Option<PathBuf>,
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

    /// From sonames such as libcudart.so.11.0, which change whenever a prototype does.
    pub fn majors(&self) -> Majors {
        let major = |linked: &Linked| {
            let name = linked.flag.strip_prefix("-l")?;
            let file =
                name.strip_prefix(':').map_or_else(|| format!("lib{name}.so"), str::to_owned);
            let soname = shared_object::soname(&linked.folder.as_ref()?.join(file))?;
            soname.split_once(".so.")?.1.split('.').next()?.parse().ok()
        };
        self.libraries.iter().filter_map(|(&family, it)| Some((family, major(it)?))).collect()
    }

    pub fn prepare<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        // The search path comes before the folders that were linked in, and the program may have
        // passed it over.
        let own = self.libraries.values().filter_map(|linked| linked.folder.clone());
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
    let shared = copies.iter().find_map(|library| {
        let path = Path::new(&library.path);
        let version = known.version.as_ref();
        let tells_version = version.is_some_and(|(name, _)| shared_object::exports(path, name));
        let name = name_to_link(path)?;
        // A program or another library may only have a copy of it inside.
        (tells_version || name.starts_with(&format!("lib{}", known.linker_name))).then(|| Linked {
            file: Some(library.path.clone()),
            flag: format!("-l:{name}"),
            folder: path.parent().map(Path::to_owned),
            tells_version,
        })
    });
    // A runtime that was linked statically is replaced by the toolkit's shared one.
    shared.unwrap_or_else(|| {
        let toolkits =
            ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(env::var_os).map(PathBuf::from);
        let mut folders = toolkits.chain(["/usr/local/cuda".into()]).map(|top| top.join("lib64"));
        let file = format!("lib{}.so", known.linker_name);
        let folder = folders.find(|folder| !copies.is_empty() && folder.join(&file).exists());
        Linked {
            file: None,
            flag: format!("-l{}", known.linker_name),
            folder,
            tells_version: false,
        }
    })
}

fn name_to_link(path: &Path) -> Option<String> {
    let soname = shared_object::soname(path).filter(|name| path.with_file_name(name).exists());
    let name = soname.or_else(|| Some(path.file_name()?.to_str()?.to_owned()))?;
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._+-".contains(&byte)).then_some(name)
}
