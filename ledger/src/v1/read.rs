//! Finds the sections of a ledger of version 1.

use super::counters::History;
use super::records::{Site, StackRecord};
use crate::error::Error;
use crate::records::{Address, Description, Module, Note, Sample, Shard, Symbol, Text};
use crate::snapshot::Strings;
use crate::source::Source;
use crate::table::Records;
use bytemuck::{Pod, Zeroable};

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Header {
    magic: [u8; 8],
    version: u32,
    section_count: u32,
    description: Text,
    sections: [Section; 32],
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Section {
    tag: [u8; 4],
    record_size: u32,
    offset: u32,
    capacity: u32,
    used: u32,
    reserved: u32,
}

pub struct Sections<'a> {
    pub description: Description,
    pub strings: Strings<'a>,
    pub notes: Records<'a, Note>,
    pub sources: Records<'a, Source>,
    pub symbols: Records<'a, Symbol>,
    pub modules: Records<'a, Module>,
    pub samples: Records<'a, Sample>,
    pub shards: Records<'a, Shard>,
    pub frames: Records<'a, Address>,
    pub sites: Records<'a, Site>,
    pub histories: Records<'a, History>,
    pub stacks: Records<'a, StackRecord>,
}

fn find<'a, R: Pod>(
    header: &Header,
    ledger: &'a [u8],
    tag: &[u8; 4],
) -> Result<Records<'a, R>, Error> {
    let mut sections = header.sections.iter().take(header.section_count as usize);
    let section = sections
        .find(|section| section.tag == *tag)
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
        let strings = Strings(find(header, bytes, b"TEXT")?);
        Ok(Self {
            description: strings.description(header.description)?,
            strings,
            notes: find(header, bytes, b"NOTE")?,
            sources: find(header, bytes, b"ROWS")?,
            symbols: find(header, bytes, b"SYMS")?,
            modules: find(header, bytes, b"MODS")?,
            samples: find(header, bytes, b"TOTL")?,
            shards: find(header, bytes, b"CALL")?,
            frames: find(header, bytes, b"FRAM")?,
            sites: find(header, bytes, b"SITE")?,
            histories: find(header, bytes, b"HIST")?,
            stacks: find(header, bytes, b"STAK")?,
        })
    }
}
