//! Finds the sections of a ledger of version 1.

use super::layout::{Header, Record, SECTIONS};
use super::records::{Site, StackRecord};
use super::tally::History;
use crate::format::error::Error;
use crate::format::records::{Address, Description, Module, Note, Row, Sample, Stripe, Symbol};
use crate::format::snapshot::Strings;
use crate::format::table::Records;

pub struct Sections<'a> {
    pub description: Description,
    pub strings: Strings<'a>,
    pub notes: Records<'a, Note>,
    pub rows: Records<'a, Row>,
    pub symbols: Records<'a, Symbol>,
    pub modules: Records<'a, Module>,
    pub samples: Records<'a, Sample>,
    pub stripes: Records<'a, Stripe>,
    pub frames: Records<'a, Address>,
    pub sites: SiteSections<'a>,
}

/// The sections whose records later versions have replaced.
pub struct SiteSections<'a> {
    pub sites: Records<'a, Site>,
    pub histories: Records<'a, History>,
    pub stacks: Records<'a, StackRecord>,
}

fn find<'a, R: Record>(header: &Header, ledger: &'a [u8]) -> Result<Records<'a, R>, Error> {
    let mut sections = header.sections.iter().take(header.section_count as usize);
    let section = sections
        .find(|section| section.tag == SECTIONS[R::SECTION].tag)
        .ok_or(Error::Damaged("a section is missing"))?;
    let stride = section.record_size as usize;
    let whole = ledger
        .get(section.offset as usize..)
        .and_then(|rest| rest.get(..stride * section.capacity as usize))
        .ok_or(Error::Truncated)?;
    let used = &whole[..stride * section.used.min(section.capacity) as usize];
    Records::new(vec![used.into()], stride)
}

impl<'a> Sections<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let header: &Header = &bytemuck::pod_read_unaligned(
            bytes.get(..size_of::<Header>()).ok_or(Error::Truncated)?,
        );
        let strings = Strings(find(header, bytes)?);
        Ok(Self {
            description: strings.description(header.description)?,
            strings,
            notes: find(header, bytes)?,
            rows: find(header, bytes)?,
            symbols: find(header, bytes)?,
            modules: find(header, bytes)?,
            samples: find(header, bytes)?,
            stripes: find(header, bytes)?,
            frames: find(header, bytes)?,
            sites: SiteSections {
                sites: find(header, bytes)?,
                histories: find(header, bytes)?,
                stacks: find(header, bytes)?,
            },
        })
    }
}
