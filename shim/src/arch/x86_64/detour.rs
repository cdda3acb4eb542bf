//! Machine code that sends a function's callers elsewhere, and still lets it be called.

use iced_x86::{Decoder, DecoderOptions, FlowControl};

/// The room that one detour's stub takes, and how far from the function it may be.
pub const STUB_SIZE: usize = 64;
pub const REACH: usize = 1 << 30;
/// Where in the stub the function's own first instructions are.
pub const RESUME: usize = 16;

const JUMP_SIZE: usize = 5;
const END_BRANCH: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];

pub struct Detour {
    /// To be written `offset` bytes into the function.
    pub patch: Vec<u8>,
    pub offset: usize,
    pub stub: Vec<u8>,
}

fn jump(from: usize, to: usize) -> Option<Vec<u8>> {
    let distance = i32::try_from(to.wrapping_sub(from + JUMP_SIZE) as isize).ok()?;
    Some([&[0xe9][..], &distance.to_le_bytes()].concat())
}

/// None unless the first instructions of `code`, which is at `address`, can run from `stub` as
/// they are, and nothing in the function jumps back among them.
pub fn plan(code: &[u8], address: usize, stub: usize, thunk: usize) -> Option<Detour> {
    let offset = if code.starts_with(&END_BRANCH) { END_BRANCH.len() } else { 0 };
    let (code, address) = (&code[offset..], address + offset);
    let mut decoder = Decoder::with_ip(64, code, address as u64, DecoderOptions::NONE);
    let mut moved = Vec::new();
    while moved.len() < JUMP_SIZE {
        let instruction = decoder.decode();
        if instruction.flow_control() != FlowControl::Next {
            return None;
        }
        let start = moved.len();
        moved.extend_from_slice(&code[start..start + instruction.len()]);
        if instruction.is_ip_rel_memory_operand() {
            let field = start + decoder.get_constant_offsets(&instruction).displacement_offset();
            let target = instruction.ip_rel_memory_address() as usize;
            let distance = target.wrapping_sub(stub + RESUME + moved.len()) as isize;
            moved[field..field + 4].copy_from_slice(&i32::try_from(distance).ok()?.to_le_bytes());
        }
    }
    let displaced = (address - offset) as u64..(address + moved.len()) as u64;
    if decoder
        .iter()
        .any(|rest| rest.is_invalid() || displaced.contains(&rest.near_branch_target()))
    {
        return None;
    }
    let back = jump(stub + RESUME + moved.len(), address + moved.len())?;
    let far_jump = [&[0xff, 0x25, 0, 0, 0, 0][..], &thunk.to_le_bytes(), &[0xcc; 2]].concat();
    Some(Detour { patch: jump(address, stub)?, offset, stub: [far_jump, moved, back].concat() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn planned(code: &[u8]) -> Option<Detour> {
        plan(code, 0x10000, 0x8000, 0x7f00_0000_0000)
    }

    #[test]
    fn a_prologue_moves_whole() {
        let prologue = [0x55, 0x48, 0x89, 0xe5, 0x41, 0x57];
        let detour = planned(&[&END_BRANCH[..], &prologue, &[0xc3]].concat()).unwrap();
        assert_eq!((detour.offset, &detour.stub[RESUME..RESUME + 6]), (4, &prologue[..]));
    }

    #[test]
    fn a_relative_load_keeps_its_target() {
        let detour = planned(&[0x8b, 0x05, 0x10, 0, 0, 0, 0xc3]).unwrap();
        let mut decoder =
            Decoder::with_ip(64, &detour.stub[RESUME..], 0x8010, DecoderOptions::NONE);
        assert_eq!(decoder.decode().ip_rel_memory_address(), 0x10016);
    }

    #[test]
    fn short_branching_and_looping_starts_are_refused() {
        assert!(planned(&[0x31, 0xc0, 0xc3]).is_none());
        assert!(planned(&[0x85, 0xff, 0x74, 0x01, 0x90, 0xc3]).is_none());
        assert!(planned(&[0x90, 0xff, 0xcf, 0x85, 0xff, 0x75, 0xfa, 0xc3]).is_none());
    }
}
