//! One version's files, and whether they are the ones that a run loaded.

use crate::shared_object::{self, stem};
use gputrack_apis::{FAMILIES, Family};
use gputrack_report::{Library, Report};
use pep440_rs::Version;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// Enough for a virtual environment: lib/python3.12/site-packages/nvidia/nccl/lib.
const DEPTH: usize = 7;
/// A toolkit's `stubs` are for linking only.
const PASSED_OVER: [&str; 3] = ["stubs", "include", "__pycache__"];

/// By the library's place among the families and its name. So the CUDA runtime, whose version is
/// its toolkit's, comes first.
pub type Versions = BTreeMap<(usize, String), Version>;

#[derive(Default)]
pub struct Install {
    /// Shared libraries and links to them, those nearest the top first.
    pub files: Vec<PathBuf>,
    /// Whether it has Python code, and not only the empty files that make a package.
    pub has_python: bool,
}

impl Install {
    pub fn scan(top: &Path) -> Self {
        let (mut install, mut folders) = (Self::default(), vec![top.to_owned()]);
        for _ in 0..DEPTH {
            let entries = folders.drain(..).flat_map(fs::read_dir).flatten().flatten();
            for path in BTreeSet::from_iter(entries.map(|entry| entry.path())) {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                let Ok(found) = path.metadata() else { continue };
                install.has_python |= name.ends_with(".py") && found.len() > 0;
                if found.is_dir() && !PASSED_OVER.contains(&&*name) {
                    folders.push(path);
                } else if name.starts_with("lib")
                    && (name.ends_with(".so") || name.contains(".so."))
                {
                    install.files.push(path);
                }
            }
        }
        install
    }

    fn gpu_libraries(&self) -> impl Iterator<Item = &PathBuf> {
        let is_one = |path: &str| Family::of_library(&[path], &|_| false, &[]).is_some();
        self.files.iter().filter(move |file| file.to_str().is_some_and(is_one))
    }

    /// For the search path: those with a GPU library that is known by name, or else all.
    pub fn folders(&self) -> Vec<&Path> {
        let has_known = self.gpu_libraries().next().is_some();
        let known = self.gpu_libraries().chain(self.files.iter().filter(|_| !has_known));
        let mut seen = BTreeSet::new();
        known.filter_map(|file| file.parent()).filter(|folder| seen.insert(*folder)).collect()
    }

    /// From names such as libcufft.so.7.0.28. One number alone names an ABI, not a release.
    pub fn versions(&self) -> Versions {
        let mut versions = Versions::new();
        for name in self.files.iter().filter_map(|file| file.file_name()?.to_str()) {
            let family = Family::of_library(&[name], &|_| false, &[]);
            let rank = family.and_then(|it| FAMILIES.iter().position(|row| row.name == it.name));
            let ending = name.split_once(".so.").filter(|(_, ending)| ending.contains('.'));
            if let Some((rank, version)) = rank.zip(ending.and_then(|(_, it)| it.parse().ok())) {
                let known = versions.entry((rank, stem(name).to_owned()));
                let known = known.or_insert_with(|| Version::clone(&version));
                *known = version.max(known.clone());
            }
        }
        versions
    }

    /// The run's libraries that are these files, and those that took the place of one.
    pub fn sort(&self, report: &Report) -> (Vec<Library>, Vec<Library>) {
        let own =
            BTreeSet::from_iter(self.files.iter().filter_map(|file| file.canonicalize().ok()));
        let is_own = |library: &Library| own.contains(Path::new(&library.path));
        let all = || report.libraries.iter();
        let is_offered = |library: &&Library| {
            let is_named_alike =
                |file: &PathBuf| stem(&file.to_string_lossy()) == stem(&library.path);
            let is_rival = all().any(|other| is_own(other) && other.library == library.library);
            // The runtime that is linked into another GPU library serves only that one.
            let is_part =
                all().any(|other| other.path == library.path && other.library != library.library);
            is_own(library) || self.files.iter().any(is_named_alike) || is_rival && !is_part
        };
        all().filter(is_offered).cloned().partition(is_own)
    }

    /// The file that can take another's place: one with the same soname, and so the same ABI.
    pub fn substitute(&self, soname: &str) -> Option<&PathBuf> {
        let named = |file: &&PathBuf| file.file_name().is_some_and(|name| name == soname);
        let alike = self.files.iter().filter(|file| stem(&file.to_string_lossy()) == stem(soname));
        let has_it = |file: &&PathBuf| shared_object::soname(file).is_some_and(|own| own == soname);
        alike.clone().find(has_it).or_else(|| alike.clone().find(named))
    }
}
