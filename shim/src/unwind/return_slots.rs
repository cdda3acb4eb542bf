//! A function's caller for the price of a lookup: where each function keeps its return address.

use super::callers::Step;
use super::walk;
use crate::arch::{Registers, code_address};
use crate::sys::on_side_stack;
use crate::sys::pages::{Reader, SMALL_PAGE};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// For each return address seen in a hook: that address, then where its function keeps its own.
static FRAME_RULES: [AtomicU64; 16_384] = [const { AtomicU64::new(0) }; 16_384];

const NO_RULE: u16 = 0;
const AFTER_FRAME_POINTER: u16 = 1;
/// From here on, a rule is this plus the distance from the stack pointer in words.
const FROM_STACK_POINTER: u16 = 2;

/// Drops the rules of code that another module may have replaced.
pub fn forget(is_replaced: impl Fn(usize) -> bool) {
    for cell in &FRAME_RULES {
        let known = cell.load(Relaxed);
        if known != 0 && is_replaced((known >> 16) as usize) {
            cell.store(0, Relaxed);
        }
    }
}

/// The return address of the function that continues at `caller`; 0 if it is not below `base`.
#[inline(always)]
pub fn second_caller(caller: Registers, base: usize) -> usize {
    second_caller_by(rule_of(caller), caller, base)
}

/// The same, unless that function has yet to be looked up.
#[inline(always)]
pub fn known_second_caller(caller: Registers, base: usize) -> Option<usize> {
    Some(second_caller_by(known_rule(caller.ip)?, caller, base))
}

#[inline(always)]
fn second_caller_by(rule: u16, caller: Registers, base: usize) -> usize {
    let slot = slot_by(rule, caller);
    if !(caller.sp..base).contains(&slot) {
        return 0;
    }
    // SAFETY: it is in the stack between this call and the GPU call that it is inside of.
    code_address(unsafe { ((slot & !7) as *const usize).read() })
}

/// The same, where nothing says how far the stack reaches.
pub fn second_caller_on_any_stack(caller: Registers) -> usize {
    let slot = slot_by(rule_of(caller), caller) & !7;
    // SAFETY: the call of the hook in flight has just used the word below the stack pointer, which
    // is on this page unless the range is empty.
    let memory = unsafe { Reader::trusting(caller.sp..caller.sp.next_multiple_of(SMALL_PAGE)) };
    (slot >= caller.sp).then(|| memory.read(slot)).flatten().map_or(0, code_address)
}

#[inline(always)]
fn known_rule(ip: usize) -> Option<u16> {
    let first = FRAME_RULES[home_of(ip)].load(Relaxed);
    let next = || FRAME_RULES[(home_of(ip) + 1) % FRAME_RULES.len()].load(Relaxed);
    let rule = |known: u64| (known >> 16 == ip as u64).then_some(known as u16);
    rule(first).or_else(|| rule(next()))
}

#[inline(always)]
fn home_of(ip: usize) -> usize {
    (ip.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 50) % FRAME_RULES.len()
}

#[inline(always)]
fn rule_of(caller: Registers) -> u16 {
    known_rule(caller.ip).unwrap_or_else(|| find_rule(caller.ip, caller.sp, caller.fp))
}

/// 0 where it is not known.
#[inline(always)]
fn slot_by(rule: u16, caller: Registers) -> usize {
    match rule {
        NO_RULE => 0,
        AFTER_FRAME_POINTER => caller.fp.wrapping_add(8),
        rule => caller.sp + 8 * usize::from(rule - FROM_STACK_POINTER),
    }
}

#[inline(never)]
fn find_rule(ip: usize, sp: usize, fp: usize) -> u16 {
    let (caller, home) = (Registers { ip, sp, fp }, home_of(ip));
    for cell in (home..home + 8).map(|index| &FRAME_RULES[index % FRAME_RULES.len()]) {
        match cell.load(Relaxed) {
            known if known >> 16 == caller.ip as u64 => return known as u16,
            0 => {
                let rule = match on_side_stack(|| walk::step_from(caller)).flatten() {
                    Some(Step { is_from_fp: true, to_return_address: 1, .. }) => {
                        AFTER_FRAME_POINTER
                    }
                    Some(Step { is_from_fp: false, to_return_address: words, .. }) => {
                        u16::try_from(words + usize::from(FROM_STACK_POINTER)).unwrap_or(NO_RULE)
                    }
                    _ => NO_RULE,
                };
                cell.store((caller.ip as u64) << 16 | u64::from(rule), Relaxed);
                return rule;
            }
            _ => {}
        }
    }
    NO_RULE
}
