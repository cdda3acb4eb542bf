//! Reads the ledger: the file that the shim keeps up to date while the program runs.
//!
//! [`read_report`] and [`Ledger`] read every version. The layout and the [`records`] that are
//! offered here are those of version 1, in which a [`Ledger`] also shows a later one, without
//! its sites' histories.

pub use crate::format::error::Error;
pub use crate::format::read::is_ledger;
pub use crate::format::records::MAGIC;
pub use crate::format::table::Records;
pub use crate::format::v1::layout::{Header, Record, SECTIONS, SIZE, Section, VERSION};
pub use crate::ledger_file::has_writer;

/// The ledger's records. All zero bytes is a valid, empty value of each.
pub mod records {
    pub use crate::format::records::*;
    pub use crate::format::v1::records::*;
}

/// How a site's figures change as blocks come and go.
pub mod tally {
    pub use crate::format::v1::tally::*;
}

use crate::format::snapshot::Snapshot;
use crate::format::{read, v1};
use crate::report::Report;
use records::{Address, Description, Module, Note, Row, Sample, Site, StackRecord, Stripe};
use records::{Symbol, Text};
use std::path::Path;
use tally::History;

/// The report of a ledger file, with the verdicts as they stand.
pub fn read_report(path: &Path) -> Result<Report, Error> {
    Ok(crate::ledger_file::read_document(path)?.report)
}

pub struct Ledger<'a> {
    pub description: Description,
    pub notes: Records<'a, Note>,
    pub rows: Records<'a, Row>,
    pub symbols: Records<'a, Symbol>,
    pub modules: Records<'a, Module>,
    pub samples: Records<'a, Sample>,
    pub stripes: Records<'a, Stripe>,
    pub sites: Records<'a, Site>,
    pub histories: Records<'a, History>,
    pub stacks: Records<'a, StackRecord>,
    pub frames: Records<'a, Address>,
    pub(crate) snapshot: Snapshot<'a>,
}

impl<'a> Ledger<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let snapshot = read::parse(bytes)?;
        let v1::read::SiteSections { sites, histories, stacks } = match read::version(bytes)? {
            ..=VERSION => v1::read::Sections::parse(bytes)?.sites,
            _ => v1::migrate::downgrade(&snapshot),
        };
        Ok(Self {
            description: snapshot.description.clone(),
            notes: snapshot.notes.clone(),
            rows: snapshot.rows.clone(),
            symbols: snapshot.symbols.clone(),
            modules: snapshot.modules.clone(),
            samples: snapshot.samples.clone(),
            stripes: snapshot.stripes.clone(),
            sites,
            histories,
            stacks,
            frames: snapshot.frames.clone(),
            snapshot,
        })
    }

    /// A name, path or message; none is longer than a path can be.
    pub fn text(&self, text: Text) -> String {
        self.snapshot.text(text)
    }

    /// The same, where empty means absent.
    pub fn optional_text(&self, text: Text) -> Option<String> {
        self.snapshot.optional_text(text)
    }

    pub fn history_of(&self, site: &Site) -> Option<History> {
        self.histories.get(usize::from(site.history).checked_sub(1)?)
    }
}
