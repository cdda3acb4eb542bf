//! Numbers the regions' names, in a table of fixed size.

use super::ids;
use crate::notes;
use crate::sys::on_side_stack;
use crate::sys::pages::Reader;
use gputrack_ledger::{MAX_REGION_NAMES, OTHER_REGIONS};
use gputrack_report::Warning;
use std::hash::BuildHasher;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU16, AtomicUsize};

/// In bytes.
const LONGEST: usize = 200;
const CUT: &str = "...";
const UNNAMED: &str = "(no name)";

/// So many names that differ only by their IDs are kept apart. They may be a model's layers.
const MOST_ALIKE: usize = 64;
/// The report names so many of the patterns that names were merged under.
const MOST_WARNINGS: usize = 4;

/// A place in the table.
#[derive(Clone, Copy, PartialEq)]
pub struct NameId(pub u16);

#[derive(Clone, Copy)]
pub struct Name {
    bytes: [u8; LONGEST],
    length: usize,
}

/// It is written before its number is published, and only `alike` changes after that.
struct Entry {
    bytes: [AtomicU8; LONGEST],
    length: AtomicU8,
    pattern: AtomicU16,
    /// For a pattern, how many names have been offered that fit it, until that is too many.
    alike: AtomicUsize,
}

static ENTRIES: [Entry; MAX_REGION_NAMES] = [const {
    Entry {
        bytes: [const { AtomicU8::new(0) }; LONGEST],
        length: AtomicU8::new(0),
        pattern: AtomicU16::new(0),
        alike: AtomicUsize::new(0),
    }
}; MAX_REGION_NAMES];
static ADDED: AtomicUsize = AtomicUsize::new(0);

/// The names' numbers by their hashes. It is never more than half full.
static INDEX: [AtomicU16; 2 * MAX_REGION_NAMES] =
    [const { AtomicU16::new(0) }; 2 * MAX_REGION_NAMES];

#[inline(always)]
pub fn any() -> bool {
    ADDED.load(Relaxed) > 0
}

pub fn all() -> impl Iterator<Item = NameId> {
    (NameId::OTHERS.0..).map(NameId).take(1 + ADDED.load(Relaxed))
}

impl Name {
    const EMPTY: Self = Self { bytes: [0; LONGEST], length: 0 };

    fn of(text: &str) -> Self {
        let mut name = Self::EMPTY;
        name.push(text.as_bytes());
        name
    }

    /// The C string at an address, which may be null.
    pub fn at(address: usize) -> Self {
        Self::read(address, |name, byte: u8| name.push(&[byte]))
    }

    /// The same for one of `wchar_t`.
    pub fn wide_at(address: usize) -> Self {
        Self::read(address, |name, code: u32| {
            let character = char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER);
            name.push(character.encode_utf8(&mut [0; 4]).as_bytes());
        })
    }

    fn read<C: bytemuck::Pod + PartialEq>(address: usize, push: impl Fn(&mut Self, C)) -> Self {
        // SAFETY: the caller is handing this string over, so it has not been unmapped.
        let (memory, mut name) = (unsafe { Reader::of_live_objects() }, Self::EMPTY);
        let at = |index: usize| memory.read(address.wrapping_add(index * size_of::<C>()));
        for character in (0..).map_while(at).take_while(|&found: &C| found != C::zeroed()) {
            if name.length == LONGEST {
                name.mark_as_cut();
                break;
            }
            push(&mut name, character);
        }
        if name.length == 0 { Self::of(UNNAMED) } else { name }
    }

    fn mark_as_cut(&mut self) {
        let starts_character = |at: &usize| self.bytes[*at] & 0xc0 != 0x80;
        self.length = (0..=LONGEST - CUT.len()).rfind(starts_character).unwrap_or(0);
        self.push(CUT.as_bytes());
    }

    fn push(&mut self, bytes: &[u8]) {
        for (place, byte) in self.bytes.iter_mut().skip(self.length).zip(bytes) {
            (*place, self.length) = (*byte, self.length + 1);
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length.min(LONGEST)]
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.bytes()).into_owned()
    }

    /// Its number, or that of the name that it is merged under.
    pub fn id(&self) -> NameId {
        self.find().or_else(|| self.add_or_merge()).unwrap_or_else(|| {
            static HAS_WARNED: AtomicBool = AtomicBool::new(false);
            warn_once(&HAS_WARNED, Warning::REGIONS_MERGED, || {
                format!(
                    "there is room for {MAX_REGION_NAMES} names of regions, so later ones are \
                     counted together as `{OTHER_REGIONS}`"
                )
            });
            NameId::OTHERS
        })
    }

    pub fn hash(&self) -> u64 {
        rustc_hash::FxBuildHasher.hash_one(self.bytes())
    }

    fn cells(&self) -> impl Iterator<Item = &'static AtomicU16> {
        let first = self.hash() as usize % INDEX.len();
        INDEX[first..].iter().chain(&INDEX[..first])
    }

    fn is(&self, id: NameId) -> bool {
        id.entry().bytes().eq(self.bytes().iter().copied())
    }

    fn find(&self) -> Option<NameId> {
        let taken = self.cells().map(|cell| NameId(cell.load(Acquire)));
        taken.take_while(|&id| id != NameId::NONE).find(|&id| self.is(id))
    }

    fn add_or_merge(&self) -> Option<NameId> {
        let mut blanked = Self::EMPTY;
        if !ids::blank_out(self.bytes(), |piece| blanked.push(piece)) {
            return self.add(NameId::NONE);
        }
        let pattern = blanked.find().or_else(|| blanked.add(NameId::NONE))?;
        let one_more = |alike| (alike <= MOST_ALIKE).then_some(alike + 1);
        match pattern.entry().alike.fetch_update(Relaxed, Relaxed, one_more) {
            Ok(MOST_ALIKE) => warn_of_merging(&blanked),
            Ok(_) => return self.add(pattern).or(Some(pattern)),
            Err(_) => {}
        }
        Some(pattern)
    }

    fn add(&self, pattern: NameId) -> Option<NameId> {
        let one_more = |added| (NameId::FIRST + added < MAX_REGION_NAMES).then_some(added + 1);
        let added = ADDED.fetch_update(Relaxed, Relaxed, one_more).ok()?;
        let id = NameId((NameId::FIRST + added) as u16);
        let entry = id.entry();
        entry.bytes.iter().zip(self.bytes()).for_each(|(place, &byte)| place.store(byte, Relaxed));
        entry.length.store(self.length as u8, Relaxed);
        entry.pattern.store(pattern.0, Relaxed);
        // Another thread may be adding the same name.
        self.cells().find_map(|cell| match cell.compare_exchange(0, id.0, AcqRel, Acquire) {
            Ok(_) => Some(id),
            Err(other) => Some(NameId(other)).filter(|&other| self.is(other)),
        })
    }
}

impl Entry {
    fn bytes(&self) -> impl Iterator<Item = u8> {
        self.bytes.iter().take(self.length.load(Relaxed).into()).map(|byte| byte.load(Relaxed))
    }
}

impl NameId {
    /// That of a region which is not counted.
    pub const NONE: Self = Self(0);
    const OTHERS: Self = Self(1);
    const FIRST: usize = 2;

    pub fn index(self) -> usize {
        usize::from(self.0) % MAX_REGION_NAMES
    }

    fn entry(self) -> &'static Entry {
        &ENTRIES[self.index()]
    }

    pub fn name(self) -> Name {
        let mut name = if self == Self::OTHERS { Name::of(OTHER_REGIONS) } else { Name::EMPTY };
        self.entry().bytes().for_each(|byte| name.push(&[byte]));
        name
    }

    /// The same name with `*` for its IDs, if it has any.
    pub fn pattern(self) -> Option<Self> {
        Some(Self(self.entry().pattern.load(Relaxed))).filter(|&pattern| pattern != Self::NONE)
    }
}

#[cold]
fn warn_of_merging(pattern: &Name) {
    static WARNINGS: AtomicUsize = AtomicUsize::new(0);
    let earlier = WARNINGS.fetch_add(1, Relaxed);
    let message = || match earlier {
        MOST_WARNINGS => "regions with other such names were merged in the same way".to_owned(),
        _ => format!(
            "over {MOST_ALIKE} regions' names differ only by a number or an ID, so they are \
             counted together as `{}`",
            pattern.text()
        ),
    };
    if earlier <= MOST_WARNINGS {
        on_side_stack(|| notes::add(Warning::REGIONS_MERGED, message()));
    }
}

pub(super) fn warn_once(has_warned: &AtomicBool, code: &str, message: impl FnOnce() -> String) {
    if !has_warned.load(Relaxed) && !has_warned.swap(true, Relaxed) {
        on_side_stack(|| notes::add(code, message()));
    }
}
