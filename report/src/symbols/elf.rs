//! Finds a file's build ID and sections. `object::File` would read the symbol tables whole.

use super::reader::Reader;
use super::stream::{Compression, Extent};
use super::window::Window;
use object::elf::{self, FileHeader64, SectionHeader64};
use object::read::elf::{FileHeader, SectionHeader, SectionTable};
use object::{LittleEndian as LE, ReadCache};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// How much of a compressed `.debug_info` is kept: enough for all but the very largest units.
pub const INFO_WINDOW: usize = 8 << 20;
/// The same for the other sections, of which a unit has much less.
const WINDOW: usize = 2 << 20;

pub struct Elf {
    pub path: PathBuf,
    pub build_id: Option<String>,
    file: Rc<File>,
    sections: Vec<(Vec<u8>, SectionHeader64<LE>)>,
}

impl Elf {
    pub fn open(path: &Path) -> Option<Self> {
        // A damaged file can name anything, and opening a FIFO would block.
        path.metadata().ok().filter(|metadata| metadata.is_file())?;
        let file = Rc::new(File::open(path).ok()?);
        let data = ReadCache::new(&*file);
        let header = FileHeader64::<LE>::parse(&data).ok()?;
        let table = header.sections(header.endian().ok()?, &data).ok()?;
        let sections = table.iter().map(|section| {
            (table.section_name(LE, section).unwrap_or_default().to_owned(), *section)
        });
        let (sections, build_id) = (sections.collect(), build_id(&table, &data));
        Some(Self { path: path.to_owned(), build_id, file, sections })
    }

    /// The CRC-32 of the whole file.
    pub fn checksum(&self) -> Option<u32> {
        let whole = Extent { file: self.file.clone(), range: 0..self.file.metadata().ok()?.len() };
        let mut reader = flate2::CrcReader::new(whole);
        io::copy(&mut reader, &mut io::sink()).ok()?;
        Some(reader.crc().sum())
    }

    /// Empty if there is no such section.
    pub fn debug_section(&self, name: &str) -> Reader {
        let find = |name: &str| self.sections.iter().find(|(known, _)| known == name.as_bytes());
        let capacity = if name.starts_with(".debug_info") { INFO_WINDOW } else { WINDOW };
        let reader = match find(name) {
            Some((_, section)) => self.reader(section, capacity),
            None => find(&name.replacen(".debug", ".zdebug", 1))
                .and_then(|(_, section)| self.zdebug_reader(section, capacity)),
        };
        reader.unwrap_or_default()
    }

    /// The symbols of the table of this type, and their names.
    pub fn symbol_table(&self, kind: elf::SectionType) -> Option<(Reader, Reader)> {
        let (_, symbols) = self.sections.iter().find(|(_, section)| section.sh_type(LE) == kind)?;
        let (_, names) = self.sections.get(symbols.link(LE).0)?;
        Some((self.reader(symbols, WINDOW)?, self.reader(names, WINDOW)?))
    }

    fn extent(&self, section: &SectionHeader64<LE>) -> Option<Extent> {
        let (start, size) = section.file_range(LE)?;
        Some(Extent { file: self.file.clone(), range: start..start.checked_add(size)? })
    }

    fn reader(&self, section: &SectionHeader64<LE>, capacity: usize) -> Option<Reader> {
        let mut stored = self.extent(section)?;
        let (mut compression, mut size) = (None, section.sh_size(LE) as usize);
        if let Some((header, start, _)) =
            section.compression(LE, &ReadCache::new(&*self.file)).ok()?
        {
            compression = Some(match header.ch_type.get(LE) {
                elf::ELFCOMPRESS_ZLIB => Compression::Zlib,
                elf::ELFCOMPRESS_ZSTD => Compression::Zstd,
                _ => return None,
            });
            (stored.range.start, size) = (start, header.ch_size.get(LE) as usize);
        }
        Some(Reader::new(Window::new(stored, compression, size, capacity), size))
    }

    /// GNU's older format: a magic word and the size, then zlib.
    fn zdebug_reader(&self, section: &SectionHeader64<LE>, capacity: usize) -> Option<Reader> {
        let mut stored = self.extent(section)?;
        let mut header = [0; 12];
        stored.read_exact(&mut header).ok()?;
        let size = u64::from_be_bytes(header.strip_prefix(b"ZLIB")?.try_into().ok()?) as usize;
        Some(Reader::new(Window::new(stored, Some(Compression::Zlib), size, capacity), size))
    }
}

type Data<'a> = &'a ReadCache<&'a File>;

fn build_id<'a>(
    sections: &SectionTable<'a, FileHeader64<LE>, Data<'a>>,
    data: Data<'a>,
) -> Option<String> {
    let notes = sections.iter().filter_map(|section| section.notes(LE, data).ok()?);
    notes
        .flat_map(|notes| notes.map_while(Result::ok))
        .find(|note| note.name() == elf::ELF_NOTE_GNU && note.n_type(LE) == elf::NT_GNU_BUILD_ID)
        .map(|note| gputrack_ledger::files::hex(note.desc()))
}
