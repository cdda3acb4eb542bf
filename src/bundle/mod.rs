//! The archive for a vendor: Markdown, JSON and HTML, all from one redacted report.

mod identity;
mod secrets;

use crate::compare::compare;
use crate::output;
use crate::views::{html, vendor};
use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use gputrack_core::platform::is_reported_variable;
use gputrack_core::report::Report;
use identity::{Identity, free_text};
use std::collections::BTreeSet;
use std::time::UNIX_EPOCH;

pub struct Bundle {
    pub archive: Vec<u8>,
    /// What is in it and what was taken out, a sentence each.
    pub contents: Vec<String>,
    /// Reasons to think again before posting.
    pub cautions: Vec<String>,
}

pub fn make(mut report: Report, mut against: Option<Report>) -> Result<Bundle> {
    let mut identity = Identity::of_this_user();
    against.iter_mut().chain([&mut report]).for_each(|report| identity.learn_from(report));
    against.iter_mut().chain([&mut report]).for_each(|report| redact(report, &identity));

    let contents = contents(&report);
    let comparison = against.as_ref().map(|old| compare(old, &report));
    let files = [
        ("report.md", vendor::report(&report, comparison.as_ref(), &contents)),
        ("report.json", output::json(&report)?),
        ("report.html", html::report(&report)),
    ];
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    for (name, text) in files {
        let mut header = tar::Header::new_ustar();
        header.set_size(text.len() as u64);
        header.set_mode(0o644);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(UNIX_EPOCH.elapsed().unwrap_or_default().as_secs());
        archive.append_data(&mut header, format!("gputrack-report/{name}"), text.as_bytes())?;
    }
    Ok(Bundle {
        archive: archive.into_inner()?.finish()?,
        contents,
        cautions: vendor::cautions(&report),
    })
}

fn redact(report: &mut Report, identity: &Identity) {
    for process in &mut report.processes {
        process.run_id = None;
        process.environment.retain(|name, _| is_reported_variable(name));
        secrets::mask_arguments(&mut process.command);
    }
    for text in free_text(report) {
        *text = identity.remove_from(&secrets::mask_known_forms(text));
    }
}

fn contents(report: &Report) -> Vec<String> {
    let variables: BTreeSet<&str> =
        report.processes.iter().flat_map(|p| p.environment.keys()).map(String::as_str).collect();
    let variables =
        if variables.is_empty() { "none".to_owned() } else { Vec::from_iter(variables).join(", ") };
    vec![
        "Files: report.md (the text to paste), report.json (every figure), report.html (the curves).".to_owned(),
        "They include the command, the platform, library paths, API call counts, and stacks with the \
         program's function and file names.".to_owned(),
        format!("Variables included: {variables}."),
        format!(
            "User name, home folder and host name read {}, {} and {}. What looked like a secret reads {}.",
            identity::USER, identity::HOME, identity::HOST, secrets::MASK
        ),
    ]
}
