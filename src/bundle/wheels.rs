//! The wheels that a run's libraries, and the frameworks that called them, were installed from.

use crate::views::vendor::Wheel;
use gputrack_report::{FrameRole, Report};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// How many folders above a file its wheel's records may be.
const DEPTH: usize = 8;

pub struct Wheels {
    /// What was installed after this says nothing of the run.
    measured: Option<SystemTime>,
    /// For a folder, the name and the list of files of each wheel in it.
    records: BTreeMap<PathBuf, Vec<(String, String)>>,
}

impl Wheels {
    pub fn installed_by(measured: Option<SystemTime>) -> Self {
        Self { measured, records: BTreeMap::new() }
    }

    /// Those of the libraries that grow, then those of their callers.
    pub fn behind_growth(&mut self, report: &Report) -> Vec<Wheel> {
        let frames =
            || report.growing().flat_map(|finding| &finding.stacks).flat_map(|stack| &stack.frames);
        let libraries = report.libraries.iter().filter(|library| {
            report.growing().any(|finding| finding.key.library == library.library)
                || frames().any(|frame| frame.module.as_ref() == Some(&library.path))
        });
        let callers = frames().filter(|frame| frame.role == FrameRole::User);
        let callers = callers.filter_map(|frame| frame.module.as_ref().or(frame.file.as_ref()));
        let mut wheels: Vec<Wheel> =
            libraries.filter_map(|library| self.owner(&library.path, true)).collect();
        for wheel in callers.filter_map(|path| self.owner(path, false)) {
            if wheels.iter().all(|known| known.name != wheel.name) {
                wheels.push(wheel);
            }
        }
        wheels
    }

    pub fn owner(&mut self, path: &str, is_library: bool) -> Option<Wheel> {
        let sites =
            Path::new(path).ancestors().skip(1).take(DEPTH).filter(|site| site.is_absolute());
        sites.into_iter().find_map(|site| {
            let file = Path::new(path).strip_prefix(site).ok()?.to_str()?;
            let records =
                self.records.entry(site.to_owned()).or_insert_with(|| records(site, self.measured));
            let line = format!("\n{file},");
            let (name, version) =
                records.iter().find(|(_, files)| files.contains(&line))?.0.split_once('-')?;
            Some(Wheel {
                name: name.replace('_', "-"),
                version: version.to_owned(),
                file: file.to_owned(),
                is_library,
            })
        })
    }
}

fn records(site: &Path, measured: Option<SystemTime>) -> Vec<(String, String)> {
    let read = |entry: fs::DirEntry| {
        let name = entry.file_name().to_str()?.strip_suffix(".dist-info")?.to_owned();
        let record = entry.path().join("RECORD");
        (record.metadata().ok()?.modified().ok() <= measured).then_some(())?;
        Some((name, format!("\n{}", fs::read_to_string(record).ok()?)))
    };
    fs::read_dir(site).into_iter().flatten().flatten().filter_map(read).collect()
}
