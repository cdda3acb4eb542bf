//! What goes into a bundle beside the report: a reproducer, a table of versions, attachments.

use super::redactor::Redactor;
use super::wheels::Wheels;
use crate::output;
use crate::repro::{self, MAKEFILE, SOURCE, Summary};
use crate::sweep::{Row, Table};
use crate::views::vendor::{Evidence, Reproducer};
use anyhow::{Context, Result, ensure};
use gputrack_report::Report;
use gputrack_report::text::phrases;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub struct Request<'a> {
    pub repro: Option<&'a Path>,
    pub sweep: Option<&'a Path>,
    pub attachments: &'a [PathBuf],
    /// When the report was written.
    pub measured: Option<SystemTime>,
}

#[derive(Default)]
pub struct Extras {
    pub evidence: Evidence,
    pub files: Vec<(String, Vec<u8>)>,
    pub contents: Vec<String>,
    pub cautions: Vec<String>,
}

pub fn gather(request: &Request, report: &Report, redactor: &mut Redactor) -> Result<Extras> {
    let (mut extras, mut wheels) = (Extras::default(), Wheels::installed_by(request.measured));
    extras.evidence.wheels = wheels.behind_growth(report);
    for wheel in &mut extras.evidence.wheels {
        (wheel.name, wheel.version) = (redactor.scrub(&wheel.name), redactor.scrub(&wheel.version));
    }
    if let Some(folder) = request.repro {
        extras.add_reproducer(folder, report, redactor, &mut wheels)?;
    }
    if let Some(folder) = request.sweep {
        extras.add_versions(folder, report, redactor)?;
    }
    request.attachments.iter().try_for_each(|path| extras.attach(path))?;
    Ok(extras)
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

impl Extras {
    fn add_reproducer(
        &mut self,
        folder: &Path,
        report: &Report,
        redactor: &Redactor,
        wheels: &mut Wheels,
    ) -> Result<()> {
        let summary = Summary::read(folder)?;
        ensure!(
            report.growing().any(|finding| finding.key == summary.key),
            "{} reproduces a leak under {}, which this report does not have; bundle a run that has it",
            folder.display(),
            phrases::subject(&summary.key),
        );
        let source = read(&folder.join(SOURCE))?;
        let text = String::from_utf8_lossy(&source);
        if summary.holds_kernel_source {
            self.cautions.push("repro.c holds your kernel's source or build options.".to_owned());
        }
        if !summary.variables.is_empty() {
            self.cautions
                .push(format!("repro.c holds your values of {}.", summary.variables.join(", ")));
        }
        // The rest of a reproducer is gputrack's own words, one of which may happen to be a name.
        let mut strings = text.split('"').skip(1).step_by(2);
        if strings.any(|string| redactor.scrub(string) != string) {
            self.cautions.push(
                "repro.c is included as it is, and seems to hold a name or a secret.".to_owned(),
            );
        }
        let makefile =
            repro::portable_makefile(&String::from_utf8_lossy(&read(&folder.join(MAKEFILE))?));
        self.files.extend([
            (format!("repro/{SOURCE}"), source),
            (format!("repro/{MAKEFILE}"), makefile.into()),
        ]);
        self.contents.push(
            "The reproducer: repro/repro.c, and its Makefile without your folders.".to_owned(),
        );
        let linked = summary.libraries.iter().filter_map(|path| wheels.owner(path, true));
        // A wheel's private copy has another name than the one that the Makefile now asks for.
        let wheels = linked.filter(|wheel| !wheel.file.contains(".libs/")).collect();
        self.evidence.reproducer = Some(Reproducer { summary, wheels });
        Ok(())
    }

    fn add_versions(
        &mut self,
        folder: &Path,
        report: &Report,
        redactor: &mut Redactor,
    ) -> Result<()> {
        let Table { is_finished, versions } = Table::read(folder)?;
        let row = |Row { source, version, state, leaks, note: _ }| Row {
            source: match source.strip_prefix("pip:") {
                Some(requirement) => format!("pip:{}", redactor.file_name(requirement)),
                None => redactor.folder(&source),
            },
            version: version.map(|version: String| redactor.name(&version)),
            state,
            leaks,
            // It quotes paths, and what the program printed.
            note: None,
        };
        let table = Table { is_finished, versions: versions.into_iter().map(row).collect() };
        if !is_finished {
            self.cautions
                .push("The sweep was interrupted; run it again to finish its table.".to_owned());
        }
        if !report.growing().any(|finding| table.keys().contains(&&finding.key)) {
            self.cautions
                .push("No version in the sweep's table has this report's leak.".to_owned());
        }
        self.files.push(("versions.json".to_owned(), output::json(&table)?.into()));
        self.contents.push("The table of versions, also as versions.json.".to_owned());
        self.evidence.versions = Some(table);
        Ok(())
    }

    fn attach(&mut self, path: &Path) -> Result<()> {
        let bytes = read(path)?;
        let name =
            format!("attachments/{}", path.file_name().unwrap_or_default().to_string_lossy());
        ensure!(
            self.files.iter().all(|(taken, _)| *taken != name),
            "two files would be {name}; rename one"
        );
        self.contents.push(format!("Attached as it is, with nothing taken out: {name}."));
        self.files.push((name, bytes));
        Ok(())
    }
}
