//! Names for code addresses, from the files on disk.
//!
//! This runs inside the watched process, which may be close to its memory limit, so no section is
//! ever mapped or held whole. [`elf`] finds a section, [`stream`] decompresses it, and [`reader`]
//! shows it to gimli through a [`window`] of a fixed size. Going back beyond the window means
//! decompressing from the start, so a module's addresses are looked up together, front to back.
//!
//! [`symbol_table`] gives the linker's names, and [`dwarf`] the source lines and inlined calls.
//! Both may be in a [`separate`] file.

mod dwarf;
mod elf;
mod lines;
mod names;
mod reader;
mod scopes;
mod separate;
mod split;
mod stream;
mod strings;
mod symbol_table;
#[cfg(test)]
mod tests;
mod window;

use crate::model::callers::is_runtime;
use crate::model::{Frame, FrameRole};
use dwarf::Files;
use elf::Elf;
use gimli::Reader as _;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A C++ name can run to pages.
const LONGEST_NAME: usize = 200;

/// A program or library, as it was when it was loaded.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Module<'a> {
    pub path: &'a str,
    /// In hexadecimal.
    pub build_id: Option<&'a str>,
}

#[derive(Clone, Copy)]
pub struct ReturnAddress<'a> {
    pub module: Option<Module<'a>>,
    /// A virtual address in the module's file.
    pub offset: u64,
}

/// For each offset, innermost first where calls were inlined.
type Frames = BTreeMap<u64, Vec<Frame>>;

/// By a module's path and build ID.
type Known = BTreeMap<(String, Option<String>), Frames>;

/// Every address that has been looked up. One that has no name has an empty frame.
#[derive(Default)]
pub struct Symbols(Mutex<Known>);

impl Module<'_> {
    fn key(self) -> (String, Option<String>) {
        (self.path.to_owned(), self.build_id.map(str::to_owned))
    }
}

impl Symbols {
    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn resolve<'a>(&self, addresses: impl Iterator<Item = ReturnAddress<'a>>) {
        let mut by_module: BTreeMap<Module, BTreeSet<u64>> = BTreeMap::new();
        for address in addresses {
            if let Some(module) = address.module {
                by_module.entry(module).or_default().insert(address.offset);
            }
        }
        let mut known = self.known();
        for (module, mut returns) in by_module {
            let known = known.entry(module.key()).or_default();
            returns.retain(|offset| !known.contains_key(offset));
            if !returns.is_empty() {
                known.extend(returns.iter().map(|&offset| (offset, vec![Frame::default()])));
                known.extend(
                    look_up(module, &returns, separate::SYSTEM_FOLDER.as_ref()).unwrap_or_default(),
                );
            }
        }
    }

    /// The address is to have been resolved.
    pub fn frames(&self, address: ReturnAddress, role: FrameRole) -> Vec<Frame> {
        let ReturnAddress { module, offset } = address;
        let known =
            module.and_then(|module| self.known().get(&module.key())?.get(&offset).cloned());
        let mut frames = known.unwrap_or_else(|| vec![Frame::default()]);
        for frame in &mut frames {
            frame.role = role;
            frame.module = module.map(|module| module.path.to_owned());
            frame.build_id = module.and_then(|module| module.build_id).map(str::to_owned);
            frame.offset = Some(offset);
        }
        frames
    }
}

/// The global variable that lies at an address of a module's file.
pub fn variable(module: Module, offset: u64) -> Option<String> {
    let elf =
        Elf::open(module.path.as_ref()).filter(|it| it.build_id.as_deref() == module.build_id)?;
    let (_, symbol) = symbol_table::names(&elf, &elf, &[offset].into()).next()?;
    named(&symbol).function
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
fn look_up(module: Module, returns: &BTreeSet<u64>, system: &Path) -> Option<Frames> {
    let elf = Elf::open(module.path.as_ref())?;
    if elf.build_id.as_deref() != module.build_id {
        return None;
    }
    // The C library is in every stack and never the place of a leak, so its lines are not worth
    // the time at exit.
    let is_wanted = elf.debug_section(".debug_info").is_empty()
        && !is_runtime(&Frame { module: Some(module.path.to_owned()), ..Frame::default() });
    let debug_file = is_wanted.then(|| separate::debug_file(&elf, system)).flatten();
    let debug = debug_file.as_ref().unwrap_or(&elf);
    let supplement = separate::supplement(debug, system);
    let files = Files { module: &elf, debug, supplement: supplement.as_ref() };
    // The byte before a return address is part of the call.
    let calls = returns.iter().filter_map(|offset| offset.checked_sub(1)).collect();
    let mut found: Frames = symbol_table::names(&elf, debug, &calls)
        .map(|(call, symbol)| (call + 1, vec![named(&symbol)]))
        .collect();
    for (call, source) in dwarf::source_frames(files, &calls) {
        let frames = source.into_iter().map(|frame| Frame {
            file: frame.file,
            line: frame.line,
            ..frame.function.as_deref().map(named).unwrap_or_default()
        });
        let mut frames: Vec<Frame> = frames.collect();
        if let (Some(last), Some([linked])) =
            (frames.last_mut(), found.get(&(call + 1)).map(Vec::as_slice))
        {
            // Tools that match on names see the symbol table's.
            last.symbol = linked.symbol.clone().or(linked.function.clone());
            last.function = last.function.take().or(linked.function.clone());
            last.symbol.take_if(|symbol| Some(&*symbol) == last.function.as_ref());
        }
        found.insert(call + 1, frames);
    }
    Some(found)
}
