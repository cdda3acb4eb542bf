//! Takes the user's name, home folder and host name out of text.

use gputrack_report::Report;
use regex_lite::Regex;
use std::collections::{BTreeSet, HashMap};
use std::{env, fs};

pub const USER: &str = "USER";
const HOME: &str = "~";
pub const HOST: &str = "HOST";

#[derive(Default)]
pub struct Identity {
    /// What to write for each word, which is held in lower case.
    words: HashMap<String, &'static str>,
    lengths: BTreeSet<usize>,
}

impl Identity {
    pub fn of_this_user() -> Self {
        let mut identity = Self::default();
        for name in ["USER", "LOGNAME", "SUDO_USER"] {
            identity.add(&env::var(name).unwrap_or_default(), USER);
        }
        identity.add_home(&env::var("HOME").unwrap_or_default());
        let uid = rustix::process::getuid().as_raw().to_string();
        for account in fs::read_to_string("/etc/passwd").unwrap_or_default().lines() {
            if let [name, _, id, _, _, home, ..] = account.split(':').collect::<Vec<_>>()[..]
                && id == uid
            {
                identity.add(name, USER);
                identity.add_home(home);
            }
        }
        identity.add_host(&crate::host::name());
        identity
    }

    /// The report may be another user's, from another machine.
    pub fn learn_from(&mut self, report: &Report) {
        let home = Regex::new(
            r"(?:^|[^\w/.-])((?:/[\w.-]+){0,2}?/(?:home\d*|homes|[Uu]sers)/([\w.@-]+)|/root\b)",
        );
        let home = home.expect("the pattern is valid");
        report.processes.iter().for_each(|process| self.add_host(&process.host));
        for found in paths(report).into_iter().flat_map(|text| home.captures_iter(text)) {
            self.add(&found[1], HOME);
            self.add(found.get(2).map_or("", |name| name.as_str()), USER);
        }
    }

    fn add_home(&mut self, home: &str) {
        // Libraries are reported with links resolved.
        let resolved = fs::canonicalize(home).unwrap_or_default();
        for home in [home, &resolved.to_string_lossy()] {
            self.add(home.trim_end_matches('/'), HOME);
        }
    }

    fn add_host(&mut self, host: &str) {
        self.add(host, HOST);
        self.add(host.split('.').next().unwrap_or_default(), HOST);
    }

    fn add(&mut self, word: &str, replacement: &'static str) {
        // `root` names nobody, and is part of many a function's name.
        if !word.is_empty() && word != "root" {
            self.words.insert(word.to_ascii_lowercase(), replacement);
            self.lengths.insert(word.len());
        }
    }

    /// Replaces whole words only, the longest first, so that a user `cu` spares `libcuda`.
    pub fn remove_from(&self, text: &str) -> String {
        let lower = text.to_ascii_lowercase();
        let mut cleaned = String::new();
        let mut at = 0;
        while let Some(next) = text[at..].chars().next() {
            let known = self.lengths.iter().rev().find_map(|&length| {
                let replacement = self.words.get(lower.get(at..at + length)?)?;
                // A long name is no accident, even inside a word.
                let is_whole = length >= 8 && *replacement != HOME
                    || !text[..at].ends_with(char::is_alphanumeric)
                        && !text[at + length..].starts_with(char::is_alphanumeric);
                is_whole.then_some((length, *replacement))
            });
            let (length, replacement) =
                known.unwrap_or((next.len_utf8(), &text[at..at + next.len_utf8()]));
            cleaned += replacement;
            at += length;
        }
        cleaned
    }
}

/// The texts in which a home folder may show.
fn paths(report: &Report) -> BTreeSet<&String> {
    let mut texts = BTreeSet::from_iter(&report.platform.opencl_icds);
    for process in &report.processes {
        texts.insert(&process.directory);
        texts.extend(process.command.iter().chain(process.environment.values()));
    }
    texts.extend(report.libraries.iter().map(|library| &library.path));
    texts.extend(report.warnings.iter().map(|warning| &warning.message));
    let stacks = report.findings.iter().flat_map(|finding| &finding.stacks);

    for frame in stacks.flat_map(|stack| &stack.frames) {
        texts.extend([&frame.module, &frame.file, &frame.function].into_iter().flatten());
    }
    texts
}
