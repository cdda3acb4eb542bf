//! A module's program headers: where it lies, its build ID and its unwind tables.

use super::LinkMap;
use crate::sys::pages::{self, Reader};
use libc::{
    Elf64_Ehdr, Elf64_Phdr, PF_R, PF_W, PF_X, PT_DYNAMIC, PT_GNU_EH_FRAME, PT_LOAD, PT_NOTE,
};
use std::ops::Range;
use std::slice;

const BUILD_ID: u32 = 3;
/// `.eh_frame_hdr` version 1, pointing to `.eh_frame` with a 32-bit relative offset.
const USUAL_UNWIND_HEADER: [u8; 2] = [1, 0x1b];

#[derive(Clone, Copy)]
pub struct Segments<'a> {
    bias: usize,
    headers: &'a [Elf64_Phdr],
}

impl<'a> Segments<'a> {
    pub fn of(map: &'a LinkMap) -> Option<Self> {
        let with_headers = |start: usize, count: usize| {
            // SAFETY: the kernel or an ELF header says that they are there, and they are readable.
            let headers = pages::is_readable(start)
                .then(|| unsafe { slice::from_raw_parts(start as *const _, count) })?;
            let segments = Self { bias: map.bias, headers };
            segments
                .of_kind(PT_DYNAMIC)
                .any(|dynamic| dynamic.start == map.dynamic_section())
                .then_some(segments)
        };
        let from_file_start = |start: usize| {
            Reader::default().read::<[u8; 4]>(start).filter(|magic| magic == b"\x7fELF")?;
            // SAFETY: it starts a mapped ELF file.
            let header = unsafe { &*(start as *const Elf64_Ehdr) };
            with_headers(start + header.e_phoff as usize, header.e_phnum.into())
        };
        // SAFETY: it only reads the auxiliary vector.
        let auxiliary = |key| unsafe { libc::getauxval(key) as usize };
        from_file_start(map.bias)
            .or_else(|| with_headers(auxiliary(libc::AT_PHDR), auxiliary(libc::AT_PHNUM)))
            .or_else(|| {
                // SAFETY: all zero is a valid `Dl_info`, and dladdr only fills it in.
                let info = unsafe {
                    let mut info: libc::Dl_info = std::mem::zeroed();
                    libc::dladdr(map.dynamic_section() as *const _, &mut info);
                    info
                };
                from_file_start(info.dli_fbase as usize)
            })
    }

    fn range(&self, header: &Elf64_Phdr) -> Range<usize> {
        let start = self.bias.wrapping_add(header.p_vaddr as usize);
        start..start + header.p_memsz as usize
    }

    fn of_kind(&self, kind: u32) -> impl Iterator<Item = Range<usize>> {
        self.headers
            .iter()
            .filter(move |header| header.p_type == kind)
            .map(|header| self.range(header))
    }

    /// The loaded segment that holds `address`, if it has this permission.
    fn holding(&self, address: usize, flag: u32) -> Option<Range<usize>> {
        let loaded = self
            .headers
            .iter()
            .filter(|header| header.p_type == PT_LOAD && header.p_flags & flag != 0);
        loaded.map(|header| self.range(header)).find(|range| range.contains(&address))
    }

    pub fn span(&self) -> Range<usize> {
        self.of_kind(PT_LOAD)
            .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
            .unwrap_or_default()
    }

    /// The segments that the loader has relocated.
    pub fn data(&self) -> impl Iterator<Item = Range<usize>> {
        let is_data = |header: &&Elf64_Phdr| header.p_type == PT_LOAD && header.p_flags & PF_W != 0;
        self.headers.iter().filter(is_data).map(|header| self.range(header))
    }

    /// The addresses of their aligned words.
    pub fn data_words(&self) -> impl Iterator<Item = usize> {
        self.data().flat_map(|it| (it.start.next_multiple_of(8)..it.end).step_by(8))
    }

    /// The word at `address`, if that is in the module.
    pub fn word(&self, address: usize) -> Option<usize> {
        let bytes = self.bytes(address..address.checked_add(size_of::<usize>())?)?;
        bytemuck::try_pod_read_unaligned(bytes).ok()
    }

    pub fn is_code(&self, address: usize) -> bool {
        self.holding(address, PF_X).is_some()
    }

    /// The part of `range` that is in the readable segment where it starts.
    pub fn bytes(&self, range: Range<usize>) -> Option<&'a [u8]> {
        let end = self.holding(range.start, PF_R)?.end.min(range.end);
        // SAFETY: the segment is mapped and readable for as long as the module is loaded.
        Some(unsafe {
            slice::from_raw_parts(range.start as *const u8, end.checked_sub(range.start)?)
        })
    }

    pub fn build_id(&self) -> Option<&'a [u8]> {
        self.of_kind(PT_NOTE).find_map(|segment| {
            let mut notes = self.bytes(segment)?;
            loop {
                let [name, data, kind]: [u32; 3] = bytemuck::pod_read_unaligned(notes.get(..12)?);
                let data_start = 12 + (name as usize).next_multiple_of(4);
                if kind == BUILD_ID && notes.get(12..16)? == b"GNU\0" {
                    return notes.get(data_start..data_start + data as usize);
                }
                notes = notes.get(data_start + (data as usize).next_multiple_of(4)..)?;
            }
        })
    }

    /// `.eh_frame_hdr`, and from `.eh_frame` to the end of its segment.
    pub fn unwind_tables(&self) -> Option<[Range<usize>; 2]> {
        let header = self.bytes(self.of_kind(PT_GNU_EH_FRAME).next()?)?;
        let offset: i32 =
            bytemuck::pod_read_unaligned(header.strip_prefix(&USUAL_UNWIND_HEADER)?.get(2..6)?);
        let start = (header.as_ptr() as usize + 4).wrapping_add_signed(offset as isize);
        let place = |bytes: &[u8]| bytes.as_ptr() as usize..bytes.as_ptr() as usize + bytes.len();
        Some([place(header), place(self.bytes(start..usize::MAX)?)])
    }
}
