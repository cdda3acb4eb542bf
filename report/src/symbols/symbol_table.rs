//! The functions and variables that `.dynsym` and `.symtab` name.

use super::elf::Elf;
use gimli::Reader as _;
use object::LittleEndian as LE;
use object::elf::{self, Sym64};
use std::collections::{BTreeMap, BTreeSet};

/// Only a symbol that spans the address counts: the nearest export of a stripped library is a lie.
pub fn names(
    module: &Elf,
    debug: &Elf,
    addresses: &BTreeSet<u64>,
) -> impl Iterator<Item = (u64, String)> {
    let mut found = BTreeMap::new();
    let all = module.symbol_table(elf::SHT_SYMTAB).or_else(|| debug.symbol_table(elf::SHT_SYMTAB));
    for (mut symbols, names) in module.symbol_table(elf::SHT_DYNSYM).into_iter().chain(all) {
        let mut symbol = Sym64::<LE>::default();
        while symbols.read_slice(object::bytes_of_mut(&mut symbol)).is_ok() {
            if !matches!(symbol.st_type(), elf::STT_FUNC | elf::STT_GNU_IFUNC | elf::STT_OBJECT) {
                continue;
            }
            let start = symbol.st_value.get(LE);
            for &address in addresses.range(start..start.saturating_add(symbol.st_size.get(LE))) {
                found.entry(address).or_insert((names.clone(), symbol.st_name.get(LE)));
            }
        }
    }
    found.into_iter().filter_map(|(address, (names, offset))| {
        Some((address, String::from_utf8(names.string_at(offset as usize).ok()?).ok()?))
    })
}
