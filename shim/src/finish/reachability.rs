//! Lost or still referenced: a conservative search for pointers to the blocks that pile up.
//!
//! Every private writable page that is in memory counts as a root, except the blocks themselves,
//! which count once they are reached. Memory is read through the kernel, so it cannot fault.

use super::memory::Memory;
use crate::record::{BLOCKS, ledger};
use crate::sys::{pages, proc_file};
use gputrack_core::internal::{Site, SiteId};
use std::collections::BTreeMap;
use std::ops::Range;
use std::time::{Duration, Instant};

const TIME_LIMIT: Duration = Duration::from_secs(2);
const STRETCHES: usize = 1 << 16;
const STRETCH: usize = 256;
const UNREACHED: u16 = u16::MAX;
const WORD: usize = size_of::<usize>();
const CHUNK: usize = 256 << 10;

struct Block {
    /// Inverted, or this list would reference them all.
    start: usize,
    size: u32,
    site: SiteId,
    /// How far into it the nearest pointer that was found points, or [`UNREACHED`].
    reached_at: u16,
}

impl Block {
    fn range(&self) -> Range<usize> {
        !self.start..!self.start + self.size.max(1) as usize
    }
}

struct Search {
    /// By address.
    blocks: Vec<Block>,
    /// Whether any block is in a stretch of addresses, folded; it spares most words a search.
    occupied: Box<[bool; STRETCHES]>,
    unvisited: Vec<usize>,
    memory: Memory,
    buffer: Vec<usize>,
    deadline: Instant,
}

/// Counts each site's lost and referenced blocks into the ledger. Out of time, it says nothing.
pub fn record(sites: &[SiteId]) -> Option<()> {
    let mut is_wanted = vec![false; sites.iter().max()?.index() + 1];
    sites.iter().for_each(|site| is_wanted[site.index()] = true);
    let mut blocks = Vec::with_capacity(BLOCKS.len());
    BLOCKS.drain(|start, charge| {
        if let Some(site) = charge.site().filter(|site| is_wanted.get(site.index()) == Some(&true))
        {
            let size = u32::try_from(charge.size()).unwrap_or(u32::MAX);
            blocks.push(Block { start, size, site, reached_at: UNREACHED });
        }
    });
    blocks.sort_unstable_by_key(|block| !block.start);
    let memory = Memory::open()?;
    let (buffer, deadline) = (vec![0; CHUNK / WORD], Instant::now() + TIME_LIMIT);
    let mut occupied = bytemuck::zeroed_box::<[bool; STRETCHES]>();
    for Range { start, end } in blocks.iter().map(Block::range) {
        (start / STRETCH..=end / STRETCH)
            .take(STRETCHES)
            .for_each(|index| occupied[index % STRETCHES] = true);
    }
    let mut search = Search { blocks, occupied, unvisited: Vec::new(), memory, buffer, deadline };
    for root in roots()? {
        search.scan_root(root)?;
    }
    while let Some(index) = search.unvisited.pop() {
        search.scan(search.blocks[index].range())?;
    }
    let usual = usual_offsets(&search.blocks);
    for block in search.blocks {
        let is_referenced = block.reached_at == 0
            || usual.get(&block.site).is_some_and(|usual| usual.1 == block.reached_at);
        // SAFETY: recording has stopped, so nobody else writes to sites.
        let site = unsafe { &mut *ledger::record::<Site>(block.site.index()) };
        *if is_referenced { &mut site.referenced } else { &mut site.lost } += 1;
    }
    Some(())
}

/// For each site, how often its commonest offset was pointed to, and that offset. A container points
/// to the same place in each of its blocks; stale pointers in freed memory point all over them.
fn usual_offsets(blocks: &[Block]) -> BTreeMap<SiteId, (usize, u16)> {
    let (mut counts, mut usual) = (BTreeMap::new(), BTreeMap::new());
    for &Block { site, reached_at: offset, .. } in
        blocks.iter().filter(|block| block.reached_at != UNREACHED)
    {
        let count = *counts.entry((site, offset)).and_modify(|count| *count += 1).or_insert(1);
        let best = usual.entry(site).or_insert((0, 0));
        *best = (count, offset).max(*best);
    }
    usual
}

/// Reading a device's mapping can hang, or move memory off the GPU.
fn roots() -> Option<Vec<Range<usize>>> {
    let maps = std::fs::read(proc_file("maps")).ok()?;
    let root = |line: &str| {
        let mut fields = line.split_whitespace();
        let ((start, end), permissions, path) =
            (fields.next()?.split_once('-')?, fields.next()?, fields.nth(3).unwrap_or_default());
        let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        let is_device = ["/dev/", "/sys/", "anon_inode:", "/dmabuf"]
            .iter()
            .any(|start| path.starts_with(start));
        (permissions.starts_with("rw") && permissions.ends_with('p') && !is_device).then_some(range)
    };
    Some(String::from_utf8_lossy(&maps).lines().filter_map(root).collect())
}

impl Search {
    /// The resident parts of `root` that lie between the blocks.
    fn scan_root(&mut self, root: Range<usize>) -> Option<()> {
        let page = pages::size();
        let mut resident = [0u8; 4096];
        for start in root.clone().step_by(resident.len() * page) {
            let length = (root.end - start).min(resident.len() * page);
            // SAFETY: there is a byte for each page asked about.
            if unsafe { libc::mincore(start as *mut _, length, resident.as_mut_ptr()) } != 0 {
                resident.fill(1);
            }
            let mut at = start;
            for run in resident[..length.div_ceil(page)].chunk_by(|a, b| a & 1 == b & 1) {
                let end = at + run.len() * page;
                if run[0] & 1 != 0 {
                    self.read(at..end, true)?;
                }
                at = end;
            }
            (Instant::now() < self.deadline).then_some(())?;
        }
        Some(())
    }

    fn scan(&mut self, range: Range<usize>) -> Option<()> {
        self.read(range.start..range.end & !(WORD - 1), false)
    }

    fn read(&mut self, range: Range<usize>, is_root: bool) -> Option<()> {
        let (lowest, highest) = (self.blocks.first()?.start, !self.blocks.last()?.range().end);
        let own = self.buffer.as_ptr() as usize..self.buffer.as_ptr() as usize + CHUNK;
        for start in range.clone().step_by(CHUNK) {
            let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut self.buffer);
            let count = self.memory.read(start, &mut bytes[..(range.end - start).min(CHUNK)]);
            for index in 0..count / WORD {
                let (place, value) = (start + index * WORD, self.buffer[index]);
                if self.occupied[value / STRETCH % STRETCHES]
                    && (highest..=lowest).contains(&!value)
                    && !own.contains(&place)
                    && !(is_root && self.block_at(place).is_some())
                {
                    self.reach(value);
                }
            }
            (Instant::now() < self.deadline).then_some(())?;
        }
        Some(())
    }

    fn block_at(&self, address: usize) -> Option<usize> {
        let index = self.blocks.partition_point(|block| !block.start <= address).checked_sub(1)?;
        self.blocks[index].range().contains(&address).then_some(index)
    }

    fn reach(&mut self, pointer: usize) -> Option<()> {
        let last = self.block_at(pointer)?;
        let Range { start, end } = self.blocks[last].range();
        // glibc's free lists point at the next chunk's header, which shares a block's last word.
        if pointer != start && pointer.is_multiple_of(16) && pointer + WORD >= end {
            return None;
        }
        // A block that realloc has shared out is here once for each share.
        for index in (0..=last).rev() {
            let block = Some(&mut self.blocks[index]).filter(|block| block.start == !start)?;
            self.unvisited.extend((block.reached_at == UNREACHED).then_some(index));
            block.reached_at =
                block.reached_at.min((pointer - start).min(usize::from(UNREACHED - 1)) as u16);
        }
        Some(())
    }
}
