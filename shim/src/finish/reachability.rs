//! Lost or still referenced: a conservative search for pointers to what piles up.
//!
//! Every private page that has been written to counts as a root, but for the shim's own.

use super::freed_chunks::Mark;
use super::last_state::LastState;
use super::lost_blocks::{self, Blocks};
use super::lost_objects::{Allocations, Objects};
use super::memory::Memory;
use super::roots::roots;
use super::targets::Target;
use super::written_pages::WrittenPages;
use super::{in_flight, in_use};
use crate::bind::modules;
use crate::record::handles::registry;
use crate::record::system::mappings;
use crate::record::{Allocation, BLOCKS, ledger, outside};
use crate::sys::pages;
use gputrack_ledger::RESOURCES;
use gputrack_ledger::{History, Site, SiteId};
use gputrack_report::{Resource, Warning};
use std::ops::Range;
use std::time::{Duration, Instant};

const TIME_LIMIT: Duration = Duration::from_secs(2);
const WORD: usize = size_of::<usize>();
const CHUNK: usize = 256 << 10;
const PAGES_AT_ONCE: usize = 4096;
/// Where a pointer can be, also in CPython's digits. It spares most words a lookup.
const ADDRESSES: Range<usize> = 1 << 16..1 << 54;
/// So many lost objects are no leak.
const A_HANDFUL: usize = 8;

struct Search {
    blocks: Blocks,
    objects: Objects,
    memory: Memory,
    written: WrittenPages,
    mark: Option<Mark>,
    buffer: Vec<usize>,
    deadline: Instant,
}

/// Counts into the ledger the lost and the referenced among these sites' blocks, and among the
/// application's objects. Out of time, it says nothing.
///
/// # Safety
/// Recording must have ended, and nothing else may be reading the ledger.
pub unsafe fn record(sites: &[SiteId], threads: LastState) -> Option<()> {
    // SAFETY: the caller's promise.
    let site = |id: SiteId| unsafe { &mut *ledger::record::<Site>(id.index()) };
    let history = |id: SiteId| {
        // SAFETY: the caller's promise.
        site(id).history.index().map(|index| unsafe { &mut *ledger::record::<History>(index) })
    };
    // What points to managed memory is often in managed memory, which is never read.
    let is_managed = |id| RESOURCES.get(usize::from(site(id).resource)) == Some(&Resource::Managed);
    let mut objects: Vec<(usize, Allocations)> = registry::take_applications_objects();
    objects.retain(|(_, allocations)| {
        !allocations[1].and_then(Allocation::site).is_some_and(is_managed)
    });
    if sites.is_empty() && objects.is_empty() {
        return None;
    }

    let (mut search, end) = (Search::new(sites, objects, threads.workers_stacks)?, ledger::now());
    for object in in_use::find(&search.objects, &threads.arguments, end) {
        // A handle is often the only pointer to its library's record of it.
        search.blocks.see(!search.objects.hold(object), None);
    }
    if search.run().is_none() {
        if search.objects.unreferenced() > A_HANDFUL {
            let message = "the search for lost objects ran out of time, so a leak that had stopped may pass for a cache";
            ledger::note(Warning::SEARCH_CUT_SHORT, message);
        }
        return None;
    }
    search.objects.hold_heads_of_freed_lists();
    let mut results: Vec<_> = search.blocks.results().chain(search.objects.results()).collect();
    in_flight::excuse(&mut results, &threads.running, end, |id| {
        (*site(id), history(id).map(|history| history.cohorts.dead).unwrap_or_default())
    });
    for (allocation, is_referenced) in results {
        let Some(own) = allocation.site() else { continue };
        for id in [own, site(own).total] {
            *if is_referenced { &mut site(id).referenced } else { &mut site(id).lost } += 1;
            if let Some(history) = history(id).filter(|_| !is_referenced) {
                history.cohorts.of(allocation.birth()).lost += 1;
            }
        }
    }
    Some(())
}

impl Search {
    fn new(
        sites: &[SiteId],
        objects: Vec<(usize, Allocations)>,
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
        // Room that is not used is never touched.
        let most = BLOCKS.shares();
        let mut blocks = Vec::with_capacity(if sites.is_empty() { 0 } else { most });
        let mut vendors = Vec::with_capacity(if objects.is_empty() { 0 } else { most });
        BLOCKS.drain(|start, allocation| {
            if allocation.site().is_some_and(|site| is_wanted.get(site.index()) == Some(&true)) {
                blocks.push(lost_blocks::target(start, allocation));
            }
            if !objects.is_empty() && allocation.is_block() && !outside::owns(allocation) {
                vendors.push(Target { start, size: allocation.size() as usize, about: () });
            }
        });
        let elsewhere = elsewhere.into_iter().map(target).collect();
        Some(Self {
            blocks: Blocks::new(blocks),
            objects: Objects::new(objects, [vendors, elsewhere]),
            memory: Memory::open()?,
            written: WrittenPages::open(),
            mark: Mark::find(),
            buffer: vec![0; CHUNK / WORD],
            deadline: Instant::now() + TIME_LIMIT,
        })
    }

    /// It is over early once everything has been met.
    fn run(&mut self) -> Option<()> {
        for root in roots()? {
            for start in root.clone().step_by(PAGES_AT_ONCE * pages::size()) {
                if self.blocks.unreached == 0 && self.objects.unreferenced() == 0 {
                    return Some(());
                }
                self.scan_root(start..root.end.min(start + PAGES_AT_ONCE * pages::size()))?;
                while let Some(block) = self.blocks.next_unvisited() {
                    self.read(block.start..block.end & !(WORD - 1), false)?;
                }
            }
        }
        Some(())
    }

    fn scan_root(&mut self, root: Range<usize>) -> Option<()> {
        let mut at = root.start;
        for run in self.written.among(&root).chunk_by(|a, b| a == b) {
            let end = at + run.len() * pages::size();
            if run[0] {
                self.read(at..end, true)?;
            }
            at = end;
        }
        (Instant::now() < self.deadline).then_some(())
    }

    fn read(&mut self, range: Range<usize>, is_root: bool) -> Option<()> {
        for start in range.clone().step_by(CHUNK) {
            let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut self.buffer);
            let count = self.memory.read(start, &mut bytes[..(range.end - start).min(CHUNK)]);
            self.look_at(start, count / WORD, is_root);
            (Instant::now() < self.deadline).then_some(())?;
        }
        Some(())
    }

    /// The buffer has so many words, which are from `start`.
    fn look_at(&mut self, start: usize, count: usize, is_root: bool) {
        let (words, mut stale_until) = (&self.buffer[..count], 0);
        let own = words.as_ptr() as usize..words.as_ptr() as usize + CHUNK;
        for (first, run) in (0..).step_by(64).zip(words.chunks(64)) {
            let mut bits = sift(run, &self.blocks, &self.objects, self.mark);
            while bits != 0 {
                let index = first + bits.trailing_zeros() as usize;
                bits &= bits - 1;
                if let Some(length) = self.mark.and_then(|mark| mark.words_after(words, index)) {
                    let chunk = &words[index..words.len().min(index + 1 + length)];
                    stale_until =
                        index + if self.objects.are_in_a_list(chunk) { 0 } else { chunk.len() };
                }
                let (word, place) = (words[index], start + index * WORD);
                if ADDRESSES.contains(&word) && !own.contains(&place) {
                    self.blocks.see(word, is_root.then_some(place));
                    if index >= stale_until {
                        self.objects.see(word, place);
                    }
                }
            }
        }
    }
}

/// A bit for each of up to 64 words that needs a closer look. Pointers come at random, so a branch
/// on each word would cost more than all these tests.
fn sift(words: &[usize], blocks: &Blocks, objects: &Objects, mark: Option<Mark>) -> u64 {
    words.iter().rev().fold(0, |bits, &word| {
        let may_hit = ADDRESSES.contains(&word) & (blocks.may_hold(word) | objects.may_hold(word));
        bits << 1 | u64::from(may_hit | mark.is_some_and(|mark| mark.is(word)))
    })
}
