//! Tells call paths apart for the price of a lookup, and takes a whole stack only when one is wanted.
//!
//! A path is known by its row, the allocator's two nearest callers, and how far below the GPU call
//! the stack stands. The second caller separates the users of `operator new` and other wrappers.

use super::STATE;
use super::contexts::Context;
use super::thread::Thread;
use super::unwind::{self, Stack};
use crate::arch::Registers;
use crate::sys::aside;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// All zero bytes is the default.
#[derive(Default)]
pub struct Path {
    pub key: u64,
    pub callers: [usize; 2],
    pub stack: Option<Box<Stack>>,
}

/// The paths whose stack is wanted: a key, with the tries that are left in its low byte.
#[derive(bytemuck::Zeroable)]
pub struct Wanted([AtomicU64; 4096]);

/// Many of a path's blocks may die before one stays.
const TRIES: u64 = 32;

pub static ALL_STACKS: AtomicBool = AtomicBool::new(false);

impl Wanted {
    #[inline(always)]
    fn cell(&self, key: u64) -> &AtomicU64 {
        &self.0[(key >> 8) as usize % self.0.len()]
    }

    pub fn set(&self, key: u64, wanted: bool) {
        self.cell(key).store(if wanted { key & !0xff | TRIES } else { 0 }, Relaxed);
    }

    /// The cell, if it is this key's and has a try left.
    #[inline(always)]
    fn tries_left(&self, key: u64) -> Option<u64> {
        Some(self.cell(key).load(Relaxed))
            .filter(|cell| (1..=TRIES).contains(&(cell ^ (key & !0xff))))
    }

    #[inline(always)]
    fn use_a_try(&self, key: u64) -> bool {
        self.tries_left(key).is_some_and(|cell| {
            self.cell(key).compare_exchange(cell, cell - 1, Relaxed, Relaxed).is_ok()
        })
    }
}

/// A path's key and callers.
#[inline(always)]
pub fn identify(context: &Context, caller: Registers) -> (u64, [usize; 2]) {
    let second = second_caller(caller, context.base);
    let height = context.base.wrapping_sub(caller.sp);
    (hash((caller.ip, second, height << 16 | usize::from(context.row))), [caller.ip, second])
}

#[inline(always)]
pub fn may_want_stack(key: u64) -> bool {
    ALL_STACKS.load(Relaxed) || STATE.wanted.tries_left(key).is_some()
}

impl Path {
    #[inline(always)]
    pub fn trace(thread: &Thread, context: &Context, caller: Registers) -> Self {
        let (key, callers) = identify(context, caller);
        Self::with_key(key, callers, thread, context, caller)
    }

    #[cold]
    pub fn drop_stack(&mut self) {
        self.stack = None;
    }

    /// The path of what the GPU call itself hands out. It is the application's call site that matters.
    #[inline(always)]
    pub fn of_call(thread: &Thread, context: &Context) -> Self {
        Self::with_key(
            hash((context.caller.ip, context.row)),
            [0; 2],
            thread,
            context,
            context.caller,
        )
    }

    #[inline(always)]
    fn with_key(
        key: u64,
        callers: [usize; 2],
        thread: &Thread,
        context: &Context,
        from: Registers,
    ) -> Self {
        let (mut key, mut stack) = (key, None);
        if ALL_STACKS.load(Relaxed) || STATE.wanted.use_a_try(key) {
            (key, stack) = take_stack(key, thread, context, from);
        }
        Self { key, callers, stack }
    }
}

/// When all stacks are taken, each is a path of its own.
#[cold]
fn take_stack(
    key: u64,
    thread: &Thread,
    context: &Context,
    from: Registers,
) -> (u64, Option<Box<Stack>>) {
    let stack = aside(|| unwind::capture(from, context, &thread.reader())).flatten();
    let all = stack.as_ref().filter(|_| ALL_STACKS.load(Relaxed));
    (all.map_or(key, |stack| hash((key, stack.inner()))), stack)
}

#[inline(always)]
pub fn hash(value: impl std::hash::Hash) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(value)
}

/// For each return address seen in a hook: that address, then where its function keeps its own.
static FRAME_RULES: [AtomicU64; 16_384] = [const { AtomicU64::new(0) }; 16_384];

const NO_RULE: u16 = 0;
const AFTER_FRAME_POINTER: u16 = 1;
/// From here on, a rule is this plus the distance from the stack pointer in words.
const FROM_STACK_POINTER: u16 = 2;

#[inline(always)]
fn second_caller(caller: Registers, base: usize) -> usize {
    let home = (caller.ip.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 50) % FRAME_RULES.len();
    let known = FRAME_RULES[home].load(Relaxed);
    let slot = match if known >> 16 == caller.ip as u64 {
        known as u16
    } else {
        find_rule(caller.ip, caller.sp, caller.fp, home)
    } {
        NO_RULE => return 0,
        AFTER_FRAME_POINTER => caller.fp.wrapping_add(8),
        rule => caller.sp + 8 * usize::from(rule - FROM_STACK_POINTER),
    };
    if !(caller.sp..base).contains(&slot) {
        return 0;
    }
    // SAFETY: it is in the stack between this call and the GPU call that it is inside of.
    crate::arch::code_address(unsafe { ((slot & !7) as *const usize).read() })
}

#[inline(never)]
fn find_rule(ip: usize, sp: usize, fp: usize, home: usize) -> u16 {
    let caller = Registers { ip, sp, fp };
    for cell in (home..home + 8).map(|index| &FRAME_RULES[index % FRAME_RULES.len()]) {
        match cell.load(Relaxed) {
            known if known >> 16 == caller.ip as u64 => return known as u16,
            0 => {
                let rule = match aside(|| unwind::return_slot(caller)).flatten() {
                    Some(unwind::ReturnSlot::AfterFramePointer) => AFTER_FRAME_POINTER,
                    Some(unwind::ReturnSlot::FromStackPointer(bytes)) => {
                        u16::try_from(bytes / 8 + usize::from(FROM_STACK_POINTER))
                            .unwrap_or(NO_RULE)
                    }
                    None => NO_RULE,
                };
                cell.store((caller.ip as u64) << 16 | u64::from(rule), Relaxed);
                return rule;
            }
            _ => {}
        }
    }
    NO_RULE
}
