//! What `--with` names: folders, and the releases that a pip requirement allows.

use super::install::{Install, Versions};
use super::pip::Pip;
use anyhow::{Context, Result, bail, ensure};
use pep440_rs::{Operator, Version, VersionSpecifiers};
use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

pub struct Source {
    /// As the user would write it.
    pub label: String,
    pub origin: Origin,
    /// The release's, if it is one of pip's.
    release: Option<Version>,
    /// Those of a folder's libraries.
    libraries: Versions,
}

pub enum Origin {
    Folder(PathBuf),
    /// One release, or a wheel's file.
    Pip(String),
}

/// Oldest first where every version is known, and otherwise as given.
pub fn expand(given: &[String], pip: &Pip) -> Result<Vec<Source>> {
    let mut sources: Vec<Source> = Vec::new();
    for text in given {
        let found = match text.strip_prefix("pip:") {
            Some(requirement) => releases(requirement.trim(), pip).with_context(|| text.clone())?,
            None => vec![folder(text)?],
        };
        for source in found {
            if sources.iter().all(|known| known.label != source.label) {
                sources.push(source);
            }
        }
    }
    sort(&mut sources);
    Ok(sources)
}

/// Folders are compared by all the libraries that each of them has, since some libraries keep one
/// version through many toolkits.
fn sort(sources: &mut [Source]) {
    let folders = sources.iter().filter(|source| matches!(source.origin, Origin::Folder(_)));
    let libraries = folders.map(|folder| BTreeSet::from_iter(folder.libraries.keys().cloned()));
    let shared = libraries.reduce(|all, own| &all & &own).unwrap_or_default();
    let versions = |source: &Source| {
        let of_libraries = shared.iter().filter_map(|library| source.libraries.get(library));
        Vec::from_iter(source.release.iter().chain(of_libraries).cloned())
    };
    let count = shared.len().max(1);
    if sources.iter().all(|source| versions(source).len() == count) {
        sources.sort_by_cached_key(versions);
    }
}

fn folder(text: &str) -> Result<Source> {
    let path = Path::new(text);
    ensure!(path.is_dir(), "{text} is not a folder; a source is a folder, or pip:REQUIREMENT");
    let path = path.canonicalize()?;
    let libraries = Install::scan(&path).versions();
    Ok(Source { label: text.to_owned(), origin: Origin::Folder(path), release: None, libraries })
}

fn releases(requirement: &str, pip: &Pip) -> Result<Vec<Source>> {
    let source = |wanted: String, release| Source {
        label: format!("pip:{wanted}"),
        origin: Origin::Pip(wanted),
        release,
        libraries: Versions::new(),
    };
    if requirement.ends_with(".whl") && !requirement.starts_with('-') {
        let version =
            requirement.rsplit('/').next().and_then(|file| file.split('-').nth(1)?.parse().ok());
        return Ok(vec![source(requirement.to_owned(), version)]);
    }
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let (name, range) =
        requirement.split_at(requirement.find(|c| !is_in_name(c)).unwrap_or(requirement.len()));
    let range = range.trim().parse::<VersionSpecifiers>().ok();
    let Some(range) = range.filter(|_| name.starts_with(char::is_alphanumeric)) else {
        bail!("expected a package's name and versions, as in 'pip:nvidia-nccl-cu12>=2.21,<2.28'");
    };
    let mut versions = match &range[..] {
        [only] if *only.operator() == Operator::Equal => vec![only.version().clone()],
        _ => pip.releases(name)?,
    };
    let known = Vec::from_iter(versions.iter().map(Version::to_string)).join(", ");
    versions.retain(|version| range.contains(version));
    versions.sort();
    ensure!(!versions.is_empty(), "no release is in that range; pip knows {known}");
    Ok(versions
        .into_iter()
        .map(|version| source(format!("{name}=={version}"), Some(version)))
        .collect())
}

impl Source {
    /// A file name that is this source's alone.
    pub fn slug(&self) -> String {
        let plain = |text: &str| {
            text.replace(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c), "-")
        };
        let path = match &self.origin {
            Origin::Pip(release) if !release.ends_with(".whl") => {
                return plain(&release.replace("==", "-"));
            }
            Origin::Pip(wheel) => Path::new(wheel),
            Origin::Folder(folder) => folder,
        };
        let mut hasher = DefaultHasher::new();
        // A wheel that was built again is another wheel.
        let built = path
            .metadata()
            .ok()
            .filter(|file| file.is_file())
            .and_then(|file| file.modified().ok());
        (path, built).hash(&mut hasher);
        format!(
            "{}-{:08x}",
            plain(&path.file_name().unwrap_or_default().to_string_lossy()),
            hasher.finish() as u32
        )
    }
}
