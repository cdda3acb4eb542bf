//! A site's figures in version 1, and the arithmetic that ends its last cycle.
//!
//! Time is the source's call number. *Cycle* `n` lasts from the start of call `n` to the start of
//! the next, and its *level* is what the site holds when it ends, so an object that is created and
//! released in turn never shows. A *rise* is a cycle that ends higher than every earlier one.

use bytemuck::{Pod, Zeroable};

pub const BUCKETS: usize = 48;
const MARKS: usize = 24;
const LATEST: usize = 10;

/// One rise.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Mark {
    pub call: u64,
    /// All GPU calls made by then.
    pub process_call: u64,
    pub level: u64,
    pub blocks: u32,
    /// How many calls had added to the site. Unlike `call`, it is exact across threads.
    pub feeds: u32,
    /// Which rise this is, from 1.
    pub index: u32,
    /// The longest wait for a rise since the mark before.
    pub gap: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Counters {
    pub level: u64,
    /// The cycle that last changed the level.
    pub cycle: u64,
    /// The level and call of the latest rise.
    pub peak: u64,
    pub peak_call: u64,
    /// The level and call of the first rise.
    pub first_level: u64,
    pub first_call: u64,
    /// Blocks ever added.
    pub born: u64,
    /// All GPU calls made by the latest birth.
    pub process_call: u64,
    /// How much the level has fallen since the program began to exit.
    pub fall_at_exit: i64,
    pub blocks: u32,
    pub new_peaks: u32,
    pub(super) feeds: u32,
    pub(super) last_feeder: u32,
}

/// A stretch of `1 << shift` cycles.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Bucket {
    /// The level of its last cycle, and of its lowest.
    pub level: u64,
    pub low: u64,
    /// What is still alive of the blocks born in it.
    pub survivors: u64,
}

/// What has been given back since the latest rise.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Releases {
    pub total: u64,
    pub by_library: u64,
    /// The most that one call gave back, and that call's source.
    pub largest: u64,
    pub largest_source: u32,
    current_serial: u32,
    current: u64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct History {
    /// The first cycle whose births are in the buckets.
    pub since: u64,
    pub freed_by_workers: u64,
    pub releases: Releases,
    pub shift: u32,
    /// `marks` has every `1 << mark_shift`-th rise.
    mark_shift: u32,
    mark_count: u32,
    longest_gap: u32,
    pub buckets: [Bucket; BUCKETS],
    marks: [Mark; MARKS],
    latest: [Mark; LATEST],
}

impl Counters {
    /// Ends the open cycle, if `call` begins a later one.
    pub fn advance(&mut self, history: Option<&mut History>, call: u64) {
        if call <= self.cycle {
            return;
        }
        let risen = (self.level > self.peak).then(|| self.rise());
        if let Some(history) = history {
            if let Some(mark) = risen {
                history.mark(mark);
            }
            history.hold(self.level, self.cycle, call);
        }
        self.cycle = call;
    }

    fn rise(&mut self) -> Mark {
        let gap = u32::try_from(self.cycle.saturating_sub(self.peak_call)).unwrap_or(u32::MAX);
        if self.new_peaks == 0 {
            (self.first_level, self.first_call) = (self.level, self.cycle);
        }
        (self.peak, self.peak_call) = (self.level, self.cycle);
        self.new_peaks = self.new_peaks.saturating_add(1);
        let Self { level, blocks, feeds, process_call, .. } = *self;
        Mark { call: self.cycle, process_call, level, blocks, feeds, index: self.new_peaks, gap }
    }
}

impl History {
    /// The bucket that holds a cycle.
    pub fn bucket_of(&self, call: u64) -> usize {
        (call.saturating_sub(1) >> (self.shift & 63)) as usize
    }

    /// The cycles of a bucket, as the one before its first, and its last.
    pub fn span_of(&self, bucket: usize) -> (u64, u64) {
        let width = 1u64 << (self.shift & 63);
        (width.saturating_mul(bucket as u64), width.saturating_mul(bucket as u64 + 1))
    }

    /// Records that cycles `from..to` all ended at `level`.
    fn hold(&mut self, level: u64, from: u64, to: u64) {
        while self.bucket_of(to) >= BUCKETS {
            self.widen(from);
        }
        if from >= to {
            return;
        }
        for index in self.bucket_of(from)..=self.bucket_of(to - 1) {
            let untouched = self.span_of(index).0 >= from.saturating_sub(1);
            let bucket = &mut self.buckets[index];
            bucket.low = if untouched { level } else { bucket.low.min(level) };
            bucket.level = level;
        }
    }

    /// Merges the buckets in pairs. Cycles from `open` on have no level yet.
    fn widen(&mut self, open: u64) {
        for index in 0..BUCKETS / 2 {
            let (mut merged, second) = (self.buckets[2 * index], self.buckets[2 * index + 1]);
            merged.survivors = merged.survivors.saturating_add(second.survivors);
            if self.span_of(2 * index + 1).0 < open.saturating_sub(1) {
                (merged.level, merged.low) = (second.level, merged.low.min(second.low));
            }
            self.buckets[index] = merged;
        }
        self.buckets[BUCKETS / 2..].fill(Bucket::default());
        self.shift = (self.shift & 63) + 1;
    }

    fn mark(&mut self, mark: Mark) {
        self.releases = Releases::default();
        self.latest[mark.index as usize % LATEST] = mark;
        self.longest_gap = self.longest_gap.max(mark.gap);
        let nth = mark.index.wrapping_sub(self.marks[0].index);
        if self.mark_count > 0 && nth.trailing_zeros() < self.mark_shift {
            return;
        }
        if self.mark_count as usize >= MARKS {
            for index in 1..MARKS / 2 {
                let gap = self.marks[2 * index].gap.max(self.marks[2 * index - 1].gap);
                self.marks[index] = Mark { gap, ..self.marks[2 * index] };
            }
            self.longest_gap = self.longest_gap.max(self.marks[MARKS - 1].gap);
            self.mark_count = (MARKS / 2) as u32;
            self.mark_shift = self.mark_shift.saturating_add(1);
        }
        let gap = std::mem::take(&mut self.longest_gap);
        self.marks[self.mark_count as usize] = Mark { gap, ..mark };
        self.mark_count += 1;
    }

    /// The rises on record, in order: evenly spread over all of them, then each of the latest.
    /// Marks that a torn write has put out of order are left out.
    pub fn rises(&self) -> Vec<Mark> {
        let spread = self.marks.iter().take(self.mark_count as usize);
        let mut all: Vec<Mark> = spread.chain(&self.latest).copied().collect();
        all.sort_by_key(|mark| mark.index);
        let mut rises: Vec<Mark> = Vec::new();
        for mut mark in all.into_iter().filter(|mark| mark.index > 0) {
            if let Some(last) = rises.last() {
                if mark.index <= last.index || mark.call <= last.call || mark.level <= last.level {
                    continue;
                }
                // The waits between two marks add up to their distance, which bounds the longest.
                let spare =
                    (mark.call - last.call).saturating_sub((mark.index - last.index).into());
                let longest = u32::try_from(spare + 1).unwrap_or(u32::MAX);
                let unmarked = mark.index - last.index > 1 && !self.is_spread(&mark);
                let gap = if unmarked { self.gap_before(&mark) } else { mark.gap };
                mark.gap = gap.min(longest);
            }
            rises.push(mark);
        }
        rises
    }

    fn is_spread(&self, mark: &Mark) -> bool {
        self.marks.iter().take(self.mark_count as usize).any(|spread| spread.index == mark.index)
    }

    /// The longest wait in the stretch between two spread marks that holds `mark`.
    fn gap_before(&self, mark: &Mark) -> u32 {
        let mut spread = self.marks.iter().take(self.mark_count as usize);
        spread.find(|next| next.index > mark.index).map_or(self.longest_gap, |next| next.gap)
    }
}
