//! Names for code addresses, from the files on disk.

use crate::format::records::Address;
use crate::platform::LoadedFile;
use crate::report::{Frame, FrameRole};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol, ReadCache, SymbolKind};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;

/// A C++ name can run to pages.
const LONGEST_NAME: usize = 200;

pub struct Symbols<'a> {
    files: &'a [LoadedFile],
    /// Innermost first, where calls were inlined.
    known: HashMap<Address, Vec<Frame>>,
}

impl<'a> Symbols<'a> {
    pub fn resolve(files: &'a [LoadedFile], addresses: impl Iterator<Item = Address>) -> Self {
        let mut by_module: BTreeMap<usize, BTreeSet<u64>> = BTreeMap::new();
        for address in addresses {
            if let Some(module) = address.module() {
                by_module.entry(module).or_default().insert(address.offset());
            }
        }
        let mut known = HashMap::new();
        for (module, offsets) in by_module {
            let found =
                files.get(module).and_then(|file| look_up(file, &offsets)).unwrap_or_default();
            known.extend(
                found
                    .into_iter()
                    .map(|(offset, frames)| (Address::new(Some(module), offset), frames)),
            );
        }
        Self { files, known }
    }

    pub fn frames(&self, address: Address, role: FrameRole) -> Vec<Frame> {
        let file = address.module().and_then(|module| self.files.get(module));
        let mut frames =
            self.known.get(&address).cloned().unwrap_or_else(|| vec![Frame::default()]);
        for frame in &mut frames {
            frame.role = role;
            frame.module = file.map(|file| file.path.clone());
            frame.build_id = file.and_then(|file| file.build_id.clone());
            frame.offset = Some(address.offset());
        }
        frames
    }
}

fn named(symbol: &str) -> Frame {
    let function = addr2line::demangle_auto(symbol.into(), None);
    Frame {
        symbol: (function != symbol && symbol.len() <= 2 * LONGEST_NAME).then(|| symbol.to_owned()),
        function: Some(function.chars().take(LONGEST_NAME).collect()),
        ..Frame::default()
    }
}

/// None where the file is gone, or is no longer the one that was loaded.
fn look_up(file: &LoadedFile, returns: &BTreeSet<u64>) -> Option<BTreeMap<u64, Vec<Frame>>> {
    // A damaged ledger can name anything, and opening a FIFO would block.
    std::fs::metadata(&file.path).ok().filter(|metadata| metadata.is_file())?;
    let cache = ReadCache::new(File::open(&file.path).ok()?);
    let elf = ElfFile64::<Endianness, _>::parse(&cache).ok()?;
    let build_id = elf.build_id().ok()?.map(crate::files::hex);
    if build_id != file.build_id {
        return None;
    }
    // Only a symbol that spans the call counts: the nearest export of a stripped library is a lie.
    let mut found = BTreeMap::new();
    for symbol in
        elf.dynamic_symbols().chain(elf.symbols()).filter(|s| s.kind() == SymbolKind::Text)
    {
        let (start, end) = (symbol.address(), symbol.address().saturating_add(symbol.size()));
        for &offset in returns.range(start..=end).filter(|&&offset| offset > start) {
            found
                .entry(offset)
                .or_insert_with(|| vec![symbol.name().map(named).unwrap_or_default()]);
        }
    }
    if elf.has_debug_symbols()
        && let Ok(debug) = addr2line::Loader::new(&file.path)
    {
        for &offset in returns {
            let mut frames = source_frames(&debug, offset.saturating_sub(1));
            if let (Some(last), Some([linked])) =
                (frames.last_mut(), found.get(&offset).map(Vec::as_slice))
            {
                // Tools that match on names see the symbol table's.
                last.symbol = linked.symbol.clone().or(linked.function.clone());
                last.function = last.function.take().or(linked.function.clone());
                last.symbol.take_if(|symbol| Some(&*symbol) == last.function.as_ref());
            }
            found.extend((!frames.is_empty()).then_some((offset, frames)));
        }
    }
    Some(found)
}

fn source_frames(debug: &addr2line::Loader, address: u64) -> Vec<Frame> {
    let Ok(mut inlined) = debug.find_frames(address) else { return Vec::new() };
    let frames = std::iter::from_fn(|| inlined.next().ok()?).map(|frame| {
        let name = frame.function.as_ref().and_then(|function| function.raw_name().ok());
        Frame {
            file: frame.location.as_ref().and_then(|location| location.file).map(str::to_owned),
            line: frame.location.as_ref().and_then(|location| location.line),
            ..name.map(|name| named(&name)).unwrap_or_default()
        }
    });
    frames.collect()
}
