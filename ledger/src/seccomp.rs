//! Runs a seccomp filter for a system call whose arguments are not known.

use libc::{
    BPF_ABS, BPF_ALU, BPF_JA, BPF_JEQ, BPF_JGE, BPF_JGT, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET,
};

/// Every call that the shim makes has a lower number.
pub const NUMBERS: libc::c_long = 512;

/// `AUDIT_ARCH_X86_64` or `AUDIT_ARCH_AARCH64`.
const ARCHITECTURE: u32 = if cfg!(target_arch = "x86_64") { 0xc000_003e } else { 0xc000_00b7 };

/// `struct sock_filter`.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Instruction {
    code: u16,
    if_true: u8,
    if_false: u8,
    constant: u32,
}

/// Neither is set for a call that always fails with an error.
#[derive(Default)]
pub struct Outcomes {
    pub may_run: bool,
    /// Or raise a signal, or stop the thread for a supervisor.
    pub may_kill: bool,
}

/// Only the accumulator is followed, and a test of an unknown value goes both ways. Jumps only lead
/// forwards, so one pass meets every path.
pub fn outcomes(filter: &[Instruction], call: libc::c_long) -> Outcomes {
    let mut outcomes = Outcomes::default();
    // For each instruction that is reached: the accumulator there, if all paths agree on it.
    let mut reached: Vec<Option<Option<u32>>> = vec![None; filter.len()];
    reached[0] = Some(None);
    for (index, &Instruction { code, if_true, if_false, constant }) in filter.iter().enumerate() {
        let Some(value) = reached[index] else { continue };
        let mut go_on = |skipped: u32, value: Option<u32>| {
            if let Some(next) = reached.get_mut(index + 1 + skipped as usize) {
                *next = Some(value.filter(|_| next.is_none_or(|other| other == value)));
            }
        };
        let code = u32::from(code);
        match (code & 7, code & !7) {
            (BPF_LD, BPF_ABS) if constant == 0 => go_on(0, Some(call as u32)),
            (BPF_LD, BPF_ABS) if constant == 4 => go_on(0, Some(ARCHITECTURE)),
            (BPF_ALU, libc::BPF_AND) => go_on(0, value.map(|value| value & constant)),
            (BPF_JMP, BPF_JA) => go_on(constant, value),
            (BPF_JMP, test) => {
                let holds = value.and_then(|value| match test {
                    BPF_JEQ => Some(value == constant),
                    BPF_JGT => Some(value > constant),
                    BPF_JGE => Some(value >= constant),
                    BPF_JSET => Some(value & constant != 0),
                    _ => None,
                });
                for (skipped, branch) in [(if_true, true), (if_false, false)] {
                    if holds.is_none_or(|holds| holds == branch) {
                        go_on(skipped.into(), value);
                    }
                }
            }
            (BPF_RET, libc::BPF_K) => match constant & libc::SECCOMP_RET_ACTION_FULL {
                libc::SECCOMP_RET_ALLOW | libc::SECCOMP_RET_LOG => outcomes.may_run = true,
                libc::SECCOMP_RET_ERRNO => {}
                _ => outcomes.may_kill = true,
            },
            (BPF_RET, _) => outcomes.may_kill = true,
            _ => go_on(0, None),
        }
    }
    outcomes
}
