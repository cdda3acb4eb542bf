//! The program and the libraries that the process has loaded, as their files describe them.
#![cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]

use super::target::{Mapping, Target};
use anyhow::Result;
use gputrack_apis::Family;
use object::elf::{PF_X, PT_LOAD};
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{LittleEndian, Object, ObjectSymbol, ReadCache};
use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::{FileExt, OpenOptionsExt};

const PAGE: u64 = 4096;
/// How the names of glibc's files begin, since 2.34 and before.
#[rustfmt::skip]
const GLIBC: [&str; 10] = [
    "libc.so", "ld-linux", "libm.so",
    "libc-2.", "ld-2.", "libm-2.", "libpthread.so", "libpthread-2.", "libdl.so", "libdl-2.",
];

#[derive(Default)]
pub struct Modules {
    pub has_shim: bool,
    pub has_gpu_library: bool,
    pub has_sanitizer: bool,
    /// Whether any `malloc` but glibc's is there.
    pub has_allocator: bool,
    pub glibc: Vec<Glibc>,
    /// The code of all the other files.
    pub other_code: Vec<Range<u64>>,
}

/// One of glibc's libraries, which are never unloaded.
pub struct Glibc {
    pub code: Range<u64>,
    pub functions: BTreeMap<String, u64>,
    /// The file's first page, which has its build ID, and where that is mapped.
    pub head: Bytes,
    /// What follows the code on its last page.
    pub padding: Bytes,
}

/// A part of a file, and its address in the process.
pub struct Bytes {
    pub address: u64,
    pub content: Vec<u8>,
}

impl Modules {
    pub fn of(target: &Target) -> Result<Self> {
        let (mappings, mut modules) = (target.mappings()?, Self::default());
        let mut first = None;
        for mapping in mappings.iter().filter(|it| it.name.starts_with('/')) {
            first = Some(mapping).filter(|it| it.offset == 0).or(first);
            if let Some(first) = first.filter(|it| mapping.is_code && it.name == mapping.name) {
                modules.add(target, first, mapping);
            }
        }
        Ok(modules)
    }

    fn add(&mut self, target: &Target, first: &Mapping, code: &Mapping) -> Option<()> {
        let path = first.name.trim_end_matches(" (deleted)");
        let name = path.rsplit('/').next()?;
        let has_stem = |stems: &[&str]| stems.iter().any(|stem| name.starts_with(stem));
        self.has_shim |= has_stem(&["libgputrack"]);
        self.has_sanitizer |= has_stem(&["vgpreload_"]);
        // Only root may open the first, which is right even if the file has been replaced.
        let Range { start, end } = first.range;
        let paths = [format!("map_files/{start:x}-{end:x}"), format!("root{path}")];
        let open = |path| File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path).ok();
        let file =
            paths.iter().map(|it| target.path(it)).filter(|it| it.is_file()).find_map(open)?;
        let cache = ReadCache::new(file.try_clone().ok()?);
        let elf = ElfFile64::<LittleEndian, _>::parse(&cache).ok()?;
        let table = elf.elf_dynamic_symbol_table();
        let strings = elf.elf_section_table().section(table.string_section()).ok()?;
        let strings = object::read::elf::SectionHeader::data(strings, LittleEndian, &cache).ok()?;
        let named = |symbol: &object::elf::Sym64<LittleEndian>| {
            let text = strings.get(symbol.st_name.get(LittleEndian) as usize..)?;
            std::ffi::CStr::from_bytes_until_nul(text).ok()?.to_str().ok()
        };
        let defined = || {
            let symbols = elf.dynamic_symbols().filter(|it| !it.is_undefined());
            symbols.filter_map(|it| Some((named(it.elf_symbol())?, it.address())))
        };
        let defines = |name: &str| defined().any(|it| it.0 == name);

        self.has_shim |= defines("gputrack_scan");
        self.has_sanitizer |= defines("__sanitizer_set_report_path");
        self.has_gpu_library |= Family::of_library(&[name], &defines, &[]).is_some();
        if !has_stem(&GLIBC) {
            self.has_allocator |= defines("malloc");
            self.other_code.push(code.range.clone());
            return Some(());
        }
        let mut loads =
            elf.elf_program_headers().iter().filter(|it| it.p_type(LittleEndian) == PT_LOAD);
        let text = loads.find(|it| it.p_flags(LittleEndian) & PF_X == PF_X)?;
        let read = |address, offset, length: u64| {
            let mut content = vec![0; length as usize];
            file.read_exact_at(&mut content, offset).ok().map(|()| Bytes { address, content })
        };
        let used = text.p_memsz(LittleEndian).next_multiple_of(16);
        let after = start + text.p_vaddr(LittleEndian) + used;
        let room = code.range.end.saturating_sub(after) % PAGE;
        self.glibc.push(Glibc {
            code: code.range.clone(),
            functions: defined().map(|(name, at)| (name.to_owned(), start + at)).collect(),
            head: read(start, 0, PAGE)?,
            padding: read(after, text.p_offset(LittleEndian) + used, room)?,
        });
        Some(())
    }
}
