//! Finds a call path's site, and adds it to the ledger the first time.

use super::allocation::Allocation;
use super::call_path::{HINTS, Path, hash};
use super::regions::{self, InRegion};
use crate::bind::{self, modules};
use crate::record::ledger;
use crate::sys::{Guard, Lock, PerProcess, on_side_stack, status};
use bytemuck::Zeroable;
use gputrack_apis::handles::Actor;
use gputrack_ledger::{Address, RESOURCES, code_of};
use gputrack_ledger::{Event, RegionId, Site, SiteId, SourceId};
use gputrack_report::Resource;
use rustc_hash::FxHashMap;

/// Records kept back for totals, so that a full table only merges sites.
const SITES_FOR_TOTALS: usize = 16_384;

/// A site changes only under the lock of its source.
pub static INDEX: PerProcess<[Lock<Map>; 64]> = PerProcess::new();

/// So many callers of one helper have a site each, and the others share one.
const MOST_CALLERS: u32 = 2048;

#[derive(Default)]
pub struct Map {
    sites: FxHashMap<u64, Known>,
    /// By the key that their sites have apart from the outer frames.
    helpers: FxHashMap<u64, Helper>,
}

/// A place whose callers have a site each.
#[derive(Clone, Copy)]
struct Helper {
    callers: u32,
    first: SiteId,
    latest: SiteId,
}

/// A site, and what only the shim needs to know of it.
#[derive(Clone, Copy)]
pub struct Known {
    pub site: SiteId,
    /// How many calls must have piled up to think about a stack again.
    pub ask_at: u32,
    /// [`modules::unloads`] when its addresses last meant what its frames say.
    unloads: u32,
}

/// What is being kept.
#[derive(Clone, Copy)]
pub struct What {
    pub resource: Resource,
    pub handle_type: &'static str,
    pub holder: Actor,
    pub is_block: bool,
    pub device: Option<u32>,
    /// A site's flags, apart from its holder's.
    pub flags: u8,
}

impl What {
    pub const HOST: Self = Self::of(Resource::Host);

    pub const fn of(resource: Resource) -> Self {
        Self {
            resource,
            handle_type: "",
            holder: Actor::Library,
            is_block: true,
            device: None,
            flags: 0,
        }
    }
}

/// One source's sites, locked.
pub struct SourceSites {
    map: Guard<'static, Map>,
    source: SourceId,
}

/// Returns once no thread is in the middle of changing a site.
pub fn wait_for_all() {
    INDEX.iter().for_each(|lock| drop(lock.lock()));
}

/// Runs `work` while nothing can be recorded or freed.
pub fn with_all_locked<T>(work: impl FnOnce() -> T) -> Option<T> {
    let _all: Vec<_> = INDEX.iter().map(Lock::lock).collect::<Option<_>>()?;
    Some(work())
}

/// Visits every site while none can change.
pub fn each_site(mut visit: impl FnMut(SiteId, &mut Site)) -> Option<()> {
    // SAFETY: a site changes only under its source's lock.
    let site = |index| unsafe { &mut *ledger::record::<Site>(index) };
    with_all_locked(|| {
        (0..ledger::used::<Site>()).for_each(|at| visit(SiteId(at as u32), site(at)))
    })
}

fn flags_of(holder: Actor) -> u8 {
    if holder == Actor::Application { Site::HELD_BY_APPLICATION } else { 0 }
}

/// `caller` is the return address of the GPU call.
fn frames_of(path: &Path, caller: usize) -> [Address; 3] {
    let is_shown = |at| at != 0 && bind::landmarks().is_some_and(|known| !known.shim.contains(&at));
    let frames = modules::with(|modules| {
        let locate = |at| if is_shown(at) { modules.locate(at) } else { Address::NONE };
        Some([path.callers[0], path.callers[1], caller].map(locate))
    });
    frames.unwrap_or_default()
}

/// Panics on a site of another source.
///
/// # Safety
/// The source's lock must be held, and none of its sites otherwise borrowed, for all of `'a`.
#[inline(always)]
unsafe fn site_of_source<'a>(source: SourceId, site: SiteId) -> &'a mut Site {
    let site = ledger::record::<Site>(site.index());
    // SAFETY: a site changes only under its source's lock, and its source never does.
    unsafe {
        assert!((*site).source == source);
        &mut *site
    }
}

impl SourceSites {
    #[inline(always)]
    pub fn lock(source: SourceId) -> Option<Self> {
        let map = INDEX[source.index() % INDEX.len()].lock().filter(|_| status::is_recording())?;
        Some(Self { map, source })
    }

    #[inline(always)]
    pub fn source(&self) -> SourceId {
        self.source
    }

    #[inline(always)]
    pub fn site(&mut self, site: SiteId) -> &mut Site {
        // SAFETY: the source's lock is held for as long as `self` is borrowed.
        unsafe { site_of_source(self.source, site) }
    }

    /// A site, and the total that it counts towards.
    #[inline(always)]
    pub fn with_total(&mut self, site: SiteId) -> (&mut Site, &mut Site) {
        // SAFETY: as in `site`, and they are two records.
        unsafe {
            let own = site_of_source(self.source, site);
            assert!(own.total != site);
            let total = site_of_source(self.source, own.total);
            (own, total)
        }
    }

    /// What an allocation's site has from its regions, if it was born in any.
    #[inline(always)]
    pub(super) fn figures_in_region(&mut self, allocation: Allocation) -> Option<InRegion<'_>> {
        assert!(allocation.source() == self.source);
        // SAFETY: as in `site`.
        unsafe { InRegion::of(allocation.site_in_region()?) }
    }

    /// Runs `visit` on a path's site. `serial` names the call in flight.
    #[inline(always)]
    pub fn find<T>(
        &mut self,
        what: What,
        path: &Path,
        caller: usize,
        serial: u32,
        visit: impl FnOnce(&mut Known, &mut Site) -> T,
    ) -> Option<T> {
        let key = match what.resource {
            Resource::Host => path.whole_key(),
            other => hash((
                path.key,
                path.outer,
                what.handle_type.as_ptr(),
                other as u8,
                what.holder as u8,
                what.device,
            )),
        };
        let known = match self.map.sites.get_mut(&key) {
            Some(known) if known.unloads == modules::unloads() => known,
            _ => {
                let key = on_side_stack(|| self.add_or_confirm(key, what, path, caller, serial))??;
                self.map.sites.get_mut(&key)?
            }
        };
        // SAFETY: as in `site`.
        let site = unsafe { site_of_source(self.source, known.site) };
        Some(visit(known, site))
    }

    /// Gives the key under which the path's site is now. An address means another place once its
    /// library is unloaded, and a place has another address when that is loaded again. So a site is
    /// also known by its frames.
    #[cold]
    #[inline(never)]
    fn add_or_confirm(
        &mut self,
        key: u64,
        what: What,
        path: &Path,
        caller: usize,
        serial: u32,
    ) -> Option<u64> {
        let (unloads, frames) = (modules::unloads(), frames_of(path, caller));
        let (addresses, places) = match path.callers {
            // Its key has no address in it.
            _ if path.is_by_line => ([0; 2], [Address::NONE; 2]),
            [0, _] => ([caller, 0], [frames[2], Address::NONE]),
            callers => (callers, [frames[0], frames[1]]),
        };
        let rest = path.key ^ hash((addresses[0], addresses[1]));
        let of_helper =
            hash((places, rest, what.resource, what.handle_type, what.holder as u8, what.device));
        let by_frames = if path.outer == 0 { of_helper } else { hash((of_helper, path.outer)) };
        // A block can be recorded after its library has gone.
        let is_gone = places[0].module().is_none();
        let known = self
            .map
            .sites
            .get(&key)
            .filter(|_| is_gone)
            .or(self.map.sites.get(&by_frames))
            .copied();
        let is_full = |helper: &Helper| helper.callers >= MOST_CALLERS;
        let known = match known {
            Some(known) => Known { unloads, ..known },
            None if self.map.helpers.get(&of_helper).is_some_and(is_full) => {
                let shared = self.known(of_helper).map(|_| of_helper);
                return shared.or_else(|| self.add(of_helper, what, frames));
            }
            None => match self.add(by_frames, what, frames)? {
                added if added == by_frames => {
                    let known = *self.map.sites.get(&added)?;
                    self.add_caller(of_helper, known.site, path, serial);
                    known
                }
                rest => return Some(rest),
            },
        };
        self.insert(key, known).map(|()| key)
    }

    /// Notes the new site of one of a helper's callers. If those each keep something once, none of
    /// their sites piles up, so it is here that their stacks are asked for.
    fn add_caller(&mut self, key: u64, site: SiteId, path: &Path, serial: u32) -> Option<()> {
        (path.outer != 0 && self.map.helpers.try_reserve(1).is_ok()).then_some(())?;
        let new = Helper { callers: 0, first: site, latest: site };
        let helper = self.map.helpers.entry(key).or_insert(new);
        let Helper { callers, first, latest } = *helper;
        *helper = Helper { callers: callers + 1, first, latest: site };
        self.site(site).first_caller = first;
        let earlier = self.site(latest).counters;
        (earlier.level > 0 && !earlier.was_last_added_in(serial))
            .then(|| HINTS.want_stack(path.key, true))
    }

    fn add(&mut self, key: u64, what: What, frames: [Address; 3]) -> Option<u64> {
        let resource = code_of(&RESOURCES, what.resource);
        let (flags, device) =
            (flags_of(what.holder) | what.flags, what.device.map_or(0, |it| it + 1));
        let blank = Site { source: self.source, resource, device, ..Site::zeroed() };
        let total_key = hash((self.source, what.resource, what.handle_type, device));
        let total = self.known(total_key).or_else(|| {
            let handle_type = ledger::text(what.handle_type);
            self.push(total_key, 0, |total| Site { total, handle_type, ..blank })
        })?;
        // A total counts the runs of all lines, which are its source's calls.
        self.site(total).flags |= flags & !Site::COUNTS_RUNS;
        let site = Site { total, flags, first_birth: ledger::moment(self.source, 0).tick, ..blank };
        if self.push(key, SITES_FOR_TOTALS, |_| Site { frames, ..site }).is_some() {
            return Some(key);
        }
        let rest_key = hash((total_key, flags));
        self.known(rest_key).or_else(|| self.push(rest_key, 0, |_| site)).map(|_| rest_key)
    }

    /// The site that stands in for `site` once another holder has its objects.
    pub fn twin(&mut self, site: SiteId, holder: Actor) -> Option<SiteId> {
        let (flags, Site { source, resource, total, frames, device, .. }) =
            (flags_of(holder), *self.site(site));
        let key = hash((site, flags));
        let twin = |_| Site { source, resource, total, frames, flags, device, ..Site::zeroed() };
        self.site(total).flags |= flags;
        self.known(key).or_else(|| self.push(key, 0, twin))
    }

    /// The number of a site's figures for some regions, or its own if there is no room for those.
    #[inline(never)]
    pub fn in_region(&mut self, site: SiteId, region: RegionId) -> SiteId {
        let key = hash((site, region, "region"));
        let found = self.known(key).or_else(|| {
            let site = regions::add_site(site, region)?;
            self.insert(key, Known { site, ask_at: 0, unloads: 0 }).map(|()| site)
        });
        found.unwrap_or(site)
    }

    /// A tensor's site keeps its stack, since any of its blocks has the right line.
    pub fn forget_stack(&mut self, site: SiteId) {
        if !self.site(site).is_between_calls() {
            self.site(site).stack = Zeroable::zeroed();
            let paths = self.map.sites.values_mut().filter(|known| known.site == site);
            paths.for_each(|known| known.ask_at = 0);
        }
    }

    fn known(&self, key: u64) -> Option<SiteId> {
        self.map.sites.get(&key).map(|known| known.site)
    }

    fn push(&mut self, key: u64, spare: usize, make: impl Fn(SiteId) -> Site) -> Option<SiteId> {
        let index = ledger::push_with(spare, |index, site| *site = make(SiteId(index as u32)))?;
        let site = SiteId(index as u32);
        self.insert(key, Known { site, ask_at: 1, unloads: modules::unloads() })?;
        Some(site)
    }

    fn insert(&mut self, key: u64, known: Known) -> Option<()> {
        self.map.sites.try_reserve(1).map_err(|_| status::stop(Event::OutOfMemory)).ok()?;
        self.map.sites.insert(key, known);
        Some(())
    }
}
