//! Stops a thread, and lends it to the stub if it is where `pthread_create` can safely be called.

use super::modules::Modules;
use super::stub::RED_ZONE;
use super::target::{Mapping, Target, explained};
use anyhow::{Result, bail};
use libc::{c_long, c_uint, user_regs_struct};
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::thread::sleep;
use std::time::{Duration, Instant};

/// Calls in which a thread waits for work. They can be made again, and glibc holds no lock of its
/// allocator or its threads in them.
#[rustfmt::skip]
const WAITS: &[c_long] = &[
    libc::SYS_nanosleep, libc::SYS_clock_nanosleep, libc::SYS_pause, libc::SYS_rt_sigsuspend,
    libc::SYS_poll, libc::SYS_ppoll, libc::SYS_select, libc::SYS_pselect6, libc::SYS_wait4,
    libc::SYS_waitid, libc::SYS_read, libc::SYS_accept, libc::SYS_accept4, libc::SYS_recvfrom,
    libc::SYS_recvmsg, libc::SYS_epoll_wait, libc::SYS_epoll_pwait, libc::SYS_epoll_pwait2,
    libc::SYS_rt_sigtimedwait, libc::SYS_restart_syscall,
];
/// Others that a stop would make fail with `EINTR`.
#[rustfmt::skip]
const INTERRUPTIBLE: &[c_long] = &[
    libc::SYS_semop, libc::SYS_semtimedop, libc::SYS_io_getevents, libc::SYS_readv,
    libc::SYS_recvmmsg, libc::SYS_write, libc::SYS_writev, libc::SYS_sendto, libc::SYS_sendmsg,
];

/// The kernel's own results for a call that a stop has interrupted.
const RESTART_CALL: std::ops::RangeInclusive<i64> = -514..=-512;
const RESTART_UNLESS_HANDLED: i64 = -514;
const RESTART_WITH_TIME_LEFT: i64 = -516;

const SYSCALL_LENGTH: u64 = 2;
/// What a signal handler returns to: `mov rax, 15; syscall`.
const SIGNAL_RETURN: [u8; 9] = [0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05];
/// From that return address up to the instruction pointer that the signal interrupted, in words.
const TO_INTERRUPTED: usize = 22;
/// What the stub and `pthread_create` need at most.
const STACK_NEEDED: u64 = 24 << 10;

/// glibc's locks wait with a plain `FUTEX_WAIT`, and its conditions and semaphores with this one.
fn is_wait(call: c_long, second_argument: u64) -> bool {
    let command = second_argument as i32 & libc::FUTEX_CMD_MASK;
    WAITS.contains(&call) || (call == libc::SYS_futex && command == libc::FUTEX_WAIT_BITSET)
}

/// The threads that wait for work, and then those that run. Any other is left alone: a stop can cut
/// a `write` short.
pub fn candidates(target: &Target) -> Vec<u32> {
    let rank = |thread: u32| {
        let text = target.text(&format!("task/{thread}/syscall")).ok()?;
        let words = Vec::from_iter(text.split_whitespace());
        let second = || u64::from_str_radix(words.get(2)?.strip_prefix("0x")?, 16).ok();
        match words.first()?.parse() {
            Ok(call) => is_wait(call, second()?).then_some((0, thread)),
            Err(_) => Some((1, thread)),
        }
    };
    let mut ranked = Vec::from_iter(target.threads().into_iter().filter_map(rank));
    ranked.sort_unstable();
    ranked.into_iter().map(|(_, thread)| thread).collect()
}

/// # Safety
/// `address` and `data` must be what the request takes.
pub unsafe fn ptrace(
    request: c_uint,
    thread: u32,
    address: usize,
    data: usize,
) -> io::Result<usize> {
    // SAFETY: the caller's promise.
    let result = unsafe { libc::ptrace(request, thread as libc::pid_t, address, data) };
    usize::try_from(result).map_err(|_| io::Error::last_os_error())
}

/// It goes on when this is dropped, or this process ends.
pub struct Stopped {
    pub id: u32,
    registers: user_regs_struct,
    /// One that it was about to take.
    signal: i32,
    is_stopped_by_us: bool,
}

impl Drop for Stopped {
    fn drop(&mut self) {
        // SAFETY: it takes a signal's number.
        let _ = unsafe { ptrace(libc::PTRACE_DETACH, self.id, 0, self.signal as usize) };
    }
}

impl Stopped {
    /// None if the thread has ended.
    pub fn new(target: &Target, id: u32, deadline: Instant) -> Result<Option<Self>> {
        for request in [libc::PTRACE_SEIZE, libc::PTRACE_INTERRUPT] {
            // SAFETY: neither takes anything.
            if let Err(error) = unsafe { ptrace(request, id, 0, 0) } {
                // One that is ending is refused like one that may not be traced.
                let is_main = id == target.pid && error.raw_os_error() != Some(libc::ESRCH);
                return if is_main { Err(explained(error)) } else { Ok(None) };
            }
        }
        let mut status = 0;
        // SAFETY: it only writes the status.
        while unsafe { libc::waitpid(id as i32, &mut status, libc::__WALL | libc::WNOHANG) } == 0 {
            if Instant::now() > deadline {
                bail!("its thread {id} is stuck in the kernel");
            }
            sleep(Duration::from_micros(20));
        }
        if !libc::WIFSTOPPED(status) {
            return Ok(None);
        }
        let (signal, is_event) = (libc::WSTOPSIG(status), status >> 16 != 0);
        let mut thread = Self {
            id,
            // SAFETY: they are integers.
            registers: unsafe { std::mem::zeroed() },
            signal: if is_event { 0 } else { signal },
            is_stopped_by_us: is_event && signal == libc::SIGTRAP,
        };
        // SAFETY: it fills in such a structure.
        unsafe { ptrace(libc::PTRACE_GETREGS, id, 0, &raw mut thread.registers as usize) }?;
        let call = thread.registers.orig_rax as c_long;
        if thread.registers.rax as i64 == -i64::from(libc::EINTR)
            && (WAITS.contains(&call) || INTERRUPTIBLE.contains(&call))
            && call != libc::SYS_restart_syscall
        {
            thread.registers.rax = RESTART_UNLESS_HANDLED as u64;
            thread.store()?;
        }
        Ok(Some(thread))
    }

    fn store(&self) -> io::Result<usize> {
        // SAFETY: it reads such a structure.
        unsafe { ptrace(libc::PTRACE_SETREGS, self.id, 0, &raw const self.registers as usize) }
    }

    /// The call with which it would go on, if the stop has interrupted one.
    fn restart(&self) -> Option<u64> {
        let user_regs_struct { orig_rax, rax, .. } = self.registers;
        match rax as i64 {
            _ if (orig_rax as i64) < 0 => None,
            RESTART_WITH_TIME_LEFT => Some(libc::SYS_restart_syscall as u64),
            result => RESTART_CALL.contains(&result).then_some(orig_rax),
        }
    }

    pub fn is_at_safe_point(&self, modules: &Modules, mappings: &[Mapping], memory: &File) -> bool {
        let user_regs_struct { rip, rsp, rsi, orig_rax, fs_base, .. } = self.registers;
        // Another allocator may call anything under its locks.
        let is_outside_libc = |code: u64| {
            !modules.has_allocator && modules.other_code.iter().any(|it| it.contains(&code))
        };
        let is_waiting = self.restart().is_some() && is_wait(orig_rax as c_long, rsi);
        // glibc puts a thread's record at the top of its stack. A fiber's may have no room to spare.
        let stack = mappings.iter().find(|it| it.range.contains(&rsp));
        let top = stack.and_then(|Mapping { range, name, .. }| match name == "[stack]" {
            true => (rsp - range.start > 2 * RED_ZONE).then_some(range.end),
            false => ((rsp..range.end).contains(&fs_base) && rsp - range.start > STACK_NEEDED)
                .then_some(fs_base),
        });
        let is_in_bad_handler = |top: u64| {
            let mut bytes = vec![0; (top - rsp).min(256 << 10) as usize];
            let is_read = memory.read_exact_at(&mut bytes, rsp & !7).is_ok();
            let words = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u64::from_ne_bytes));
            let has = |address: u64, code: &[u8]| {
                let mut found = vec![0; code.len()];
                memory.read_exact_at(&mut found, address).is_ok() && found == code
            };
            let is_glibcs = |at: &u64| modules.glibc.iter().any(|it| it.code.contains(at));
            let mut frames = words.windows(TO_INTERRUPTED + 1);
            !is_read
                || frames.any(|frame| {
                    is_glibcs(&frame[0])
                        && !is_outside_libc(frame[TO_INTERRUPTED])
                        && has(frame[0], &SIGNAL_RETURN)
                })
        };
        self.is_stopped_by_us
            && (is_waiting || is_outside_libc(rip))
            && top.is_some_and(|top| !is_in_bad_handler(top))
    }

    /// Has it call the code at `entry` and then go on. One system call makes that change, so there
    /// is no moment at which it is half made.
    pub fn divert(mut self, entry: u64, memory: &File) -> io::Result<()> {
        let restart = self.restart();
        let registers = &mut self.registers;
        if let Some(call) = restart {
            (registers.rax, registers.rip) = (call, registers.rip - SYSCALL_LENGTH);
        }
        registers.rsp -= RED_ZONE + 8;
        memory.write_all_at(&registers.rip.to_ne_bytes(), registers.rsp)?;
        (registers.rip, registers.orig_rax) = (entry, u64::MAX);
        self.store().map(drop)
    }
}
