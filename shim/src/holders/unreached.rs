//! Goes through the objects that no root leads to.
//!
//! One that has more references than the others account for is held by native code, or by an
//! expression that is being evaluated. What none of those leads to is garbage, in or under a cycle.

use super::objects::{Heap, Kind, Object};
use super::step::Step;
use super::walk::{MOST_OBJECTS, Root, Walk};
use crate::sys::pages::Reader;
use gputrack_ledger::Hold;
use rustc_hash::FxHashMap;

/// The links of the collector's list lie before each object, and the backward one has two flags.
const LINKS: usize = 16;
const FLAGS: usize = 3;
/// The heads of its three lists are this far apart, within so many bytes of the interpreter's state.
const GENERATION: usize = 24;
const NEAR: usize = 16 << 10;

/// Whether it could: a free-threaded build has no such lists. None if the walk gives up.
pub fn walk_through(walk: &mut Walk) -> Option<bool> {
    let heap = walk.heap;
    let Some(tracked) = tracked_objects(heap) else { return Some(false) };
    let mut others: Vec<_> = tracked.filter(|it| !walk.seen.contains(it.address())).collect();
    (walk.nodes.len() + others.len() <= MOST_OBJECTS).then_some(())?;
    let mut inner: FxHashMap<Object, u32> = others.iter().map(|&object| (object, 0)).collect();
    for (turn, &object) in others.iter().enumerate() {
        walk.deadline.allows(turn).then_some(())?;
        let count = |referent| _ = inner.get_mut(&referent).map(|count| *count += 1);
        heap.each_referent(object, &heap.type_of(object), count);
    }
    // An instance of a class says more of a cycle than the dictionaries and arrays under it do.
    others.sort_by_cached_key(|&object| match heap.type_of(object) {
        kind if kind.is_class() || kind.kind == Kind::Exception => 0,
        kind => 1 + u8::from(kind.is_native),
    });
    let mut roots = FxHashMap::default();
    for hold in [Hold::Native, Hold::Cycle] {
        for &object in &others {
            let references = heap.word(object.address()).unwrap_or(0) as u32;
            let is_root = hold == Hold::Cycle || references > inner[&object];
            if is_root && !walk.seen.contains(object.address()) {
                let kind = heap.type_of(object);
                let root = *roots.entry((kind.address, hold)).or_insert_with(|| {
                    let step = Step::plain(format!("<{}>", heap.short_name(object)));
                    // A thread holds the exception that it is handling.
                    let is_handled = kind.kind == Kind::Exception && hold == Hold::Native;
                    walk.new_root(Root { step, hold: Some(hold).filter(|_| !is_handled) })
                });
                walk.see(object, root);
                walk.spread()?;
            }
        }
    }
    Some(true)
}

/// No version says where the lists begin, but nothing else there looks like three of them in a row.
fn tracked_objects(heap: &Heap) -> Option<impl Iterator<Item = Object>> {
    heap.api.visit_objects.is_none().then_some(())?;
    let memory = Reader::default();
    let link = |at: usize| Some(memory.read::<usize>(at)? & !FLAGS);
    let is_head = |at: usize| {
        let back = || Some([link(link(at)?.checked_add(8)?)?, link(link(at + 8)?)?]);
        back() == Some([at, at])
    };
    let heads = |first: usize| (0..3).map(move |number| first + number * GENERATION);
    // SAFETY: the thread holds the GIL.
    let state = unsafe { (heap.api.interpreter)() };
    let first = (state..state + NEAR).step_by(8).find(|&at| heads(at).all(is_head))?;
    Some(heads(first).flat_map(|head| {
        // SAFETY: each link leads to another, and all but the head lie before a live object.
        let next = |&at: &usize| Some(unsafe { (at as *const usize).read() } & !FLAGS);
        let links = std::iter::successors(next(&head), next).take_while(move |&at| at != head);
        // SAFETY: as above.
        links.map(|at| unsafe { Object::at(at + LINKS) })
    }))
}
