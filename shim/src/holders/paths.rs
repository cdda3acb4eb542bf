//! Puts the targets whose paths are alike under one holder.
//!
//! Paths are alike if they are the same up to their first container of many items. A holder's path goes
//! on from there for as long as all of them agree.

use super::arrays::Array;
use super::names::Namer;
use super::objects::Object;
use super::roots::Module;
use super::step::{Scope, Step};
use super::targets::{Class, Hit, Target, Way};
use super::walk::Walk;
use gputrack_ledger::{ALWAYS_SAMPLED, Hold, SiteId};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// What follows so many steps, or repeats one, is written as dots.
const MOST_STEPS: usize = 32;
const DOTS: &str = "[...]";
/// So many of a holder's arrays are looked at for their shape.
const ARRAYS_READ: usize = 64;
/// Allocators round a block up by less than this, or by less than its size.
const ROUNDING: u64 = 4096;

#[derive(Default)]
pub struct Holder {
    pub hold: Hold,
    pub path: String,
    /// In place of a path, an address in a module's data.
    pub global: Option<usize>,
    pub function: Option<String>,
    /// The length and the type of the longest container on the path.
    pub container: Option<(usize, String)>,
    /// The variable or attribute that names the first container, or else the last one.
    pub name: Option<(String, Scope)>,
    pub dtype: Option<String>,
    pub shape: Option<Vec<u64>>,
    /// How much it holds of each site, and how many blocks.
    pub shares: BTreeMap<SiteId, (u64, u64)>,
}

struct Path {
    /// Its own place, for the first step.
    parent: usize,
    step: Step,
    length: usize,
    /// The path up to its first container of many items.
    head: Option<usize>,
    hold: Option<Hold>,
}

/// A path's parent, and its last step's text, function and hold.
type Key = (Option<usize>, String, Option<String>, Option<Hold>);
/// The path that some targets have in common, and each of them.
type Group<'a> = (usize, Vec<(&'a Target, Hit)>);

#[derive(Default)]
struct Paths {
    list: Vec<Path>,
    places: FxHashMap<Key, usize>,
}

impl Paths {
    fn after(&mut self, parent: Option<usize>, mut step: Step, hold: Option<Hold>) -> usize {
        if let Some(last) = parent {
            let Path { parent: above, step: before, length, .. } = &self.list[last];
            let goes_on = |it: &Step| {
                *length >= MOST_STEPS || (step.text.starts_with('.') && it.text == step.text)
            };
            if step.text.is_empty() || (before.text == DOTS && goes_on(&self.list[*above].step)) {
                return last;
            } else if goes_on(before) {
                step = Step::many(DOTS, String::new(), 0);
            }
        }
        let key = (parent, step.text.clone(), step.function.clone(), hold);
        let place = *self.places.entry(key).or_insert(self.list.len());
        if let Some(known) = self.list.get_mut(place) {
            known.step.container = known.step.container.take().max(step.container);
            return place;
        }
        let above = parent.map(|parent| &self.list[parent]);
        self.list.push(Path {
            parent: parent.unwrap_or(place),
            length: above.map_or(0, |above| above.length) + 1,
            head: above.and_then(|above| above.head).or(step.container.as_ref().map(|_| place)),
            hold: hold.or(above.and_then(|above| above.hold)),
            step,
        });
        place
    }

    /// The last first.
    fn steps(&self, last: usize) -> impl Iterator<Item = &Step> {
        let above = |&place: &usize| Some(self.list[place].parent).filter(|&above| above != place);
        std::iter::successors(Some(last), above).map(|place| &self.list[place].step)
    }

    /// The longest path that both begin with. There must be one.
    fn common(&self, mut one: usize, mut other: usize) -> usize {
        while one != other {
            (one, other) = (one.min(other), self.list[one.max(other)].parent);
        }
        one
    }
}

/// The path of each node that leads to a target.
fn name_all(walk: &Walk, modules: &[Module], paths: &mut Paths) -> FxHashMap<u32, usize> {
    let mut children = BTreeMap::<u32, Vec<u32>>::new();
    for hit in walk.targets.list.iter().filter_map(|target| walk.targets.hit(target)) {
        let (mut node, mut child) = (Ok(hit.node), None);
        while let Ok(index) = node {
            let is_known = children.contains_key(&index);
            children.entry(index).or_default().extend(child.replace(index));
            node = if is_known { Err(0) } else { walk.nodes[index as usize].origin() };
        }
    }
    let (namer, object) =
        (Namer::new(walk.heap, modules), |at: u32| walk.nodes[at as usize].object);
    let (mut named, mut waiting) = (FxHashMap::default(), FxHashMap::default());
    for (index, children) in children {
        let origin = walk.nodes[index as usize].origin();
        let (path, step) = waiting.remove(&index).unwrap_or_else(|| {
            let root = &walk.roots[origin.err().unwrap_or_default()];
            (paths.after(None, root.step.clone(), root.hold), root.step.clone())
        });
        named.insert(index, path);
        let objects: Vec<Object> = children.iter().map(|&child| object(child)).collect();
        if !objects.is_empty() {
            let steps = namer.steps(origin.ok().map(object), &step, object(index), &objects);
            let onwards = |step: Step| (paths.after(Some(path), step.clone(), None), step);
            waiting.extend(children.into_iter().zip(steps.into_iter().map(onwards)));
        }
    }
    named
}

/// If the search `is_whole`, a pool's blocks that it did not find are native code's.
pub fn holders(walk: &Walk, modules: &[Module], is_whole: bool) -> Vec<Holder> {
    let mut paths = Paths::default();
    let named = name_all(walk, modules, &mut paths);
    let mut groups = FxHashMap::<_, Group>::default();
    let mut unfound = Holder { hold: Hold::Native, ..Holder::default() };
    let is_half_found = walk.targets.have(2);
    for target in &walk.targets.list {
        let is_all_known = is_whole && target.is_plain_to_see;
        match walk.targets.hit(target) {
            // What holds a small part says nothing of the rest.
            _ if !is_all_known && !is_half_found[&target.total] => {}
            Some(hit) => {
                let path = named[&hit.node];
                let key = (target.total, paths.list[path].head.unwrap_or(path), hit.way);
                let (common, members) = groups.entry(key).or_insert((path, Vec::new()));
                *common = paths.common(*common, path);
                members.push((target, hit));
            }
            None if is_all_known && walk.targets.is_late(target) => unfound.add(target),
            None => {}
        }
    }
    let holder = |((_, head, way), (path, members)): ((_, usize, Way), Group)| {
        let mut texts: Vec<_> = paths.steps(path).map(|step| &*step.text).collect();
        let goes_on = members.iter().any(|(_, hit)| named[&hit.node] != path);
        let dots = (goes_on && texts.first() != Some(&DOTS)).then_some(DOTS);
        texts.reverse();
        texts.extend(dots);
        texts.extend(match way {
            Way::Gradient => Some(".grad"),
            Way::Graph => Some(".grad_fn"),
            _ => None,
        });
        let containers = paths.steps(path).filter_map(|step| step.container.clone());
        let mut holder = Holder {
            hold: way.hold(),
            path: texts.concat(),
            function: paths.steps(path).find_map(|step| step.function.clone()),
            container: containers.max().filter(|container| container.0 > 0),
            name: paths.steps(head).find_map(|step| step.name.clone()),
            ..Holder::default()
        };
        members.iter().for_each(|(target, _)| holder.add(target));
        if way == Way::Direct {
            holder.describe_arrays(walk, &members);
        }
        Holder { hold: paths.list[path].hold.unwrap_or(holder.hold), ..holder }
    };
    groups.retain(|_, (_, members)| members.iter().any(|it| walk.targets.is_late(it.0)));
    groups.into_iter().map(holder).chain([unfound]).collect()
}

impl Holder {
    pub(super) fn add(&mut self, target: &Target) {
        let (size, count) = self.shares.entry(target.site).or_default();
        (*size, *count) = (*size + target.size * target.count, *count + target.count);
    }

    fn describe_arrays(&mut self, walk: &Walk, members: &[(&Target, Hit)]) -> Option<()> {
        let memory = &walk.native.memory;
        let read = |&(target, hit): &(&Target, Hit)| {
            let array = Array::of(walk.heap, memory, walk.nodes[hit.node as usize].object)?;
            // A small block on the heap counts for all those that were not sampled.
            let is_estimate = target.class == Class::Heap && target.size < ALWAYS_SAMPLED * 2;
            let size = match is_estimate {
                true => memory.chunk_size(target.address).unwrap_or(0) as u64,
                false => target.size,
            };
            let used = array.bytes().map(|bytes| bytes.saturating_mul(hit.sharers.into()));
            Some((array, used.is_some_and(|used| used < size / 2 && size - used > ROUNDING)))
        };
        let some = members.iter().step_by(members.len().div_ceil(ARRAYS_READ));
        let arrays: Vec<(Array, bool)> = some.map(read).collect::<Option<_>>()?;
        let (first, all) = (&arrays.first()?.0, || arrays.iter().map(|it| &it.0));
        self.dtype = all().all(|it| it.dtype == first.dtype).then(|| first.dtype.clone());
        self.shape = all().all(|it| it.shape == first.shape).then(|| first.shape.clone());
        if 2 * arrays.iter().filter(|it| it.1).count() > arrays.len() {
            self.hold = Hold::View;
        }
        Some(())
    }
}
