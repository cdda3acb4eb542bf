//! Finds a statically linked runtime by the symbol table, and detours its functions.

use super::bindings::{Binding, Function};
use super::callbacks::Route;
use super::files::File;
use crate::arch::detour::{self, REACH, RESUME, STUB_SIZE};
use crate::elf::{Elf, Segments, strings_of, with_file, write_code};
use crate::sys::pages;
use gputrack_apis::{Family, STATIC_MARKERS, static_function};
use object::{Object, ObjectSymbol, SymbolKind};
use rustix::mm::{self, MapFlags, ProtFlags};
use std::ffi::CString;
use std::ops::Range;
use std::path::Path;

pub struct Linked {
    pub family: &'static Family,
    symbol: CString,
    /// In the file's addresses.
    code: Range<usize>,
}

/// The runtime's public functions in a file, if it has the build ID that is loaded.
pub fn find(path: &Path, build_id: Option<&[u8]>) -> Option<Vec<Linked>> {
    with_file(path, build_id, functions).filter(|linked| !linked.is_empty())
}

fn functions(elf: &Elf) -> Option<Vec<Linked>> {
    let names = strings_of(elf, elf.elf_symbol_table())?;
    let markers =
        STATIC_MARKERS.iter().filter(|name| memchr::memmem::find(names, name.as_bytes()).is_some());
    let ecosystems =
        Vec::from_iter(markers.filter_map(|name| Some(static_function(name)?.ecosystem)));
    if ecosystems.is_empty() {
        return None;
    }
    let functions =
        elf.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.is_definition());
    let linked = functions.filter_map(|symbol| {
        let (name, start) = (symbol.name().ok()?, symbol.address() as usize);
        let family = static_function(name).filter(|it| ecosystems.contains(&it.ecosystem))?;
        Some(Linked {
            family,
            symbol: CString::new(name).ok()?,
            code: start..start + symbol.size() as usize,
        })
    });
    let mut linked: Vec<Linked> = linked.collect();
    linked.sort_by_key(|function| function.code.start);
    linked.dedup_by_key(|function| function.code.start);
    Some(linked)
}

/// Executable memory within a jump of `span`. It is below, clear of where the heap grows.
fn map_near(span: &Range<usize>, length: usize) -> Option<usize> {
    (1..64).find_map(|step| {
        let wish = (span.start.checked_sub(length + (step * step) * 0x2_0000)?) & !0xffff;
        // SAFETY: without MAP_FIXED the address is only a wish.
        let got = unsafe {
            mm::mmap_anonymous(
                wish as *mut _,
                length,
                ProtFlags::READ | ProtFlags::EXEC,
                MapFlags::PRIVATE,
            )
        }
        .ok()?;
        if (got as usize).abs_diff(span.start) < REACH {
            return Some(got as usize);
        }
        // SAFETY: it was mapped just now.
        unsafe { pages::unmap(got.cast(), length) };
        None
    })
}

/// Detours the functions whose first instructions allow it. The rest are seen by what they ask of
/// the driver.
///
/// # Safety
/// None of the module's code may be running.
pub unsafe fn detour(
    linked: Vec<Linked>,
    bias: usize,
    segments: Segments,
    file: &'static File,
) -> Option<()> {
    let stubs = map_near(&segments.span(), linked.len() * STUB_SIZE)?;
    for (index, Linked { family, symbol, code }) in linked.into_iter().enumerate() {
        let (address, stub) = (bias + code.start, stubs + index * STUB_SIZE);
        let Some(code) =
            segments.bytes(address..bias + code.end).filter(|_| segments.is_code(address))
        else {
            continue;
        };
        let binding = Binding::new(
            Function { symbol, family: Some(family), file: Some(file) },
            Route::Api,
            stub + RESUME,
        )?;
        if let Some(plan) = detour::plan(code, address, stub, binding.thunk()) {
            // SAFETY: the stub is complete before anything leads to it, and then does what the
            // displaced instructions did.
            unsafe {
                write_code(stub, &plan.stub)
                    .and_then(|()| write_code(address + plan.offset, &plan.patch))
            }
            .ok()?;
        }
    }
    Some(())
}
