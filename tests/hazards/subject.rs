//! Programs that use hazards/libfoo.c, and what their reports must say.

use crate::harness::{Lab, Outcome, ReportChecks, Run};
use gputrack_ledger::options;
use gputrack_report::{Kind, Report, Resource, Warning, read_ledger};
use std::ffi::OsStr;

pub const LIBFOO: &str = "hazards/libfoo.c";

impl Lab {
    /// A lab with libfoo.so in it.
    pub fn with_libfoo() -> Self {
        let lab = Self::new();
        lab.library("libfoo.so", LIBFOO, "");
        lab
    }

    /// Prepares a run in which libfoo counts as a GPU library.
    pub fn watch(&self, program: impl AsRef<OsStr>) -> Run {
        self.run(program).env(options::LIBRARY, "libfoo:foo")
    }

    /// A program from tests/programs/hazards, linked to libfoo.
    pub fn linked(&self, source: &str) -> Run {
        self.watch(self.program(&format!("hazards/{source}"), "-lfoo"))
    }

    pub fn plugin(&self, flags: &str) {
        self.library("libplugin.so", "hazards/plugin.c", &format!("-lfoo {flags}"));
    }
}

/// The report of a program that must succeed, and print what it does natively.
#[track_caller]
pub fn undisturbed(run: &Run) -> Report {
    run.same_as_native().succeeded().report()
}

/// The same for one of the programs that are linked to libfoo.
#[track_caller]
pub fn report_of(source: &str, arguments: &str) -> Report {
    undisturbed(&Lab::with_libfoo().linked(source).args(arguments))
}

impl Outcome {
    /// The reports of the processes that left only a ledger.
    pub fn ledgers(&self) -> Vec<Report> {
        let files = self.files().into_iter();
        let ledgers = files.filter(|path| path.extension() == Some("ledger".as_ref()));
        ledgers.map(|path| read_ledger(&path, &Default::default()).unwrap()).collect()
    }

    /// One for each process, however it ended.
    pub fn all_reports(&self) -> Vec<Report> {
        [self.reports(), self.ledgers()].concat()
    }

    #[track_caller]
    pub fn assert_says(&self, words: &str) {
        let lines = self.stderr.lines().filter(|line| line.contains(words));
        assert_eq!(lines.count(), 1, "expected one line with {words:?}: {self:#?}");
    }
}

pub trait Counts {
    /// The host bytes that an API's calls had kept in the end.
    fn kept(&self, api: &str) -> u64;
    /// Exactly these calls and bytes, in a report with no gap.
    fn assert_counts(&self, api: &str, calls: u64, bytes: u64) -> &Self;
    fn assert_leaks(&self, calls: u64) -> &Self;
    fn assert_warns(&self, code: &str, words: &str) -> &Self;
}

impl Counts for Report {
    fn kept(&self, api: &str) -> u64 {
        let finding = self.find(api, Kind::Call, Resource::Host);
        finding.and_then(|finding| finding.curve.last()).map_or(0, |point| point.1)
    }

    #[track_caller]
    fn assert_counts(&self, api: &str, calls: u64, bytes: u64) -> &Self {
        assert_eq!((self.calls(api), self.kept(api)), (calls, bytes), "{api}:\n{}", self.listing());
        assert!(!self.warnings.iter().any(Warning::leaves_a_gap), "{}", self.listing());
        self
    }

    #[track_caller]
    fn assert_leaks(&self, calls: u64) -> &Self {
        self.assert_counts("foo_leak", calls, 24 * calls)
    }

    #[track_caller]
    fn assert_warns(&self, code: &str, words: &str) -> &Self {
        let is_it = |warning: &Warning| warning.code == code && warning.message.contains(words);
        assert!(self.warnings.iter().any(is_it), "no {code} with {words:?}:\n{}", self.listing());
        self
    }
}
