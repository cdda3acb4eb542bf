//! Follows handles and device memory.
//!
//! Most are [`plain_objects`], which start among the [`young_objects`], and reach the [`registry`]
//! only if their thread's [`tenuring`] finds them still alive. All other calls go to the registry.

mod call_recorder;
pub mod call_view;
mod plain_objects;
pub mod registry;
pub mod tenuring;
pub mod young_objects;

use self::call_recorder::CallRecorder;
use self::registry::REGISTRY;
use super::calls::callers;
use super::calls::in_flight::{Begun, CallFrame, InFlight};
use super::calls::thread::Thread;
use super::live_sets::failures;
use super::sites::allocation::Allocation;
use super::{pools::segments, timeline};
use gputrack_apis::handles::{Actor, Pending, Rule};
use gputrack_apis::handles::{Concerns, objects, objects::Plain, objects::memory};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// A copy of the registry's. A program must itself order the calls on one capture or graph.
static CONCERNS: AtomicU8 = AtomicU8::new(0);

/// Whether any stream is.
pub fn is_capturing() -> bool {
    Concerns(CONCERNS.load(Relaxed)).has_capture()
}

#[inline(always)]
fn recorder<'a>(thread: &'a Thread, frame: &mut CallFrame) -> CallRecorder<'a> {
    let nested = (!frame.in_flight().outermost).then(|| frame.caller());
    CallRecorder::new(&thread.memory, thread.contexts.current(), nested)
}

#[inline(always)]
pub fn before(
    rule: &Rule,
    plain: Option<Plain>,
    outermost: bool,
    thread: &mut Thread,
    frame: &mut CallFrame,
) -> Option<()> {
    let concerns = Concerns(CONCERNS.load(Relaxed));
    if concerns.leave_out(rule) {
        return None;
    }
    let caller = frame.caller().ip;
    // The arguments are not checked yet, and a page that was there once may be gone.
    thread.memory.forget();
    if rule.is_idle(&thread.view(frame, Actor::Application)) {
        return None;
    }
    let actor = match thread.contexts.last()? {
        context if !outermost => callers::actor_inside(context, caller),
        // A vendor's destructor, or one of its functions that is no API.
        _ if callers::is_vendors(caller, 0) => Actor::Library,
        _ => Actor::Application,
    };
    if segments::follow_calls() {
        memory::freed(rule, &thread.view(frame, actor)).and_then(segments::released);
    }
    let begun = match plain.filter(|_| concerns.allow_plain(rule)) {
        Some(Plain::Create) => frame.in_flight().begin(Begun::Creation),
        Some(Plain::Retain) => frame.in_flight().begin(Begun::Retention),
        Some(Plain::Release) => plain_objects::begin_release(rule, actor, thread, frame),
        None => None,
    };
    begun.or_else(|| tell_registry_before(rule, actor, thread, frame))?;
    frame.in_flight().actor = Some(actor);
    Some(())
}

#[inline(never)]
fn tell_registry_before(
    rule: &Rule,
    actor: Actor,
    thread: &mut Thread,
    frame: &mut CallFrame,
) -> Option<()> {
    let (mut recorder, mut scope) = (recorder(thread, frame), thread.scope);
    let mut view = thread.view(frame, actor);
    if !rule.acts_before(&view) {
        return view.frame.in_flight().begin(Begun::ForRegistry);
    }
    let pending = REGISTRY.lock()?.before(rule, &mut view, &mut scope, &mut recorder);
    drop(recorder);
    thread.scope = scope;
    frame.in_flight().begin(Begun::InRegistry(pending))
}

#[inline(always)]
pub fn after(rule: &Rule, thread: &mut Thread, frame: &mut CallFrame) -> Option<()> {
    let InFlight { actor, outermost, .. } = *frame.in_flight();
    if !outermost {
        thread.locate(frame.caller())?;
    }
    let (actor, result) = (actor?, frame.result as u64);
    if !objects::worked(rule, result) {
        note_failure(rule, actor, thread, frame);
    }
    if segments::follow_calls() {
        let view = thread.view(frame, actor);
        let new = memory::allocated(rule, &view, result, &thread.scope);
        new.and_then(|memory| segments::reserved(memory, is_capturing()));
    }
    match &frame.in_flight().begun {
        Begun::Nothing => Some(()),
        Begun::Creation => plain_objects::create(rule, actor, thread, frame),
        Begun::Retention => plain_objects::retain(rule, actor, thread, frame)
            .or_else(|| tell_registry_after(rule, actor, Pending::default(), thread, frame)),
        &Begun::SpareRelease(key, holder) => plain_objects::finish_spare(rule, result, key, holder),
        Begun::Death(dying) => {
            plain_objects::finish_release(rule, result, dying, outermost, thread)
        }
        Begun::ForRegistry => tell_registry_after(rule, actor, Pending::default(), thread, frame),
        &Begun::InRegistry(pending) => {
            let rest = gputrack_apis::handles::without_new_graph(rule, &pending);
            rest.and_then(|_| create_graph(rule, actor, thread, frame));
            tell_registry_after(rule, actor, rest.unwrap_or(pending), thread, frame)
        }
    }
}

#[cold]
fn note_failure(rule: &Rule, actor: Actor, thread: &Thread, frame: &mut CallFrame) -> Option<()> {
    let (context, result) = (thread.contexts.current(), frame.result as u64);
    let from = if frame.in_flight().outermost { context.caller } else { frame.caller() };
    let request = memory::refused(rule, &thread.view(frame, actor), result, &thread.scope)?;
    failures::of_call(request, context, from)
}

#[inline(never)]
fn create_graph(
    rule: &Rule,
    actor: Actor,
    thread: &mut Thread,
    frame: &mut CallFrame,
) -> Option<()> {
    plain_objects::create(rule, actor, thread, frame)
}

#[inline(never)]
fn tell_registry_after(
    rule: &Rule,
    actor: Actor,
    pending: Pending<Allocation>,
    thread: &mut Thread,
    frame: &mut CallFrame,
) -> Option<()> {
    timeline::keep_up(timeline::During::Call);
    let (result, outermost) = (frame.result as u64, frame.in_flight().outermost);
    let (mut recorder, mut scope) = (recorder(thread, frame), thread.scope);
    let mut registry = REGISTRY.lock()?;
    registry.after(rule, &thread.view(frame, actor), result, pending, &mut scope, &mut recorder);
    let Concerns(concerns) = Concerns::of(&registry);
    if CONCERNS.load(Relaxed) != concerns {
        CONCERNS.store(concerns, Relaxed);
    }
    drop(registry);
    if outermost && recorder.has_only_freed() {
        thread.counter.count_release();
    }
    recorder.finish();
    thread.scope = scope;
    Some(())
}
