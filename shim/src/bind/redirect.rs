//! Points a library's exported symbols at thunks, so that the loader itself hands those out.
//!
//! The symbols are edited in a private copy, and the library's `DT_SYMTAB` is turned to that: the
//! original can share a segment with code.

use super::bindings::{Binding, Function};
use super::callbacks::Route;
use super::files::File;
use crate::elf::{Dynamic, FUNCTION, Segments, Symbol, Writer, tag};
use crate::notes;
use gputrack_apis::Family;
use gputrack_report::Warning;
use libc::Elf64_Sym;

pub struct Redirects {
    /// What the loader now reads; it must stay until the library is unloaded.
    symbols: Vec<Elf64_Sym>,
    /// In the order of their symbols.
    bindings: Vec<&'static Binding>,
    /// The real functions, by address.
    functions: Vec<(std::ops::Range<usize>, &'static Binding)>,
}

impl Redirects {
    /// None if `route` wants none of the functions. `earlier` is from the file's last loading.
    pub fn make(
        dynamic: &Dynamic,
        segments: Segments,
        file: Option<&'static File>,
        earlier: Option<&Redirects>,
        route: impl Fn(&str) -> Option<(Option<&'static Family>, Route)>,
    ) -> Option<Self> {
        let mut this = Self { symbols: Vec::new(), bindings: Vec::new(), functions: Vec::new() };
        let library = file.map_or("a library", |file| &file.path);
        let mut wrapped = Vec::new();
        for symbol in dynamic.symbols().filter(|s| s.is_function() || s.is_indirect()) {
            let Some((family, route)) = symbol.name().to_str().ok().and_then(&route) else {
                continue;
            };
            let known =
                earlier.and_then(|earlier| earlier.bindings.get(this.bindings.len()).copied());
            let known = known.filter(|binding| *binding.function().symbol == *symbol.name());
            let new = || {
                Binding::new(Function { symbol: symbol.name().to_owned(), family, file }, route, 0)
            };
            let Some(binding) = known.or_else(new) else { break };
            this.add(&symbol, binding);
            wrapped.push((symbol.index, binding.thunk().wrapping_sub(dynamic.map.bias)));
        }
        if wrapped.is_empty() {
            return None;
        }
        this.functions.sort_by_key(|(range, _)| range.start);
        this.symbols = dynamic.symbols().map(|symbol| *symbol.raw).collect();
        for (index, value) in wrapped {
            let symbol = &mut this.symbols[index];
            // A thunk is a plain function, even where it stands for an IFUNC.
            (symbol.st_value, symbol.st_info) = (value as u64, symbol.st_info & 0xf0 | FUNCTION);
        }
        let place = &raw const dynamic.entry(tag::SYMTAB)?.value as usize;
        let copy = (this.symbols.as_ptr() as usize).wrapping_sub(dynamic.adjustment);
        // SAFETY: the copy is as good a symbol table as the original, and lives as long as the module.
        if unsafe { Writer::new(segments).write(place, copy) }.is_none() {
            notes::add(
                Warning::CALLS_NOT_SEEN,
                format!("the system forbids patching {library}, so some of its calls are not seen"),
            );
            this.symbols.clear();
        }
        Some(this)
    }

    fn add(&mut self, symbol: &Symbol, binding: &'static Binding) {
        let start = symbol.function();
        // An IFUNC's size is that of its resolver.
        let size = if symbol.is_indirect() { 0 } else { symbol.raw.st_size as usize };
        binding.retarget(start);
        self.bindings.push(binding);
        self.functions.push((start..start + size.max(1), binding));
    }

    /// False once the module has been replaced by a fresh load of the same file.
    pub fn are_in_force(&self, dynamic: &Dynamic) -> bool {
        self.symbols.is_empty()
            || dynamic.address(tag::SYMTAB) == Some(self.symbols.as_ptr() as usize)
    }

    pub fn at(&self, address: usize) -> impl Iterator<Item = &'static Binding> {
        let first = self.functions.partition_point(|(range, _)| range.start < address);
        self.functions[first..]
            .iter()
            .take_while(move |(range, _)| range.start == address)
            .map(|entry| entry.1)
    }

    pub fn holding(&self, address: usize) -> Option<&'static Binding> {
        let next = self.functions.partition_point(|(range, _)| range.start <= address);
        let (range, binding) = self.functions.get(next.checked_sub(1)?)?;
        range.contains(&address).then_some(binding)
    }
}
