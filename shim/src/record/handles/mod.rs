//! Follows handles and device memory: shows the [`registry`] each call that concerns it.

mod call_recorder;
mod call_view;
pub mod registry;

use self::call_recorder::CallRecorder;
use self::call_view::View;
use self::registry::REGISTRY;
use super::calls::callers;
use super::calls::in_flight::{CallFrame, InFlight};
use super::calls::thread::Thread;
use super::live_sets::failures;
use super::{pools::segments, standby, timeline};
use gputrack_apis::handles::{Actor, Concerns, Rule, objects::memory};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// A copy of the registry's. A program must itself order the calls on one capture or graph.
static CONCERNS: AtomicU8 = AtomicU8::new(0);

/// Whether any stream is.
pub fn is_capturing() -> bool {
    Concerns(CONCERNS.load(Relaxed)).has_capture()
}

#[inline(always)]
pub fn before(rule: &Rule, thread: &mut Thread, frame: &mut CallFrame) -> Option<()> {
    (!Concerns(CONCERNS.load(Relaxed)).leave_out(rule)).then_some(())?;
    let Thread { memory, contexts, scope, recent_walks, .. } = thread;
    // The arguments are not checked yet, and a page that was there once may be gone.
    memory.forget();
    let (context, caller) = (contexts.last()?, frame.caller());
    let nested = (!frame.in_flight().outermost).then_some(caller);
    let mut view = View { frame, memory, context, actor: Actor::Application };
    (!rule.is_idle(&view)).then_some(())?;
    if nested.is_some() {
        view.actor = callers::actor_inside(context, caller.ip);
    } else if callers::is_vendors(caller.ip, 0) {
        // A vendor's destructor, or one of its functions that is no API.
        view.actor = Actor::Library;
    }
    if segments::follow_calls() {
        memory::freed(rule, &view).and_then(segments::released);
    }
    if rule.acts_before(&view) {
        let mut recorder = CallRecorder::new(memory, context, recent_walks, nested);
        let pending = REGISTRY.lock()?.before(rule, &mut view, scope, &mut recorder);
        view.frame.in_flight().pending = pending;
    }
    view.frame.in_flight().actor = Some(view.actor);
    Some(())
}

#[inline(never)]
pub fn after(rule: &Rule, thread: &mut Thread, frame: &mut CallFrame) -> Option<()> {
    let InFlight { actor, outermost, pending, .. } = *frame.in_flight();
    let (nested, result) = ((!outermost).then(|| frame.caller()), frame.result as u64);
    if let Some(caller) = nested {
        thread.locate(caller)?;
    }
    let Thread { memory, contexts, scope, recent_walks, counter, .. } = thread;
    let context = contexts.current();
    let view = View { frame, memory, context, actor: actor? };
    if !rule.worked(result) {
        let from = nested.unwrap_or(context.caller);
        let request = memory::refused(rule, &view, result, scope);
        request.and_then(|request| failures::of_call(request, context, from));
    }
    if segments::follow_calls() {
        let new = memory::allocated(rule, &view, result, scope);
        new.and_then(|memory| segments::reserved(memory, is_capturing()));
    }
    timeline::keep_up(timeline::During::Call);
    let mut recorder = CallRecorder::new(memory, context, recent_walks, nested);
    let mut registry = REGISTRY.lock()?;
    registry.after(rule, &view, result, pending, scope, &mut recorder);
    let Concerns(concerns) = Concerns::of(&registry);
    if CONCERNS.load(Relaxed) != concerns {
        CONCERNS.store(concerns, Relaxed);
    }
    drop(registry);
    if outermost && recorder.has_only_freed() && !standby::is_on() {
        counter.count_release();
    }
    recorder.finish();
    Some(())
}
