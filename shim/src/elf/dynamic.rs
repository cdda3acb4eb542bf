//! A module's dynamic section: its symbols and relocations.
//!
//! Looking a symbol up here allocates nothing and leaves `dlerror` alone, so it works inside the
//! very first malloc. The tables are trusted as far as the loader trusts them.

use super::LinkMap;
use crate::arch::ADDRESS_RELOCATIONS;
use libc::{Elf64_Rela, Elf64_Sym};
use std::ffi::CStr;
use std::slice;

pub mod tag {
    pub const NEEDED: i64 = 1;
    pub const PLTRELSZ: i64 = 2;
    pub const HASH: i64 = 4;
    pub const STRTAB: i64 = 5;
    pub const SYMTAB: i64 = 6;
    pub const RELA: i64 = 7;
    pub const RELASZ: i64 = 8;
    pub const INIT: i64 = 12;
    pub const SONAME: i64 = 14;
    pub const JMPREL: i64 = 23;
    pub const INIT_ARRAY: i64 = 25;
    pub const INIT_ARRAYSZ: i64 = 27;
    pub const GNU_HASH: i64 = 0x6fff_fef5;
    pub const VERSYM: i64 = 0x6fff_fff0;
    pub const RELACOUNT: i64 = 0x6fff_fff9;
}

pub const FUNCTION: u8 = 2;
const INDIRECT_FUNCTION: u8 = 10;
const OLD_VERSION: u16 = 0x8000;

#[repr(C)]
pub struct Entry {
    tag: i64,
    pub value: usize,
}

#[derive(Clone, Copy)]
pub struct Dynamic<'a> {
    pub map: &'a LinkMap,
    /// What to add to the section's addresses: the loader adjusts them only where it can write.
    pub adjustment: usize,
    strings: usize,
    symbols: *const Elf64_Sym,
    gnu_hash: Option<usize>,
}

#[derive(Clone, Copy)]
pub struct Symbol<'a> {
    pub index: usize,
    pub raw: &'a Elf64_Sym,
    dynamic: &'a Dynamic<'a>,
}

/// A word that the loader fills with a symbol's address.
pub struct Slot<'a> {
    pub address: usize,
    pub kind: u32,
    pub symbol: Symbol<'a>,
}

impl<'a> Symbol<'a> {
    pub fn name(&self) -> &'a CStr {
        self.dynamic.string(self.raw.st_name as usize)
    }

    pub fn is_defined(&self) -> bool {
        self.raw.st_shndx != 0
    }

    pub fn is_function(&self) -> bool {
        self.is_defined() && self.raw.st_info & 0xf == FUNCTION
    }

    pub fn is_indirect(&self) -> bool {
        self.is_defined() && self.raw.st_info & 0xf == INDIRECT_FUNCTION
    }

    pub fn address(&self) -> usize {
        self.dynamic.map.bias.wrapping_add(self.raw.st_value as usize)
    }

    /// Where a call to it goes.
    pub fn function(&self) -> usize {
        if !self.is_indirect() {
            return self.address();
        }
        // SAFETY: the module is loaded, and its functions are asked for only once it is relocated.
        crate::sys::keeping_errno(|| unsafe { crate::arch::resolve_ifunc(self.address()) })
    }
}

fn entries(map: &LinkMap) -> impl Iterator<Item = &Entry> {
    // SAFETY: the section is an array that ends with a tag of 0.
    (0..)
        .map(|index| unsafe { &*map.dynamic.cast::<Entry>().add(index) })
        .take_while(|entry| entry.tag != 0)
}

fn word(table: usize, index: usize) -> usize {
    // SAFETY: callers index a hash table as its header and chains direct, as the loader does.
    unsafe { (table as *const u32).add(index).read() as usize }
}

impl<'a> Dynamic<'a> {
    pub fn of(map: &'a LinkMap) -> Option<Self> {
        let value = |tag| entries(map).find(|entry| entry.tag == tag).map(|entry| entry.value);
        let adjustment = if value(tag::STRTAB)? < map.bias { map.bias } else { 0 };
        let address = |tag| value(tag).map(|value| value.wrapping_add(adjustment));
        let (strings, symbols) = (address(tag::STRTAB)?, address(tag::SYMTAB)? as *const _);
        Some(Self { map, adjustment, strings, symbols, gnu_hash: address(tag::GNU_HASH) })
    }

    pub fn entry(&self, tag: i64) -> Option<&'a Entry> {
        entries(self.map).find(|entry| entry.tag == tag)
    }

    fn value(&self, tag: i64) -> Option<usize> {
        self.entry(tag).map(|entry| entry.value)
    }

    pub fn address(&self, tag: i64) -> Option<usize> {
        self.value(tag).map(|value| value.wrapping_add(self.adjustment))
    }

    fn string(&self, offset: usize) -> &'a CStr {
        // SAFETY: the offset comes from this module's own tables.
        unsafe { CStr::from_ptr((self.strings + offset) as *const _) }
    }

    pub fn soname(&self) -> Option<&'a CStr> {
        self.value(tag::SONAME).map(|offset| self.string(offset))
    }

    pub fn needed(&self) -> impl Iterator<Item = &'a CStr> {
        entries(self.map)
            .filter(|entry| entry.tag == tag::NEEDED)
            .map(|entry| self.string(entry.value))
    }

    fn symbol(&self, index: usize) -> Symbol<'_> {
        // SAFETY: the index comes from this module's own tables.
        Symbol { index, raw: unsafe { &*self.symbols.add(index) }, dynamic: self }
    }

    /// The GNU hash table as: its buckets, their count, and its chains by symbol index.
    fn gnu_table(&self) -> Option<(usize, usize, usize)> {
        let table = self.gnu_hash?;
        let buckets = table + 16 + 8 * word(table, 2);
        Some((
            buckets,
            word(table, 0),
            (buckets + 4 * word(table, 0)).wrapping_sub(4 * word(table, 1)),
        ))
    }

    /// Every symbol, if the module defines any.
    pub fn symbols(&self) -> impl ExactSizeIterator<Item = Symbol<'_>> {
        let count = match self.gnu_table() {
            Some((buckets, count, chains)) => {
                let last_chain =
                    (0..count).map(|bucket| word(buckets, bucket)).max().filter(|&i| i > 0);
                last_chain
                    .and_then(|first| (first..).find(|&i| word(chains, i) & 1 != 0))
                    .map_or(0, |last| last + 1)
            }
            None => self.address(tag::HASH).map_or(0, |table| word(table, 1)),
        };
        (0..count).map(|index| self.symbol(index))
    }

    /// The default version of a symbol that this module defines.
    pub fn find(&self, name: &[u8]) -> Option<Symbol<'_>> {
        let is_it = |symbol: &Symbol| {
            // Compared by hand: a sanitizer may own strcmp, and not be ready yet.
            let text = (self.strings + symbol.raw.st_name as usize) as *const u8;
            // SAFETY: the comparison ends at the first difference, so at the terminator at the latest.
            let same = name
                .iter()
                .chain(&[0])
                .enumerate()
                .all(|(i, &byte)| byte == unsafe { text.add(i).read_volatile() });
            same && symbol.is_defined() && !self.is_old_version(symbol.index)
        };
        let Some((buckets, count, chains)) = self.gnu_table() else {
            return self.symbols().find(is_it);
        };
        let hash = name
            .iter()
            .fold(5381u32, |hash, &byte| hash.wrapping_mul(33).wrapping_add(byte.into()))
            as usize;
        let first = Some(word(buckets, hash.checked_rem(count)?)).filter(|&first| first > 0);
        std::iter::successors(first, |&index| (word(chains, index) & 1 == 0).then_some(index + 1))
            .filter(|&index| word(chains, index) | 1 == hash | 1)
            .map(|index| self.symbol(index))
            .find(is_it)
    }

    fn is_old_version(&self, index: usize) -> bool {
        // SAFETY: the table has an entry for each symbol.
        self.address(tag::VERSYM).is_some_and(
            |table| unsafe { (table as *const u16).add(index).read() } & OLD_VERSION != 0,
        )
    }

    /// Where a call to a function of this module goes.
    pub fn function(&self, name: &[u8]) -> Option<usize> {
        self.find(name).map(|symbol| symbol.function())
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot<'_>> {
        let table = |start, size| match self.address(start).zip(self.value(size)) {
            // SAFETY: the two entries give the place and size of an array of relocations.
            Some((start, size @ 1..)) => unsafe {
                slice::from_raw_parts(start as *const Elf64_Rela, size / size_of::<Elf64_Rela>())
            },
            _ => &[],
        };
        let data =
            table(tag::RELA, tag::RELASZ).iter().skip(self.value(tag::RELACOUNT).unwrap_or(0));
        data.chain(table(tag::JMPREL, tag::PLTRELSZ)).filter_map(|relocation| {
            let (kind, address) = (
                relocation.r_info as u32,
                self.map.bias.wrapping_add(relocation.r_offset as usize),
            );
            (ADDRESS_RELOCATIONS.contains(&kind)
                && relocation.r_addend == 0
                && address.is_multiple_of(8))
            .then(|| Slot {
                address,
                kind,
                symbol: self.symbol((relocation.r_info >> 32) as usize),
            })
        })
    }
}

impl Slot<'_> {
    pub fn value(&self) -> usize {
        // SAFETY: the loader writes to this aligned word, so it is mapped.
        unsafe { (self.address as *const usize).read_volatile() }
    }
}
