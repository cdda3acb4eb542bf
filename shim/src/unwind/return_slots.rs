//! A function's caller for the price of a lookup: where each function keeps its return address.

use super::walk::{self, ReturnSlot};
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
    let slot = slot_of(caller);
    if !(caller.sp..base).contains(&slot) {
        return 0;
    }
    // SAFETY: it is in the stack between this call and the GPU call that it is inside of.
    code_address(unsafe { ((slot & !7) as *const usize).read() })
}

/// The same, where nothing says how far the stack reaches.
pub fn second_caller_on_any_stack(caller: Registers) -> usize {
    let slot = slot_of(caller) & !7;
    // The call has just used the word below the stack pointer.
    let memory = Reader::trusting(caller.sp..caller.sp.next_multiple_of(SMALL_PAGE));
    (slot >= caller.sp).then(|| memory.read(slot)).flatten().map_or(0, code_address)
}

/// 0 where it is not known.
#[inline(always)]
fn slot_of(caller: Registers) -> usize {
    let home = (caller.ip.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 50) % FRAME_RULES.len();
    let known = FRAME_RULES[home].load(Relaxed);
    match if known >> 16 == caller.ip as u64 {
        known as u16
    } else {
        find_rule(caller.ip, caller.sp, caller.fp, home)
    } {
        NO_RULE => 0,
        AFTER_FRAME_POINTER => caller.fp.wrapping_add(8),
        rule => caller.sp + 8 * usize::from(rule - FROM_STACK_POINTER),
    }
}

#[inline(never)]
fn find_rule(ip: usize, sp: usize, fp: usize, home: usize) -> u16 {
    let caller = Registers { ip, sp, fp };
    for cell in (home..home + 8).map(|index| &FRAME_RULES[index % FRAME_RULES.len()]) {
        match cell.load(Relaxed) {
            known if known >> 16 == caller.ip as u64 => return known as u16,
            0 => {
                let rule = match on_side_stack(|| walk::return_slot(caller)).flatten() {
                    Some(ReturnSlot::AfterFramePointer) => AFTER_FRAME_POINTER,
                    Some(ReturnSlot::FromStackPointer(bytes)) => {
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
