//! Shows a call to the handle book, and carries the book's gains and losses to the ledger.

use super::call_path::Path;
use super::callers;
use super::charge::Charge;
use super::context::Context;
use super::descriptors;
use super::in_flight::InFlight;
use super::sites::{self, Account, Refunder, What};
use super::thread::Thread;
use crate::arch::{ARGUMENT_REGISTERS, Frame, Registers};
use crate::bind::bindings::Binding;
use crate::sys::pages::Reader;
use crate::sys::{Lock, PerProcess, status};
use gputrack_core::handles::{Accounts, Actor, Book, Call, HandleType, Pending, Rule};
use gputrack_core::internal::{self, Event};
use gputrack_core::report::{Kind, Resource};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub static BOOK: PerProcess<Lock<Book<Charge>>> = PerProcess::new();

/// A copy of what the book says, so that events take no lock while nothing is being captured. A
/// program must order a capture's calls itself.
static IS_CAPTURING: AtomicBool = AtomicBool::new(false);

/// Each as its inverted value, and its charges.
pub fn applications_objects() -> Vec<(usize, [Option<Charge>; 2])> {
    let mut objects = Vec::new();
    if let Some(book) = BOOK.lock() {
        internal::applications_objects(&book, |value, charges| {
            objects.push((value as usize, charges))
        });
    }
    objects
}

struct View<'a> {
    frame: &'a mut Frame,
    memory: &'a Reader,
    context: &'a Context,
    actor: Actor,
    stack_bytes: usize,
}

struct Books<'a> {
    memory: &'a Reader,
    context: &'a Context,
    /// Where a nested call came from.
    nested: Option<Registers>,
    has_charged: bool,
    has_refunded: bool,
}

fn in_flight(frame: &mut Frame) -> &mut InFlight {
    // SAFETY: both callers come after `call::enter` has stashed it.
    unsafe { frame.stashed() }
}

fn argument(frame: &Frame, stack_bytes: usize, position: usize) -> u64 {
    match position.checked_sub(ARGUMENT_REGISTERS + 1) {
        None => frame.args[position - 1] as u64,
        // SAFETY: `enter` found this much of the caller's stack readable.
        Some(word) if 8 * word < stack_bytes => unsafe {
            (frame.caller().sp as *const u64).add(word).read()
        },
        Some(_) => 0,
    }
}

impl Call for View<'_> {
    fn arg(&self, position: usize) -> u64 {
        argument(self.frame, self.stack_bytes, position)
    }

    fn supply_out_arg(&mut self, position: usize) {
        let word = &raw mut in_flight(self.frame).spare_word as usize;
        if let Some(argument @ 0) = self.frame.args.get_mut(position - 1) {
            *argument = word;
        }
    }

    fn read_u32(&self, address: u64) -> Option<u32> {
        self.memory.read(address as usize)
    }

    fn read_u64(&self, address: u64) -> Option<u64> {
        self.memory.read(address as usize)
    }

    fn actor(&self) -> Actor {
        self.actor
    }

    fn library_instance(&self) -> u32 {
        Binding::of(self.frame).function().file.map_or(u32::MAX, |file| file.index as u32)
    }

    fn is_outer_argument(&self, pointer: u64) -> bool {
        let outer = Some(self.context)
            .filter(|context| context.kind == Kind::Call && context.base != self.frame.base());
        // A stale word among the arguments can equal the address of one of the library's locals.
        let is_local =
            |context: &&Context| (self.frame.base()..context.base).contains(&(pointer as usize));
        outer.filter(|context| !is_local(context)).is_some_and(|context| {
            // SAFETY: this call is inside the outer one, whose frame is therefore still on the stack.
            let frame = unsafe { Frame::at(context.base) };
            let stack_bytes = in_flight(frame).stack_bytes;
            (1..=ARGUMENT_REGISTERS + stack_bytes / 8)
                .any(|position| argument(frame, stack_bytes, position) == pointer)
        })
    }
}

impl Accounts for Books<'_> {
    type Charge = Charge;

    fn charge(
        &mut self,
        resource: Resource,
        handle_type: Option<&'static HandleType>,
        amount: u64,
        holder: Actor,
    ) -> Option<Charge> {
        let context = self.context;
        self.has_charged = true;
        let handle_type = handle_type.map_or("", |of| of.name);
        let mut path = match self.nested {
            Some(caller) => Path::trace(self.memory, context, caller),
            None => Path::of_call(self.memory, context, resource, handle_type),
        };
        let what = What { handle_type, holder, ..What::of(resource) };
        Account::open(context)?.charge(what, amount, &mut path)
    }

    fn refund(&mut self, charge: Charge) {
        self.has_refunded = true;
        Refunder::new(Some(self.context), 0).refund(charge);
    }

    fn transfer(&mut self, charge: Charge, holder: Actor) -> Charge {
        sites::transfer(charge, holder).unwrap_or(charge)
    }

    fn out_of_memory(&mut self) {
        status::stop(Event::OutOfMemory);
    }

    fn hand_out_descriptor(&mut self, descriptor: i32, holder: Actor) {
        let by = Refunder::new(Some(self.context), 0);
        descriptors::hand_out(descriptor, by, || self.charge(Resource::Fd, None, 1, holder));
    }
}

#[inline(always)]
fn views<'a>(thread: &'a Thread, frame: &'a mut Frame, actor: Actor) -> (View<'a>, Books<'a>) {
    let InFlight { outermost, stack_bytes, .. } = *in_flight(frame);
    let (context, memory) = (thread.contexts.current(), &thread.memory);
    let books = Books {
        memory,
        context,
        nested: (!outermost).then(|| frame.caller()),
        has_charged: false,
        has_refunded: false,
    };
    (View { frame, memory, context, actor, stack_bytes }, books)
}

#[inline(never)]
pub fn before(rule: &Rule, thread: &mut Thread, frame: &mut Frame) -> Option<()> {
    if internal::only_matters_in_capture(rule) && !IS_CAPTURING.load(Relaxed) {
        return None;
    }
    let (caller, outermost) = (frame.caller().ip, in_flight(frame).outermost);
    // The arguments are not checked yet, and a page that was there once may be gone.
    thread.memory = thread.memory.afresh();
    if rule.is_idle(&views(thread, frame, Actor::Application).0) {
        return None;
    }
    let actor = match thread.contexts.last()? {
        context if !outermost => callers::actor_inside(context, caller),
        // A vendor's destructor, or one of its functions that is no API.
        _ if callers::is_vendors(caller, 0) => Actor::Library,
        _ => Actor::Application,
    };
    let (mut view, mut books) = views(thread, frame, actor);
    let (mut pending, mut scope) = (Pending::default(), thread.scope);
    if rule.acts_before(&view) {
        pending = BOOK.lock()?.before(rule, &mut view, &mut scope, &mut books);
        thread.scope = scope;
    }
    let call = in_flight(frame);
    call.pending.write(pending);
    call.actor = Some(actor);
    Some(())
}

#[inline(never)]
pub fn after(rule: &Rule, thread: &mut Thread, frame: &mut Frame) -> Option<()> {
    let InFlight { actor, outermost, .. } = *in_flight(frame);
    if !outermost {
        thread.locate(frame.caller())?;
    }
    // SAFETY: it is filled in along with the actor.
    let (actor, pending) = (actor?, unsafe { in_flight(frame).pending.assume_init() });
    let (result, mut scope) = (frame.result as u64, thread.scope);
    let (view, mut books) = views(thread, frame, actor);
    let mut book = BOOK.lock()?;
    book.after(rule, &view, result, pending, &mut scope, &mut books);
    IS_CAPTURING.store(internal::is_capturing(&book), Relaxed);
    drop(book);
    if outermost && books.has_refunded && !books.has_charged {
        thread.counter.count_release();
    }
    thread.scope = scope;
    Some(())
}
