//! Lost or still referenced: a conservative search for pointers to what piles up.
//!
//! Every private writable page that is in memory counts as a root.

use super::lost_blocks::{self, Blocks};
use super::lost_objects::{Charges, Objects};
use super::memory::Memory;
use super::targets::Target;
use crate::bind::modules;
use crate::record::{BLOCKS, Charge, handles, ledger, mappings};
use crate::sys::{pages, proc_file};
use gputrack_core::internal::{History, Site, SiteId};
use gputrack_core::ledger::records::RESOURCES;
use gputrack_core::report::Resource;
use std::ops::Range;
use std::time::{Duration, Instant};

const TIME_LIMIT: Duration = Duration::from_secs(2);
const WORD: usize = size_of::<usize>();
const CHUNK: usize = 256 << 10;

struct Search {
    blocks: Blocks,
    objects: Objects,
    memory: Memory,
    buffer: Vec<usize>,
    deadline: Instant,
}

/// Counts into the ledger the lost and the referenced among these sites' blocks, and among the
/// application's objects. Out of time, it says nothing.
///
/// # Safety
/// Recording must have ended, and nothing else may be reading the ledger.
pub unsafe fn record(sites: &[SiteId], workers_stacks: Vec<Range<usize>>) -> Option<()> {
    // SAFETY: the caller's promise.
    let site = |id: SiteId| unsafe { &mut *ledger::record::<Site>(id.index()) };
    // What points to managed memory is often in managed memory, which is never read.
    let is_managed = |id| RESOURCES.get(usize::from(site(id).resource)) == Some(&Resource::Managed);
    let mut objects: Vec<(usize, Charges)> = handles::applications_objects();
    objects.retain(|(_, charges)| !charges[1].and_then(Charge::site).is_some_and(is_managed));
    if sites.is_empty() && objects.is_empty() {
        return None;
    }

    let mut search = Search::new(sites, objects, workers_stacks)?;
    for root in roots()? {
        // With no block to look for, it is over once the last object is found.
        if !(sites.is_empty() && search.objects.are_all_referenced()) {
            search.scan_root(root)?;
        }
    }
    while let Some(block) = search.blocks.next_unvisited() {
        search.read(block.start..block.end & !(WORD - 1), false)?;
    }

    for (charge, is_referenced) in search.blocks.results().chain(search.objects.results()) {
        let Some(own) = charge.site() else { continue };
        for id in [own, site(own).total] {
            let site = site(id);
            *if is_referenced { &mut site.referenced } else { &mut site.lost } += 1;
            if let Some(history) = site.history.index().filter(|_| !is_referenced) {
                // SAFETY: the caller's promise.
                unsafe {
                    (*ledger::record::<History>(history)).cohorts.of(charge.birth()).lost += 1
                };
            }
        }
    }
    Some(())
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
    fn new(
        sites: &[SiteId],
        objects: Vec<(usize, Charges)>,
        stacks: Vec<Range<usize>>,
    ) -> Option<Self> {
        let mut is_wanted = vec![false; sites.iter().max().map_or(0, |last| last.index() + 1)];
        sites.iter().for_each(|site| is_wanted[site.index()] = true);
        let libraries = modules::with(|modules| Some(modules.vendors_spans().collect::<Vec<_>>()))?;
        let mut elsewhere: Vec<_> = [stacks, libraries, mappings::ranges()].concat();
        // A library that a call loaded is among the mappings too.
        elsewhere.sort_by_key(|range| range.start);
        elsewhere.dedup_by(|next, last| next.end <= last.end);
        let target =
            |range: Range<usize>| Target { start: !range.start, size: range.len(), about: () };
        let (mut blocks, mut vendors): (Vec<_>, Vec<_>) =
            (Vec::new(), elsewhere.into_iter().map(target).collect());
        BLOCKS.drain(|start, charge| {
            if charge.site().is_some_and(|site| is_wanted.get(site.index()) == Some(&true)) {
                blocks.push(lost_blocks::target(start, charge));
            }
            if !objects.is_empty() && charge.is_block() {
                vendors.push(Target { start, size: charge.size() as usize, about: () });
            }
        });
        Some(Self {
            blocks: Blocks::new(blocks),
            objects: Objects::new(objects, vendors),
            memory: Memory::open()?,
            buffer: vec![0; CHUNK / WORD],
            deadline: Instant::now() + TIME_LIMIT,
        })
    }

    /// The resident parts of `root`.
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

    fn read(&mut self, range: Range<usize>, is_root: bool) -> Option<()> {
        let own = self.buffer.as_ptr() as usize..self.buffer.as_ptr() as usize + CHUNK;
        for start in range.clone().step_by(CHUNK) {
            let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut self.buffer);
            let count = self.memory.read(start, &mut bytes[..(range.end - start).min(CHUNK)]);
            for (place, &word) in (start..).step_by(WORD).zip(&self.buffer[..count / WORD]) {
                if word != 0 && !own.contains(&place) {
                    self.blocks.see(word, is_root.then_some(place));
                    self.objects.see(word, place);
                }
            }
            (Instant::now() < self.deadline).then_some(())?;
        }
        Some(())
    }
}
