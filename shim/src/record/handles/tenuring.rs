//! A thread's young objects: which of them are recorded at once, and when they move to the registry.
//!
//! Once a call site has made enough consecutive objects that died young, the allocations of its
//! next ones are *deferred*, as those of heap blocks are. The ledger then hears only how many there
//! were. One that is still alive some calls later is recorded after all, as of its birth, and the
//! call site then needs four times as many early deaths before it is deferred again.

use super::registry::{LateRecorder, REGISTRY};
use super::young_objects::YoungObject;
use crate::record::ledger::CallCounter;
use crate::record::sites::allocation::Allocation;
use crate::record::sites::backdating::Backdater;
use crate::record::sites::birth::Birth;
use crate::record::sites::deferral;
use crate::record::sites::{Deallocator, SourceWriter};
use gputrack_apis::handles::objects::{self, Key};
use gputrack_ledger::{Lives, RegionId};

/// An object is young for at least this many of its thread's calls, unless as many others are.
const YOUTH: u64 = 64;
const PLACES: usize = 64;
const MAKERS: usize = 64;

/// How many consecutive objects must die young, at first.
const DEATHS_TO_DEFER: u32 = 100;
/// From so many bytes on an object is never deferred, since a peak would lack it.
const LARGE: u64 = 256 << 10;
/// The ledger hears of this many at once.
const DEATHS_TO_TELL: u64 = 1024;

/// A call site that makes objects. All zero bytes is an unused one.
#[derive(Clone, Copy, Default)]
struct Maker {
    key: u64,
    /// Those of one of its objects, to copy the sites from.
    allocations: [Option<Allocation>; 2],
    /// How many of its latest objects have all died young.
    early_deaths: u32,
    /// How often a deferred object has survived.
    misses: u8,
    /// Whether its next object may wait for a batch. The first of each does not, so that the site
    /// can take a stack.
    may_batch: bool,
    /// Of the objects that the ledger has not heard of, and the latest of their births.
    untold: Lives,
    last_birth: Birth,
}

#[derive(Clone, Copy)]
struct Recent {
    key: Key,
    born: u64,
    maker: u8,
}

/// All zero bytes is a valid one.
pub struct Tenuring {
    /// A bit for each place that is in use. Another thread may have taken its object since.
    used: u64,
    places: [Recent; PLACES],
    makers: [Maker; MAKERS],
}

/// A young object that has been taken out of its slot, until its release is known to have worked.
#[derive(Clone, Copy)]
pub struct Dying {
    pub key: Key,
    pub entry: objects::Entry<Allocation>,
    pub is_deferred: bool,
    maker: u8,
    /// In ticks.
    age: u32,
    region: RegionId,
}

#[inline(always)]
fn first(allocations: &[Option<Allocation>; 2]) -> Option<Allocation> {
    allocations[0].or(allocations[1])
}

impl Maker {
    #[inline(always)]
    fn dies_young(&self) -> bool {
        self.early_deaths >> (2 * self.misses) >= DEATHS_TO_DEFER
    }

    #[inline(always)]
    fn made(&self, allocations: &[Option<Allocation>; 2]) -> bool {
        let [own, other] = [first(&self.allocations), first(allocations)];
        own.map(Allocation::site_in_region) == other.map(Allocation::site_in_region)
            || own.map(Allocation::site) == other.map(Allocation::site)
    }

    fn tell(&mut self, counter: &CallCounter) {
        let lives = std::mem::take(&mut self.untold);
        if lives.count > 0
            && let Some(writer) = Backdater::default().at(&self.last_birth, counter.shard())
        {
            let sites = self.allocations.into_iter().filter_map(|allocation| allocation?.site());
            sites.for_each(|site| writer.count_deferred(site, lives));
        }
    }

    fn note_survivor(&mut self, counter: &CallCounter) {
        self.tell(counter);
        self.misses = (self.misses + u8::from(self.dies_young())).min(15);
        (self.early_deaths, self.may_batch) = (0, false);
    }
}

impl Tenuring {
    /// The maker with this key, which takes the place of another if it is new.
    #[inline(always)]
    pub fn maker(&mut self, key: u64, counter: &CallCounter) -> u8 {
        let home = (key >> 32) as usize % MAKERS;
        let index = if self.makers[home].key == key { home } else { home ^ 1 };
        if self.makers[index].key == key { index as u8 } else { self.add_maker(key, home, counter) }
    }

    #[cold]
    fn add_maker(&mut self, key: u64, home: usize, counter: &CallCounter) -> u8 {
        let last_use = |index: usize| self.makers[index].last_birth.thread_call;
        let index = if last_use(home) <= last_use(home ^ 1) { home } else { home ^ 1 };
        self.makers[index].tell(counter);
        self.makers[index] = Maker { key, ..Maker::default() };
        index as u8
    }

    /// The allocations of a maker's next object, of so many bytes, if they can wait.
    #[inline(always)]
    pub fn deferred(&self, maker: u8, bytes: u64) -> Option<[Option<Allocation>; 2]> {
        let maker = &self.makers[usize::from(maker) % MAKERS];
        let is_batched =
            || first(&maker.allocations).is_some_and(|one| deferral::may_batch(one.source()));
        let [handle, memory] = maker.allocations;
        let can_wait = maker.dies_young() || (maker.may_batch && is_batched());
        (can_wait && bytes < LARGE && deferral::is_allowed())
            .then(|| [handle, memory.map(|memory| memory.with_size(bytes))])
    }

    /// Tells of a maker's object that has been recorded at once.
    pub fn learn(
        &mut self,
        maker: u8,
        allocations: [Option<Allocation>; 2],
        counter: &CallCounter,
    ) {
        let maker = &mut self.makers[usize::from(maker) % MAKERS];
        if !maker.made(&allocations) {
            maker.tell(counter);
        }
        maker.allocations = allocations.map(|allocation| Some(allocation?.with_stack(false)));
        maker.may_batch = true;
    }

    /// A place for an object that is about to be put in its slot. No lock may be held.
    #[inline(always)]
    pub fn admit(&mut self, key: Key, maker: u8, birth: Birth, counter: &CallCounter) -> u8 {
        if self.used == u64::MAX {
            self.promote(u64::MAX, counter);
        }
        let place = self.used.trailing_ones() as usize % PLACES;
        self.used |= 1 << place;
        self.places[place] = Recent { key, born: birth.thread_call, maker };
        self.makers[usize::from(maker) % MAKERS].last_birth = birth;
        place as u8
    }

    #[inline(always)]
    pub fn vacate(&mut self, place: u8) {
        self.used &= !(1 << (usize::from(place) % PLACES));
    }

    /// For an object of this thread's that has been taken out of its slot.
    #[inline(always)]
    pub fn begin_death(&mut self, young: &YoungObject, counter: &CallCounter) -> Dying {
        self.vacate(young.place);
        let age = counter.shard().ticks().saturating_sub(young.birth.tick);
        Dying {
            key: young.key,
            entry: young.entry,
            is_deferred: young.is_deferred,
            maker: self.places[usize::from(young.place) % PLACES].maker,
            age: age as u32,
            region: young.birth.region,
        }
    }

    #[inline(always)]
    pub fn finish_death(
        &mut self,
        dying: &Dying,
        by: impl FnOnce() -> Deallocator,
        counter: &CallCounter,
    ) {
        let maker = &mut self.makers[usize::from(dying.maker) % MAKERS];
        let is_known = maker.made(&dying.entry.allocations);
        maker.early_deaths = maker.early_deaths.saturating_add(is_known.into());
        if !(dying.is_deferred && is_known) {
            return free(dying, by());
        }
        maker.untold.add(Lives { longest: dying.age.into(), sum: dying.age.into(), count: 1 });
        if maker.untold.count == DEATHS_TO_TELL {
            maker.tell(counter);
        }
    }

    /// Moves the objects that are not young any more to the registry.
    #[inline]
    pub fn review(&mut self, counter: &CallCounter) {
        if self.used != 0 {
            self.promote(counter.total().saturating_sub(YOUTH), counter);
        }
    }

    /// Leaves nothing that the registry and the ledger have not heard of.
    pub fn publish(&mut self, counter: &CallCounter) {
        self.promote(u64::MAX, counter);
        self.makers.iter_mut().for_each(|maker| maker.tell(counter));
    }

    /// Moves the objects that were born by the thread's call number `until`, oldest first.
    #[inline(never)]
    fn promote(&mut self, until: u64, counter: &CallCounter) {
        let (mut due, mut count) = ([0u8; PLACES], 0);
        for place in (0..PLACES).filter(|place| self.used >> place & 1 != 0) {
            due[count % PLACES] = place as u8;
            count += usize::from(self.places[place].born <= until);
        }
        let due = &mut due[..count];
        due.sort_unstable_by_key(|&place| self.places[usize::from(place)].born);
        for &place in &*due {
            let maker = self.places[usize::from(place)].maker;
            self.makers[usize::from(maker)].note_survivor(counter);
            self.vacate(place);
        }
        if let Some(mut registry) = (count > 0).then(|| REGISTRY.lock()).flatten() {
            let mut late = LateRecorder::new(Deallocator::new(None, 0));
            for &place in &*due {
                objects::promote(&mut registry, self.places[usize::from(place)].key, &mut late);
            }
        }
    }
}

impl Dying {
    /// Its entry, with the allocations in the ledger: as of now, if they were not.
    pub fn recorded(&self) -> objects::Entry<Allocation> {
        let mut entry = self.entry;
        if self.is_deferred {
            entry.allocations = entry.allocations.map(|due| {
                let mut writer = SourceWriter::late(due?.source())?;
                writer.region = self.region;
                writer.record_due(due?)
            });
        }
        entry
    }
}

#[inline(never)]
fn free(dying: &Dying, by: Deallocator) {
    dying.recorded().allocations.into_iter().flatten().for_each(|allocation| by.free(allocation));
}
