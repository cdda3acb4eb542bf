//! Hears of a seccomp filter just before it takes effect, and works out what it forbids.

use super::export::exports;
use crate::arch::Frame;
use crate::record::calls::threads;
use crate::record::ledger::ledger_file;
use crate::sys::pages::Reader;
use crate::sys::{self, guarded, on_side_stack, sandbox, status};
use crate::{record, settings};
use gputrack_ledger::Event;
use gputrack_ledger::seccomp::{Instruction, NUMBERS, outcomes};

exports! {
    prctl: surround(controlling);
    syscall: surround(calling);
}

extern "C" fn controlling(frame: &mut Frame) -> bool {
    let [option, mode, program, ..] = frame.args;
    on_prctl(option, mode, program);
    false
}

extern "C" fn calling(frame: &mut Frame) -> bool {
    let [number, first, second, third, ..] = frame.args;
    match (libc::c_long::from(number as i32), first as u32) {
        (libc::SYS_prctl, _) => on_prctl(first, second, third),
        // With any flag it fails, which is how libseccomp asks whether the call exists.
        (libc::SYS_seccomp, libc::SECCOMP_SET_MODE_STRICT) if second as u32 == 0 => confine(None),
        (libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER) => confine(Some(third)),
        _ => {}
    }
    false
}

fn on_prctl(option: usize, mode: usize, program: usize) {
    match (option as i32, mode as u32) {
        (libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_STRICT) => confine(None),
        (libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER) => confine(Some(program)),
        _ => {}
    }
}

/// `program` is the address of a `sock_fprog`. Strict mode has none.
#[cold]
fn confine(program: Option<usize>) {
    // A child of `vfork` has its parent's memory, and a filter of its own.
    if settings::get().is_none() || !sandbox::allows_essentials() || !ledger_file::is_own() {
        return;
    }
    let can_go_on = guarded(|| on_side_stack(|| program.is_some_and(learn)));
    if can_go_on != Some(true) {
        guarded(|| on_side_stack(|| threads::flush_and_close(|_, _| ())));
        status::stop(Event::Sandboxed);
        sandbox::forbid_all();
    }
    sys::wait_for_side_stacks();
}

/// Whether recording can go on under this filter.
fn learn(program: usize) -> bool {
    // The kernel will refuse one that cannot be read.
    let Some(filter) = read(program) else { return true };
    let fatal = Vec::from_iter((0..NUMBERS).filter(|&call| outcomes(&filter, call).may_kill));
    if fatal.iter().any(|&call| sandbox::is_for_files(call)) {
        record::open_files_early();
    }
    fatal.into_iter().for_each(sandbox::forbid);
    // Filters narrow these by their arguments, to uses as ordinary as the shim's.
    sandbox::ESSENTIAL.iter().all(|&call| outcomes(&filter, call).may_run)
}

fn read(program: usize) -> Option<Vec<Instruction>> {
    let memory = Reader::default();
    let length = Some(memory.read::<u16>(program)?).filter(|length| (1..=4096).contains(length))?;
    let start: usize = memory.read(program + std::mem::offset_of!(libc::sock_fprog, filter))?;
    let at = |index: u16| start.wrapping_add(usize::from(index) * size_of::<Instruction>());
    (0..length).map(|index| memory.read(at(index))).collect()
}
