//! Creates, retains and releases young objects, with no lock but that of their slot.

use super::call_recorder::CallRecorder;
use super::registry::{LateRecorder, REGISTRY};
use super::tenuring::Dying;
use super::young_objects::{YOUNG_OBJECTS, YoungObject};
use crate::arch::Registers;
use crate::bind::modules;
use crate::record::calls::in_flight::{Begun, CallFrame};
use crate::record::calls::thread::Thread;
use crate::record::sites::Deallocator;
use crate::record::sites::allocation::Allocation;
use crate::record::sites::call_path;
use crate::record::sites::call_path::{ALL_STACKS, Caller, hash};
use crate::record::timeline;
use gputrack_apis::handles::objects::{self, Created, Entry, Key, ParentId};
use gputrack_apis::handles::{Actor, Rule};
use gputrack_report::Kind;
use std::sync::atomic::Ordering::Relaxed;

#[inline(always)]
fn named(rule: &Rule, actor: Actor, thread: &Thread, frame: &mut CallFrame) -> Option<Key> {
    let result = frame.result as u64;
    objects::named(rule, &thread.view(frame, actor), result)
}

#[inline(always)]
pub fn create(rule: &Rule, actor: Actor, thread: &mut Thread, frame: &mut CallFrame) -> Option<()> {
    let result = Some(frame.result as u64).filter(|&result| objects::worked(rule, result))?;
    let nested = (!frame.in_flight().outermost).then(|| frame.caller());
    let object = objects::created(rule, &thread.view(frame, actor), result, &thread.scope)?;
    let context = thread.contexts.current();
    let (caller, path) = match nested {
        Some(caller) => (None, call_path::identify(context, caller).0),
        None => {
            let walks = Some(&mut thread.recent_walks);
            let caller = Caller::of_call(object.handle_type, &thread.memory, context, walks);
            (Some(caller), hash((caller, context.caller.ip)))
        }
    };
    let (resource, bytes) = object.bytes.unzip();
    let rest = (context.source.index() as u64) << 48
        | u64::from(modules::unloads()) << 16
        | resource.map_or(0, |resource| resource as u64 + 1) << 8
        | object.holder as u64;
    let key = hash((path, rest, object.parent.device(), std::ptr::from_ref(rule).addr()));
    let maker = thread.tenuring.maker(key, &thread.counter);
    match thread.tenuring.deferred(maker, bytes.unwrap_or(0)) {
        Some(allocations) => admit(object.key, object.with(allocations), true, maker, thread),
        None => record_and_admit(&object, caller, nested, maker, thread),
    }
}

#[inline(never)]
fn record_and_admit(
    object: &Created,
    caller: Option<Caller>,
    nested: Option<Registers>,
    maker: u8,
    thread: &mut Thread,
) -> Option<()> {
    timeline::keep_up(timeline::During::Call);
    end_earlier(object.key, thread)?;
    let context = thread.contexts.current();
    let mut recorder = CallRecorder::new(&thread.memory, context, nested);
    recorder.caller = caller;
    let allocations = recorder.record_for(object);
    recorder.finish();
    // A worker has no calls to tell age by, and a stack needs the call in flight.
    if context.kind != Kind::Call || ALL_STACKS.load(Relaxed) {
        return register(object.key, object.with(allocations), thread);
    }
    thread.tenuring.learn(maker, allocations, &thread.counter);
    admit(object.key, object.with(allocations), false, maker, thread)
}

/// Ends an object that has the value of a new one: either a nested call reported this same object,
/// or the old one ended unseen.
#[inline(never)]
fn end_earlier(key: Key, thread: &mut Thread) -> Option<()> {
    let mut slot = YOUNG_OBJECTS.slot(key)?;
    let own = slot.take_if(|young| young.key == key && young.owner == thread.nursery.owner);
    let is_elsewhere =
        slot.is_some_and(|young| young.key == key) || YOUNG_OBJECTS.may_be_registered(key);
    drop(slot);
    let by = Deallocator::new(thread.contexts.last(), 0);
    if let Some(young) = own {
        let dying = thread.tenuring.begin_death(&young, &thread.counter);
        thread.tenuring.finish_death(&dying, || by, &thread.counter);
    } else if is_elsewhere {
        objects::remove(&mut *REGISTRY.lock()?, key, &mut LateRecorder::new(by));
    }
    Some(())
}

#[inline(always)]
fn admit(
    key: Key,
    entry: Entry<Allocation>,
    is_deferred: bool,
    maker: u8,
    thread: &mut Thread,
) -> Option<()> {
    let (context, owner) = (thread.contexts.current(), thread.nursery.owner);
    let (birth, shard) = (thread.counter.birth(context), thread.counter.shard());
    let place = thread.tenuring.admit(key, maker, birth, &thread.counter);
    if entry.parent != ParentId::NONE {
        YOUNG_OBJECTS.expect_child(key);
    }
    // One that is made beforehand is copied with stalls.
    let young = || YoungObject { key, entry, birth, shard, owner, place, is_deferred };
    let mut slot = YOUNG_OBJECTS.slot(key)?;
    if slot.is_none() && !YOUNG_OBJECTS.may_be_registered(key) {
        *slot = Some(young());
        return Some(());
    }
    drop(slot);
    admit_slowly(&young(), thread)
}

#[inline(never)]
fn admit_slowly(young: &YoungObject, thread: &mut Thread) -> Option<()> {
    if young.is_deferred {
        end_earlier(young.key, thread)?;
    }
    if let slot @ None = &mut *YOUNG_OBJECTS.slot(young.key)? {
        *slot = Some(*young);
        return Some(());
    }
    thread.tenuring.vacate(young.place);
    let entry = LateRecorder::new(Deallocator::new(None, 0)).recorded(*young);
    register(young.key, entry, thread)
}

#[inline(never)]
fn register(key: Key, entry: Entry<Allocation>, thread: &Thread) -> Option<()> {
    let mut late = LateRecorder::new(Deallocator::new(thread.contexts.last(), 0));
    objects::enter(&mut *REGISTRY.lock()?, key, entry, &mut late);
    Some(())
}

/// None if it is for the registry to do.
#[inline(always)]
pub fn retain(rule: &Rule, actor: Actor, thread: &mut Thread, frame: &mut CallFrame) -> Option<()> {
    let key = named(rule, actor, thread, frame);
    match key.filter(|_| objects::worked(rule, frame.result as u64)) {
        Some(key) => retain_young(key, actor),
        None => Some(()),
    }
}

fn retain_young(key: Key, actor: Actor) -> Option<()> {
    match &mut *YOUNG_OBJECTS.slot(key)? {
        Some(young) if young.key == key => {
            (young.entry.holder() == actor).then(|| young.entry.retain(actor))
        }
        _ => (!YOUNG_OBJECTS.may_be_registered(key)).then_some(()),
    }
}

/// None if it is for the registry to do.
#[inline(always)]
pub fn begin_release(
    rule: &Rule,
    actor: Actor,
    thread: &mut Thread,
    frame: &mut CallFrame,
) -> Option<()> {
    let key = objects::named(rule, &thread.view(frame, actor), 0)?;
    let mut slot = YOUNG_OBJECTS.slot(key)?;
    let Some(young) = slot.as_mut().filter(|young| young.key == key) else {
        (!YOUNG_OBJECTS.may_be_registered(key)).then_some(())?;
        return frame.in_flight().begin(Begun::Nothing);
    };
    if young.entry.release_spare() {
        return frame.in_flight().begin(Begun::SpareRelease(key, young.entry.holder()));
    }
    (young.owner == thread.nursery.owner).then_some(())?;
    frame.in_flight().begin(Begun::Death(thread.tenuring.begin_death(young, &thread.counter)));
    *slot = None;
    Some(())
}

/// After the release of a reference that was not the last.
#[inline(always)]
pub fn finish_spare(rule: &Rule, result: u64, key: Key, holder: Actor) -> Option<()> {
    if !objects::worked(rule, result) && retain_young(key, holder).is_none() {
        objects::retain(
            &mut *REGISTRY.lock()?,
            key,
            holder,
            &mut LateRecorder::new(Deallocator::new(None, 0)),
        );
    }
    Some(())
}

#[inline(always)]
pub fn finish_release(
    rule: &Rule,
    result: u64,
    dying: &Dying,
    outermost: bool,
    thread: &mut Thread,
) -> Option<()> {
    if !objects::worked(rule, result) {
        return register(dying.key, dying.recorded(), thread);
    }
    let Thread { tenuring, contexts, counter, .. } = thread;
    tenuring.finish_death(dying, || Deallocator::new(contexts.last(), 0), counter);
    if outermost && dying.entry.allocations.iter().any(Option::is_some) {
        counter.count_release();
    }
    Some(())
}
