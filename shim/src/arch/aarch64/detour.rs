//! Machine code that sends a function's callers elsewhere, and still lets it be called.

/// The room that one detour's stub takes, and how far from the function it may be.
pub const STUB_SIZE: usize = 48;
pub const REACH: usize = 1 << 26;
/// Where in the stub the function's own first instructions are.
pub const RESUME: usize = 24;

const NOP: u32 = 0xd503_201f;
const BTI_C: u32 = 0xd503_245f;
const BTI_JC: u32 = 0xd503_24df;
const PACIASP: u32 = 0xd503_233f;
const PACIBSP: u32 = 0xd503_237f;
const AUTIASP: u32 = 0xd503_23bf;
const AUTIBSP: u32 = 0xd503_23ff;
/// `ldr x16, . + 12` and `br x16`.
const LOAD_X16: u32 = 0x5800_0070;
const JUMP_X16: u32 = 0xd61f_0200;

pub struct Detour {
    /// To be written `offset` bytes into the function.
    pub patch: Vec<u8>,
    pub offset: usize,
    pub stub: Vec<u8>,
}

/// The signed number in `width` bits of an instruction, from bit `low` up.
fn field(instruction: u32, low: u32, width: u32) -> isize {
    ((instruction << (32 - low - width)) as i32 >> (32 - width)) as isize
}

/// `value` in `width` bits, if it fits.
fn fitted(value: isize, width: u32) -> Option<u32> {
    let bits = value as u32 & ((1 << width) - 1);
    (field(bits, 0, width) == value).then_some(bits)
}

fn jump(from: usize, to: usize) -> Option<u32> {
    Some(0x1400_0000 | fitted(to.wrapping_sub(from) as isize / 4, 26)?)
}

/// How many instructions ahead a direct branch leads.
fn branch_distance(instruction: u32) -> Option<isize> {
    match instruction >> 24 {
        // b, bl
        0x14..=0x17 | 0x94..=0x97 => Some(field(instruction, 0, 26)),
        // b.cond, cbz, cbnz
        0x54 | 0x34 | 0x35 | 0xb4 | 0xb5 => Some(field(instruction, 5, 19)),
        // tbz, tbnz
        0x36 | 0x37 | 0xb6 | 0xb7 => Some(field(instruction, 5, 14)),
        _ => None,
    }
}

/// The instruction that does at `to` what this one does at `from`, and then goes on to the next.
fn moved(instruction: u32, from: usize, to: usize) -> Option<u32> {
    let is = |mask: u32, pattern: u32| instruction & mask == pattern;
    let (adrp, adr) = (is(0x9f00_0000, 0x9000_0000), is(0x9f00_0000, 0x1000_0000));
    let (loads_literal, is_hint) = (is(0x3b00_0000, 0x1800_0000), is(0xffff_f01f, NOP));
    let branches_or_traps = is(0x1c00_0000, 0x1400_0000) && !is_hint;
    if adrp {
        let pages = field(instruction, 5, 19) << 2 | (instruction >> 29 & 3) as isize;
        let pages = fitted(pages + (from >> 12) as isize - (to >> 12) as isize, 21)?;
        return Some(instruction & 0x9f00_001f | (pages & 3) << 29 | pages >> 2 << 5);
    }
    (!adr && !loads_literal && !branches_or_traps).then_some(instruction)
}

/// None unless the first instruction of `code`, which is at `address`, can run from `stub`, and
/// nothing in the function jumps back to it.
///
/// A landing pad for indirect calls stays where it is. If that pad also signs the return address,
/// the stub takes the signature off, and signs again when the function resumes.
pub fn plan(code: &[u8], address: usize, stub: usize, thunk: usize) -> Option<Detour> {
    let code: Vec<u32> =
        code.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect();
    let (index, undo, redo) = match *code.first()? {
        BTI_C | BTI_JC => (1, NOP, NOP),
        PACIASP => (1, AUTIASP, PACIASP),
        PACIBSP => (1, AUTIBSP, PACIBSP),
        _ => (0, NOP, NOP),
    };
    let mut targets = (0..).zip(&code).filter_map(|(at, &rest)| Some(at + branch_distance(rest)?));
    if targets.any(|target| (0..=index as isize).contains(&target)) {
        return None;
    }
    let (place, resume) = (address + 4 * index, stub + RESUME);
    let way_out = [undo, LOAD_X16, JUMP_X16, NOP, thunk as u32, (thunk >> 32) as u32];
    let way_in = [redo, moved(*code.get(index)?, place, resume + 4)?, jump(resume + 8, place + 4)?];
    Some(Detour {
        patch: jump(place, stub)?.to_le_bytes().into(),
        offset: 4 * index,
        stub: way_out.into_iter().chain(way_in).flat_map(u32::to_le_bytes).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `stp x29, x30, [sp, -16]!` and `ret`.
    const PUSH: u32 = 0xa9bf_7bfd;
    const RETURN: u32 = 0xd65f_03c0;

    fn planned(code: &[u32]) -> Option<(usize, Vec<u32>)> {
        let detour = plan(bytemuck::cast_slice(code), 0x10000, 0x8000, 0xffff_0000_0000)?;
        Some((detour.offset, bytemuck::pod_collect_to_vec(&detour.stub)))
    }

    #[test]
    fn a_landing_pad_stays() {
        let (offset, stub) = planned(&[BTI_C, PUSH, RETURN]).unwrap();
        // b 0x10008, from 0x8020.
        assert_eq!((offset, &stub[RESUME / 4..]), (4, &[NOP, PUSH, 0x1400_1ffa][..]));
    }

    #[test]
    fn a_signed_return_address_is_made_plain_and_signed_again() {
        let (offset, stub) = planned(&[PACIASP, PUSH, RETURN]).unwrap();
        assert_eq!((offset, stub[0], stub[RESUME / 4]), (4, AUTIASP, PACIASP));
    }

    #[test]
    fn a_page_address_keeps_its_target() {
        // adrp x1, 0x13000
        let (_, stub) = planned(&[0xf000_0001, RETURN]).unwrap();
        assert_eq!(stub[RESUME / 4 + 1], 0xf000_0041);
    }

    #[test]
    fn short_branching_and_looping_starts_are_refused() {
        let (skip_if_zero, load_literal, loop_back) = (0xb400_0040, 0x5800_0040, 0xb5ff_ffe0);
        for code in [&[RETURN][..], &[BTI_C], &[skip_if_zero], &[load_literal], &[PUSH, loop_back]]
        {
            assert!(planned(code).is_none(), "{code:x?}");
        }
    }

    #[test]
    fn a_stub_beyond_a_branch_is_refused() {
        assert!(plan(bytemuck::cast_slice(&[PUSH, RETURN]), 0x900_0000, 0x8000, 0).is_none());
    }
}
