//! Reads ahead in the program's machine code.

use iced_x86::{Decoder, DecoderOptions, FlowControl, Mnemonic, OpKind};

const MOST_INSTRUCTIONS: usize = 128;

/// The address of a global word that the code at `start` may read before it calls, returns or
/// writes a global. `read` gives the bytes at an address.
pub fn first_global_read(start: usize, read: impl Fn(usize) -> Option<[u8; 16]>) -> Option<usize> {
    let mut paths = vec![start as u64];
    for _ in 0..MOST_INSTRUCTIONS {
        let at = paths.pop()?;
        let Some(bytes) = read(at as usize) else { continue };
        let instruction = Decoder::with_ip(64, &bytes, at, DecoderOptions::NONE).decode();
        let is_global = instruction.is_ip_rel_memory_operand();
        let is_written =
            instruction.op0_kind() == OpKind::Memory && instruction.mnemonic() != Mnemonic::Cmp;
        let (next, target) = (instruction.next_ip(), instruction.near_branch_target());
        match instruction.flow_control() {
            FlowControl::Next if is_global && is_written => {}
            FlowControl::Next if is_global && instruction.memory_size().size() == 8 => {
                return Some(instruction.ip_rel_memory_address() as usize);
            }
            FlowControl::Next => paths.push(next),
            FlowControl::UnconditionalBranch => paths.push(target),
            FlowControl::ConditionalBranch => paths.extend([next, target]),
            _ => {}
        }
    }
    None
}
