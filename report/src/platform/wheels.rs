//! Finds the Python wheel that installed a library, whose file name has only the major version.

use super::{LoadedFile, list, name_of, read};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub struct Wheel {
    pub name: String,
    pub version: String,
}

/// Remembers folders and RECORD files, which the libraries of one environment share.
#[derive(Default)]
pub struct Wheels {
    installed: BTreeMap<PathBuf, Vec<PathBuf>>,
    records: BTreeMap<PathBuf, String>,
}

/// The folder into which pip put the package that holds this file, with or without `--target`.
pub fn site(file: &LoadedFile) -> Option<&Path> {
    let folders = || file.folder().ancestors();
    let is_package = |folder: &&Path| {
        name_of(folder).ends_with(".libs")
            || name_of(folder) == "nvidia"
                && file.folder().parent().and_then(Path::parent) == Some(folder)
    };
    folders()
        .find(|folder| ["site-packages", "dist-packages"].contains(&name_of(folder)))
        .or_else(|| folders().find(is_package)?.parent())
}

impl Wheels {
    pub fn owner(&mut self, file: &LoadedFile) -> Option<Wheel> {
        if let Some(site) = site(file) {
            let entry = Path::new(&file.path).strip_prefix(site).ok()?.to_str()?;
            // A wheel is named after its top folder, which spares reading hundreds of RECORDs.
            let top = entry.trim_start_matches('_').split(['/', '.', '_']).next()?;
            return self.search(site, entry, top);
        }
        // Intel's wheels put their libraries into the environment's own lib folder.
        file.library().filter(|library| library.starts_with("intel"))?;
        let entry = format!("../../{}", file.name());
        let mut pythons =
            list(file.folder()).into_iter().filter(|p| name_of(p).starts_with("python"));
        pythons.find_map(|python| self.search(&python.join("site-packages"), &entry, "intel"))
    }

    fn search(&mut self, site: &Path, entry: &str, hint: &str) -> Option<Wheel> {
        let installed = self.installed.entry(site.to_owned()).or_insert_with(|| {
            list(site).into_iter().filter(|path| name_of(path).ends_with(".dist-info")).collect()
        });
        let (hint, line) = (hint.to_lowercase(), format!("\n{entry},"));
        let mut likely =
            installed.iter().filter(|info| name_of(info).to_lowercase().contains(&hint));
        let info = likely.find(|&info| {
            let record = || format!("\n{}", read(info.join("RECORD")).unwrap_or_default());
            self.records.entry(info.clone()).or_insert_with(record).contains(&line)
        })?;
        let (name, version) = name_of(info).strip_suffix(".dist-info")?.split_once('-')?;
        Some(Wheel { name: name.to_owned(), version: version.to_owned() })
    }
}
