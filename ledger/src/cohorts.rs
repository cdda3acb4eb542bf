//! When a site's live blocks were born, and how long the others lived, in bounded space.
//!
//! A *cohort* is the blocks born in one stretch of the clock. Cohorts with none alive are dropped
//! and neighbours are merged, so the detail goes to where the survivors are, however much the
//! program did before, between or after.
//!
//! A block that dies older than any before it, or before the site has filled and emptied twice, may
//! have been freed by the program's teardown. It stays in its cohort as *released*, until the program has gone on for long enough to rule that out.

use super::moment::{Amount, Moment, Releaser, Tick};
use bytemuck::{Pod, Zeroable};

pub const COHORTS: usize = 40;

/// A teardown, with the calls that follow it, lasts at most this part of the work before it.
pub const TEARDOWN: u64 = 4;

/// What a site did once may be a phase of the program. What it did this often is its habit.
pub const TURNOVERS: u64 = 2;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Cohort {
    /// Of its first and last birth.
    pub first: Tick,
    pub last: Tick,
    pub first_call: u64,
    pub last_call: u64,
    pub size: u64,
    pub released_size: u64,
    pub blocks: u32,
    pub released_blocks: u32,
    /// The calls that added to it, and how many of them did their work for the first time.
    pub calls: u32,
    pub first_times: u32,
    /// Its blocks that the search at exit found no pointer to.
    pub lost: u32,
    reserved: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Lives {
    /// In ticks.
    pub longest: u64,
    pub sum: u64,
    pub count: u64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Cohorts {
    /// Of the blocks that died in the course of the work, and of the released ones.
    pub dead: Lives,
    released: Lives,
    first_release: Tick,
    /// When the first block died, and the latest that was among the longer lived.
    first_death: Tick,
    pub last_old_death: Tick,
    /// The most blocks that were alive at once.
    pub most_blocks: u64,
    /// A cohort takes births for this many ticks.
    width: u64,
    count: u32,
    /// What released the oldest block: a source, or one of the next two. And whether during `exit`.
    releaser: u16,
    at_exit: u16,
    list: [Cohort; COHORTS],
}

const LIBRARY: u16 = u16::MAX;
const APPLICATION: u16 = u16::MAX - 1;

impl Cohort {
    pub fn is_empty(&self) -> bool {
        self.size | self.released_size | u64::from(self.blocks | self.released_blocks) == 0
    }

    #[inline(always)]
    fn beginning(now: &Moment) -> Self {
        Self { first: now.tick, first_call: now.call, ..Self::default() }
    }

    /// Whether it takes no more births.
    #[inline(always)]
    fn is_over(&self, now: Tick, width: u64) -> bool {
        now > self.last && now.since(self.first) >= width
    }

    #[inline(always)]
    fn add(&mut self, amount: Amount, now: &Moment, is_new_call: bool) {
        (self.last, self.last_call) = (self.last.max(now.tick), self.last_call.max(now.call));
        self.size += amount.size;
        self.blocks = self.blocks.saturating_add(amount.blocks);
        if is_new_call {
            self.calls = self.calls.saturating_add(1);
            self.first_times = self.first_times.saturating_add(now.is_first_time.into());
        }
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, amount: Amount, is_released: bool) {
        self.size = self.size.saturating_sub(amount.size);
        self.blocks = self.blocks.saturating_sub(amount.blocks);
        if is_released {
            self.released_size = self.released_size.saturating_add(amount.size);
            self.released_blocks = self.released_blocks.saturating_add(amount.blocks);
        }
    }

    /// The part of it that was born from `start` on, if its births were evenly spread.
    fn since(self, start: Tick) -> Self {
        if self.first >= start {
            return self;
        } else if self.last < start {
            return Self::default();
        }
        let share =
            (self.last.since(start) as f64 + 1.0) / (self.last.since(self.first) as f64 + 1.0);
        let part = |whole: u32| (f64::from(whole) * share).round() as u32;
        let size = |size: u64, blocks: u32| match blocks {
            0 => (size as f64 * share) as u64,
            _ => (size as f64 * f64::from(part(blocks)) / f64::from(blocks)) as u64,
        };
        let calls = (self.last_call.saturating_sub(self.first_call) as f64 + 1.0) * share;
        Self {
            first: start,
            first_call: self.last_call.saturating_sub((calls.round() as u64).saturating_sub(1)),
            size: size(self.size, self.blocks),
            released_size: size(self.released_size, self.released_blocks),
            blocks: part(self.blocks),
            released_blocks: part(self.released_blocks),
            calls: part(self.calls),
            first_times: part(self.first_times),
            lost: part(self.lost),
            ..self
        }
    }

    fn absorb(&mut self, next: &Self) {
        (self.last, self.last_call) = (next.last, next.last_call);
        self.size = self.size.saturating_add(next.size);
        self.released_size = self.released_size.saturating_add(next.released_size);
        self.blocks = self.blocks.saturating_add(next.blocks);
        self.released_blocks = self.released_blocks.saturating_add(next.released_blocks);
        self.calls = self.calls.saturating_add(next.calls);
        self.first_times = self.first_times.saturating_add(next.first_times);
    }
}

impl Lives {
    #[inline(always)]
    pub fn add(&mut self, other: Self) {
        self.count = self.count.saturating_add(other.count);
        (self.longest, self.sum) =
            (self.longest.max(other.longest), self.sum.saturating_add(other.sum));
    }
}

impl Cohorts {
    /// Oldest first.
    pub fn all(&self) -> &[Cohort] {
        &self.list[..COHORTS.min(self.count as usize)]
    }

    fn all_mut(&mut self) -> &mut [Cohort] {
        &mut self.list[..COHORTS.min(self.count as usize)]
    }

    /// The cohort of a block that was born then.
    #[inline(always)]
    pub fn of(&mut self, birth: Tick) -> &mut Cohort {
        let newest = (self.count as usize).wrapping_sub(1);
        if self.list.get(newest).is_some_and(|newest| newest.first <= birth) {
            return &mut self.list[newest];
        }
        let later = self.all().partition_point(|cohort| cohort.first <= birth);
        &mut self.list[later.saturating_sub(1) % COHORTS]
    }

    /// Without the blocks that were born before `start`.
    pub fn since(mut self, start: Tick) -> Self {
        self.all_mut().iter_mut().for_each(|cohort| *cohort = cohort.since(start));
        self.merge_within(0);
        self
    }

    pub fn forget_first_times(&mut self) {
        self.all_mut().iter_mut().for_each(|cohort| cohort.first_times = 0);
    }

    /// A block is born when its run began, but in the call that is current by then. After its thread has
    /// stalled, that is a later cohort's call.
    pub fn put_calls_in_order(&mut self) {
        let mut next_call = u64::MAX;
        for cohort in self.all_mut().iter_mut().rev() {
            cohort.first_call = cohort.first_call.min(next_call);
            cohort.last_call = cohort.last_call.min(next_call);
            next_call = cohort.first_call;
        }
    }

    /// It must be later than the others.
    #[inline]
    pub fn push(&mut self, cohort: Cohort) {
        if self.all().last().is_some_and(Cohort::is_empty) {
            self.count = self.all().len() as u32 - 1;
        } else if self.all().len() == COHORTS {
            self.make_room();
        }
        self.list[self.count as usize % COHORTS] = cohort;
        self.count += 1;
    }

    /// The cohort that a birth joins. It is nearly always the newest, or takes the newest's place.
    /// `before_push` may make room for another.
    #[inline(always)]
    fn for_birth(&mut self, now: &Moment, before_push: fn(&mut Self, Tick)) -> &mut Cohort {
        let (place, width) = ((self.count as usize).wrapping_sub(1), self.width);
        match self.list.get(place) {
            Some(newest) if now.tick > newest.last && newest.is_empty() => {
                self.list[place] = Cohort::beginning(now)
            }
            Some(newest) if now.tick >= newest.first && !newest.is_over(now.tick, width) => {}
            _ => return self.for_birth_in_general(now, before_push),
        }
        &mut self.list[place]
    }

    #[inline(never)]
    fn for_birth_in_general(
        &mut self,
        now: &Moment,
        before_push: fn(&mut Self, Tick),
    ) -> &mut Cohort {
        if self.all().last().is_none_or(|newest| newest.is_over(now.tick, self.width)) {
            before_push(self, now.tick);
            self.push(Cohort::beginning(now));
        }
        let cohort = self.of(now.tick);
        // A run's blocks are born when it began, which can be before another thread's.
        if now.tick < cohort.first {
            (cohort.first, cohort.first_call) = (now.tick, now.call);
        }
        cohort
    }

    /// `is_new_call` is false for the second and later blocks of a call.
    #[inline(always)]
    pub(super) fn add(&mut self, amount: Amount, now: &Moment, is_new_call: bool) {
        self.for_birth(now, |_, _| ()).add(amount, now, is_new_call);
    }

    /// The same, for a list whose cohorts are merged by their age. The newest is a 65,536th of a long
    /// run, which is four seconds of three days.
    #[inline(always)]
    pub(super) fn add_recent(&mut self, amount: Amount, now: &Moment, is_new_call: bool) {
        self.width = (now.tick.0 >> 16).max((now.tick.0 >> 10).min(64));
        self.for_birth(now, Self::merge_by_age).add(amount, now, is_new_call);
    }

    /// Counts a block's life, and says whether a teardown may have ended it.
    #[inline(always)]
    pub(super) fn note_end(
        &mut self,
        amount: Amount,
        birth: Tick,
        now: &Moment,
        releaser: Releaser,
    ) -> bool {
        let age = now.tick.since(birth) * u64::from(amount.blocks.min(1));
        let count = u64::from(amount.blocks);
        let life = Lives { longest: age, sum: age.saturating_mul(count), count };
        // An age is usual once the site has turned over, and at that age, by Little's law. One
        // slow request is a record, and no more.
        let is_usual = age == 0
            || (age <= self.dead.longest
                && self.dead.count / TURNOVERS >= self.most_blocks
                && self.dead.sum / TURNOVERS >= age.saturating_mul(self.most_blocks));
        // A teardown makes nothing, so what came after its first release and soon went again is the work's.
        let is_of_later_work =
            self.released.longest > 0 && birth > self.first_release && age <= self.dead.longest;
        // What a worker frees was in use until then.
        if is_usual || is_of_later_work || releaser == Releaser::Worker {
            self.note_deaths(life, now.tick);
            return false;
        }
        self.note_release(life, *now, releaser);
        true
    }

    /// These cohorts, with the lives that `counted` has. A second list of the same blocks counts none.
    pub(super) fn with_lives_of(self, counted: &Self) -> Self {
        Self { width: self.width, count: self.count, list: self.list, ..*counted }
    }

    pub(super) fn note_release(&mut self, life: Lives, now: Moment, releaser: Releaser) {
        if self.released.longest == 0 {
            self.first_release = now.tick;
        }
        if life.longest > self.released.longest {
            self.at_exit = now.exiting.into();
            self.releaser = match releaser {
                Releaser::Call(source) => source,
                Releaser::Application => APPLICATION,
                Releaser::Library | Releaser::Worker => LIBRARY,
            };
        }
        self.released.add(life);
    }

    /// Whether all that died in the course of the work did so in one go, such as a phase's end.
    pub fn has_fallen_once(&self) -> bool {
        self.dead.count > 0
            && self.last_old_death.since(self.first_death) < self.dead.longest / TEARDOWN
    }

    /// What freed the released blocks, if there are any, and whether the process was exiting.
    pub fn releaser(&self) -> Option<(Releaser, bool)> {
        let releaser = match self.releaser {
            LIBRARY => Releaser::Library,
            APPLICATION => Releaser::Application,
            source => Releaser::Call(source),
        };
        (self.released.longest > 0).then_some((releaser, self.at_exit != 0))
    }

    /// Whether blocks were released, and the work has gone on since.
    #[inline(always)]
    pub(super) fn has_gone_on(&self, now: Tick) -> bool {
        self.released.longest > 0
            && now.since(self.first_release) > self.released.longest / TEARDOWN
    }

    /// Takes the released blocks for dead, if the work has gone on since.
    pub fn advance(&mut self, now: Tick) {
        if self.has_gone_on(now) {
            self.bury();
        }
    }

    #[inline(always)]
    pub(super) fn note_deaths(&mut self, lives: Lives, when: Tick) {
        if self.dead.count == 0 {
            self.first_death = when;
        }
        if lives.longest > self.dead.longest / 2 {
            self.last_old_death = when;
        }
        self.dead.add(lives);
    }

    /// Takes the released blocks for dead.
    pub fn bury(&mut self) {
        let released = std::mem::take(&mut self.released);
        self.note_deaths(released, self.first_release);
        for cohort in self.all_mut() {
            (cohort.released_size, cohort.released_blocks) = (0, 0);
        }
    }

    /// Frees a quarter of the list at least, so that its cost is spread over many births.
    #[cold]
    fn make_room(&mut self) {
        self.merge_within(0);
        if self.all().len() <= COHORTS / 4 {
            self.width /= 2;
        }
        while self.all().len() > COHORTS * 3 / 4 {
            self.width = self.width.saturating_mul(2).max(2);
            self.merge_within(self.width);
        }
    }

    /// Merges a full list's neighbours that are shortest for their age, until an eighth is free.
    fn merge_by_age(&mut self, now: Tick) {
        if self.all().len() < COHORTS {
            return;
        }
        self.merge_within(0);
        while self.all().len() > COHORTS * 7 / 8 {
            let length_for_age = |&place: &usize| {
                let (first, last) = (self.list[place].first, self.list[place + 1].last);
                last.since(first).saturating_mul(1024) / (now.since(last) + self.width + 1)
            };
            let place = (0..self.all().len() - 1).min_by_key(length_for_age).unwrap_or(0);
            let next = self.list[place + 1];
            self.list[place].absorb(&next);
            self.list.copy_within(place + 2.., place + 1);
            // In a child that a signal handler forks, the ledger turns to zeros at any moment.
            self.count = self.all().len().saturating_sub(1) as u32;
        }
    }

    fn merge_within(&mut self, width: u64) {
        let mut count = 0;
        for index in 0..self.all().len() {
            let cohort = self.list[index];
            match self.list[..count].last_mut() {
                _ if cohort.is_empty() => {}
                Some(last) if cohort.last.since(last.first) < width => last.absorb(&cohort),
                _ => (self.list[count], count) = (cohort, count + 1),
            }
        }
        self.count = count as u32;
    }
}
