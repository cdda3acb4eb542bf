//! The archive for a vendor: Markdown, JSON and HTML, all from one redacted report.
//!
//! `fields` lists what goes into that report. `variables`, `warnings` and
//! `paths` do the same for what lies inside a field. `identity` and `secrets` then search the little
//! free text that is left.
//! `extras` adds a reproducer, a table of versions and attachments, and `wheels` their origins.

mod contents;
mod extras;
mod fields;
mod identity;
mod paths;
mod redactor;
mod secrets;
mod variables;
mod warnings;
mod wheels;

pub use extras::Request;
pub use fields::Arguments;

use crate::compare::compare;
use crate::output;
use crate::views::{html, vendor};
use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use gputrack_report::Report;
use identity::Identity;
use redactor::Redactor;
use std::time::UNIX_EPOCH;

pub struct Bundle {
    pub archive: Vec<u8>,
    /// What is in it and what was taken out, a sentence each.
    pub contents: Vec<String>,
    /// Reasons to think again before posting.
    pub cautions: Vec<String>,
}

pub fn make(
    report: &Report,
    against: Option<&Report>,
    arguments: Arguments,
    request: &Request,
) -> Result<Bundle> {
    let mut identity = Identity::of_this_user();
    against.into_iter().chain([report]).for_each(|report| identity.learn_from(report));
    let mut redactor = Redactor::new(identity);
    let (original, report) = (report, fields::copy(report, arguments, &mut redactor));
    let against = against.map(|old| fields::copy(old, arguments, &mut redactor));
    let extras = extras::gather(request, original, &mut redactor)?;

    let mut contents = contents::describe(&report, arguments);
    contents.splice(1..1, extras.contents);
    let mut cautions = [vendor::cautions(&report), extras.cautions].concat();
    if arguments == Arguments::Included {
        cautions.push(contents::ARGUMENTS_CAUTION.to_owned());
    }
    let comparison = against.as_ref().map(|old| compare(old, &report));
    let files = [
        ("report.md", vendor::report(&report, comparison.as_ref(), &extras.evidence, &contents)),
        ("report.json", output::json(&report)?),
        ("report.html", html::report(&report)),
    ];
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    let files = files.map(|(name, text)| (name.to_owned(), text.into_bytes()));
    for (name, bytes) in files.into_iter().chain(extras.files) {
        let mut header = tar::Header::new_ustar();
        header.set_size(bytes.len() as u64);
        header.set_mode(0o644);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(UNIX_EPOCH.elapsed().unwrap_or_default().as_secs());
        archive.append_data(&mut header, format!("gputrack-report/{name}"), &bytes[..])?;
    }
    Ok(Bundle { archive: archive.into_inner()?.finish()?, contents, cautions })
}
