//! A ledger as it was read, in this release's records.

use super::error::Error;
use super::history::History;
use super::holder::Holder;
use super::layout::{Directory, Header, PLANS, Stored};
use super::live_set::{Failure, LiveSet, Reservation};
use super::losses::{self, Event};
use super::marks::ClockMarks;
use super::python_line::PythonLine;
use super::records::{Address, Description, Module, Note, Sample, Shard, Symbol, Text};
use super::regions::{RegionName, SiteInRegion};
use super::site::Site;
use super::source::Source;
use super::standby::{Standby, Stretch};
use super::table::Records;
use super::timeline::{Point, PoolLevel};
use crate::Warning;
use std::borrow::Cow;

pub struct Snapshot<'a> {
    pub description: Description,
    /// Whether the writer got as far as its report.
    pub exited: bool,
    /// Whether it is known to have ended with status 0.
    pub succeeded: bool,
    /// What is missing, beyond what the notes say.
    pub losses: Vec<Warning>,
    pub strings: Strings<'a>,
    pub notes: Records<'a, Note>,
    pub sources: Records<'a, Source>,
    pub symbols: Records<'a, Symbol>,
    pub modules: Records<'a, Module>,
    pub samples: Records<'a, Sample>,
    pub shards: Records<'a, Shard>,
    pub sites: Records<'a, Site>,
    pub histories: Records<'a, History>,
    pub frames: Records<'a, Address>,
    pub python_lines: Records<'a, PythonLine>,
    pub points: Records<'a, Point>,
    pub pool_levels: Records<'a, PoolLevel>,
    pub clock_marks: Records<'a, ClockMarks>,
    pub region_names: Records<'a, RegionName>,
    pub sites_in_regions: Records<'a, SiteInRegion>,
    pub holders: Records<'a, Holder>,
    pub peaks: Records<'a, LiveSet>,
    pub failures: Records<'a, Failure>,
    pub reservations: Records<'a, Reservation>,
    pub standby: Records<'a, Standby>,
    pub stretches: Records<'a, Stretch>,
}

/// The table of text.
#[derive(Clone)]
pub struct Strings<'a>(pub(super) Records<'a, u8>);

/// Gives the first so many bytes of a table's extent. None where the writer could not save it.
pub type Extents<'a, 'b> =
    &'b dyn Fn(&Directory, usize, usize) -> Result<Option<Cow<'a, [u8]>>, Error>;

struct Reader<'a, 'b> {
    header: &'b Header,
    extents: Extents<'a, 'b>,
    unsaved: u64,
}

impl<'a> Reader<'a, '_> {
    /// A table that the writer did not have is empty.
    fn table<R: Stored>(&mut self) -> Result<Records<'a, R>, Error> {
        let Some(table) = self.header.directory::<R>() else { return Ok(Records::owned(&[])) };
        let (mut left, mut extents) = (u64::from(table.used), Vec::new());
        while left > 0 && extents.len() < table.extents.len() {
            let count = left.min(u64::from(table.first) << extents.len());
            let bytes = count * u64::from(table.record_size);
            let Some(extent) = (self.extents)(table, extents.len(), bytes as usize)? else { break };
            extents.push(extent);
            left -= count;
        }
        self.unsaved += left;
        Records::new(extents, table.record_size as usize)
    }
}

impl<'a> Snapshot<'a> {
    /// Reads a ledger of this release's version, wherever its extents are.
    pub fn from_extents(header: &Header, extents: Extents<'a, '_>) -> Result<Self, Error> {
        // Every version has the tables up to that of frames.
        if !PLANS[..=Address::TABLE].iter().all(|plan| header.has_table(plan.tag)) {
            return Err(Error::Damaged("a table is missing"));
        }
        let mut reader = Reader { header, extents, unsaved: 0 };
        let strings = Strings(reader.table()?);
        Ok(Self {
            description: strings.description(header.description)?,
            exited: Event::Exited.is_in(header),
            succeeded: Event::Succeeded.is_in(header),
            strings,
            notes: reader.table()?,
            sources: reader.table()?,
            symbols: reader.table()?,
            modules: reader.table()?,
            samples: reader.table()?,
            shards: reader.table()?,
            sites: reader.table()?,
            histories: reader.table()?,
            frames: reader.table()?,
            python_lines: reader.table()?,
            points: reader.table()?,
            pool_levels: reader.table()?,
            clock_marks: reader.table()?,
            region_names: reader.table()?,
            sites_in_regions: reader.table()?,
            holders: reader.table()?,
            peaks: reader.table()?,
            failures: reader.table()?,
            reservations: reader.table()?,
            standby: reader.table()?,
            stretches: reader.table()?,
            losses: losses::warnings(header, reader.unsaved),
        })
    }

    pub fn text(&self, text: Text) -> String {
        self.strings.get(text)
    }

    /// None where it is empty.
    pub fn optional_text(&self, text: Text) -> Option<String> {
        Some(self.text(text)).filter(|text| !text.is_empty())
    }

    /// What the writer noted, and what the ledger lacks.
    pub fn warnings(&self) -> Vec<Warning> {
        let notes = self.notes.iter();
        let notes = notes.map(|note| Warning::new(&self.text(note.code), self.text(note.message)));
        notes.chain(self.losses.iter().cloned()).collect()
    }

    pub fn history_of(&self, site: &Site) -> Option<History> {
        self.histories.get(site.history.index()?)
    }
}

impl Strings<'_> {
    fn bytes(&self, text: Text) -> Vec<u8> {
        let (first, count) = (text.offset as usize, text.len as usize);
        self.0
            .in_one_piece(first, count)
            .map_or_else(|| self.0.range(first, count).collect(), Vec::from)
    }

    /// A name, path or message; none is longer than a path can be.
    pub fn get(&self, text: Text) -> String {
        String::from_utf8_lossy(&self.bytes(Text { len: text.len.min(4096), ..text })).into_owned()
    }

    pub(super) fn description(&self, text: Text) -> Result<Description, Error> {
        serde_json::from_slice(&self.bytes(text))
            .map_err(|_| Error::Damaged("the process's description is unreadable"))
    }
}
