//! Steps from frame to frame. It runs on the side stack.

use super::callers::Step;
use crate::arch::trampoline::{self, trampoline};
use crate::arch::{Registers, unwind as native};
use crate::bind::{self, modules};
use crate::sys::pages::Reader;
use crate::sys::{Lock, PerProcess};
use framehop::{ExplicitModuleSectionInfo, FrameAddress, Module, Unwinder as _};
use gputrack_ledger::Address;
use std::ops::Range;

/// How many frames are kept from below the GPU call and from above it, and how many are walked.
const INNER: usize = 48;
pub(super) const OUTER: usize = 24;
const DEEPEST: usize = 1024;

pub struct Stack {
    pub frames: Vec<Address>,
    pub inner: usize,
    pub partial: bool,
}

impl Stack {
    pub fn inner(&self) -> &[Address] {
        &self.frames[..self.inner]
    }
}

/// Modules are added as frames are met in them.
#[derive(Default)]
pub struct Unwinder {
    tables: native::Unwinder,
    cache: native::Cache,
    added: Vec<Range<usize>>,
    unloads: u32,
}

pub static UNWINDER: PerProcess<Lock<Unwinder>> = PerProcess::new();

fn with_unwinder<T>(work: impl FnOnce(&mut Unwinder) -> Option<T>) -> Option<T> {
    let mut unwinder = UNWINDER.lock()?;
    let unloads = modules::unloads();
    if unloads != unwinder.unloads {
        // The cache's entries name the set of tables that they came from, so they lapse with it.
        (unwinder.tables, unwinder.added, unwinder.unloads) =
            (Default::default(), Vec::new(), unloads);
    }
    work(&mut unwinder)
}

impl Unwinder {
    /// None where the address is in no module.
    fn prepare(&mut self, address: usize) -> Option<()> {
        if self.added.iter().any(|span| span.contains(&address)) {
            return Some(());
        }
        let module = modules::with(|modules| modules.at(address).cloned())?;
        let mut sections = ExplicitModuleSectionInfo::default();
        if let Some([header, frames]) = module.unwind_tables {
            let bytes = |range: &Range<usize>| {
                // SAFETY: they are in the module's readable segments, and are dropped when any module goes.
                Some(unsafe { std::slice::from_raw_parts(range.start as *const u8, range.len()) })
            };
            let in_file = |range: &Range<usize>| {
                Some((range.start - module.bias) as u64..(range.end - module.bias) as u64)
            };
            (sections.eh_frame_hdr, sections.eh_frame_hdr_svma) =
                (bytes(&header), in_file(&header));
            (sections.eh_frame, sections.eh_frame_svma) = (bytes(&frames), in_file(&frames));
        }
        let span = module.span.start as u64..module.span.end as u64;
        self.tables.add_module(Module::new(String::new(), span, module.bias as u64, sections));
        self.added.push(module.span);
        Some(())
    }

    fn step(&mut self, from: Registers, read: impl Fn(usize) -> Option<u64>) -> Option<Registers> {
        self.step_or_end(from, read).flatten()
    }

    /// `Some(None)` for the outermost frame.
    fn step_or_end(
        &mut self,
        from: Registers,
        read: impl Fn(usize) -> Option<u64>,
    ) -> Option<Option<Registers>> {
        self.prepare(from.ip)?;
        let (address, mut registers) =
            (FrameAddress::from_return_address(from.ip as u64)?, native::to_native(from));
        let mut read = |address: u64| read(address as usize).ok_or(());
        let ip =
            self.tables.unwind_frame(address, &mut registers, &mut self.cache, &mut read).ok()?;
        Some(ip.map(|ip| native::from_native(ip, &registers)))
    }

    /// `from`, and then its callers.
    fn walk<'a>(
        &'a mut self,
        from: Registers,
        memory: &'a Reader,
    ) -> impl Iterator<Item = Registers> + 'a {
        let next = move |frame: &Registers| self.step(*frame, |address| memory.read(address));
        std::iter::successors(Some(from), next).take(DEEPEST)
    }
}

fn is_call_at(frame: &Registers, base: usize) -> bool {
    frame.fp == base && frame.ip.wrapping_sub(trampoline as *const () as usize) < trampoline::LENGTH
}

/// Whether the code at `from` is running inside the GPU call whose frame is at `base`.
pub fn is_inside(from: Registers, base: usize, memory: &Reader) -> bool {
    let found = with_unwinder(|unwinder| {
        unwinder
            .walk(from, memory)
            .take_while(|frame| frame.sp < base)
            .find(|frame| is_call_at(frame, base))
    });
    found.is_some()
}

/// A handler's frames end in a return to the kernel. Where the walk breaks off, only the mask can
/// tell: a handler runs with its signal blocked.
pub fn may_be_in_signal_handler(from: Registers, any_blocked: bool) -> bool {
    let memory = Reader::default();
    let seen = with_unwinder(|unwinder| {
        let mut frame = from;
        for _ in 0..DEEPEST {
            if memory.read(frame.ip) == Some(native::SIGNAL_RETURN) {
                return Some(true);
            }
            match unwinder.step_or_end(frame, |address| memory.read(address))? {
                Some(caller) => frame = caller,
                None => return Some(false),
            }
        }
        None
    });
    seen.unwrap_or(any_blocked)
}

/// The frames above a GPU `call` are walked from its own registers, so a vendor's missing tables
/// never cost the user's frames.
pub fn capture(
    from: Registers,
    base: usize,
    call: Option<Registers>,
    memory: &Reader,
) -> Option<Box<Stack>> {
    let shim = &bind::landmarks()?.shim;
    let (mut addresses, mut whole) = (Vec::new(), from.sp > base || call.is_none());
    let inner = with_unwinder(|unwinder| {
        for frame in unwinder.walk(from, memory).take_while(|frame| frame.sp < base) {
            whole |= is_call_at(&frame, base);
            addresses.extend(Some(frame.ip).filter(|ip| !shim.contains(ip)));
        }
        whole &= addresses.len() <= INNER;
        addresses.truncate(INNER);
        let inner = addresses.len();
        if let Some(call) = call {
            let outer = unwinder.walk(call, memory).map(|frame| frame.ip);
            addresses.extend(outer.filter(|ip| !shim.contains(ip)).take(OUTER));
        }
        Some(inner)
    })?;
    let frames =
        modules::with(|modules| Some(addresses.iter().map(|&ip| modules.locate(ip)).collect()))?;
    Some(Box::new(Stack { frames, inner, partial: !whole }))
}

/// Unwinds one frame in a memory where every word holds its own address, which shows where the
/// function keeps what.
pub(super) fn step_from(frame: Registers) -> Option<Step> {
    const STACK: usize = 1 << 24;
    const FRAME: usize = 1 << 28;
    let memory = Reader::default();
    with_unwinder(|unwinder| {
        // Without a table the unwinder guesses; a good guess leads to code.
        let real = unwinder.step(frame, |address| memory.read(address))?;
        unwinder.prepare(real.ip)?;
        // On aarch64 the unwinder wants the saved frame pointer to lead up the stack.
        let read = |address| Some(if address == FRAME { 2 * FRAME } else { address } as u64);
        let slots = unwinder.step(Registers { sp: STACK, fp: FRAME, ..frame }, read)?;
        let is_from_fp = slots.ip >= FRAME / 2;
        let words = |to: usize, from: usize| Some(to.checked_sub(from)? / size_of::<usize>());
        let base = if is_from_fp { FRAME } else { STACK };
        let step = Step {
            is_from_fp,
            to_return_address: words(slots.ip, base)?,
            to_callers_sp: words(slots.sp, base)?,
            to_callers_fp: match slots.fp {
                FRAME => 0,
                saved => words(slots.ip, if saved == 2 * FRAME { FRAME } else { saved })?,
            },
        };
        (step.take(frame, &memory)?.ip == real.ip).then_some(step)
    })
}
