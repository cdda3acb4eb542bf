//! What a header says that the ledger lacks, as warnings.

use super::history::History;
use super::layout::{Header, Stored};
use super::records::{Address, Module, Note, Symbol};
use super::regions::SiteInRegion;
use super::site::Site;
use super::source::Source;
use crate::Warning;
use thousands::Separable;

/// What the writer notes with one bit, since it may be able to take no lock and no memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Exited,
    OutOfMemory,
    Panicked,
    JumpedOut,
    Stuck,
    MissedCalls,
    Sandboxed,
    Succeeded,
}

const GAPS: [(Event, &str); 6] = [
    (Event::OutOfMemory, "gputrack ran out of memory and stopped recording; the report ends there"),
    (Event::Panicked, "gputrack stopped recording after an internal error; the report ends there"),
    (
        Event::JumpedOut,
        "a signal handler or a cancellation took a thread out of gputrack's own code; the report ends there",
    ),
    (Event::Stuck, "a thread stayed suspended inside gputrack; the report ends there"),
    (
        Event::MissedCalls,
        "a signal handler made GPU calls while it interrupted gputrack; those are not counted",
    ),
    (
        Event::Sandboxed,
        "a seccomp filter forbade what gputrack needs to record; the report ends there",
    ),
];

impl Event {
    pub fn bit(self) -> u32 {
        1 << self as u32
    }

    pub fn is_in(self, header: &Header) -> bool {
        header.events & self.bit() != 0
    }
}

/// `unsaved` is how many records the header counts that are not in the file.
pub fn warnings(header: &Header, unsaved: u64) -> Vec<Warning> {
    let gaps = GAPS.iter().filter(|(event, _)| event.is_in(header));
    let mut warnings: Vec<_> = gaps.map(|gap| Warning::new(Warning::INCOMPLETE, gap.1)).collect();
    if unsaved > 0 {
        let cause = std::io::Error::from_raw_os_error(header.growth_error);
        let message = format!(
            "the ledger could not grow ({cause}), so it lacks the allocation sites, stacks or \
             names that came later; a normal exit writes a report that has them"
        );
        warnings.push(Warning::new(Warning::INCOMPLETE, message));
    }
    let (gap, detail) = (Warning::INCOMPLETE, Warning::DETAIL_LOST);
    let merged =
        "later ones were merged: totals are exact, but a small leak can hide beside a cache";
    let full = [
        if_full::<Source>(header, gap, "APIs", "calls of later ones were not recorded"),
        if_full::<Site>(header, gap, "allocation sites", merged),
        if_full::<History>(header, gap, "sites' histories", "later sites have no verdict"),
        if_full::<Note>(header, gap, "warnings", "later ones are missing"),
        if_full::<u8>(header, detail, "text", "later names are blank"),
        if_full::<Symbol>(header, detail, "symbols", "later ones are not listed"),
        if_full::<Module>(header, detail, "loaded files", "frames in later ones have no name"),
        if_full::<Address>(header, detail, "stack frames", "later stacks are short"),
        if_full::<SiteInRegion>(
            header,
            detail,
            "sites' regions",
            "later growth may name no region",
        ),
    ];
    warnings.extend(full.into_iter().flatten());
    warnings
}

fn if_full<R: Stored>(header: &Header, code: &str, noun: &str, loss: &str) -> Option<Warning> {
    let table = header.directory::<R>().filter(|table| table.refusals > 0)?;
    let used = table.used.separate_with_commas();
    Some(Warning::new(code, format!("the table of {noun} is full at {used}, so {loss}")))
}
