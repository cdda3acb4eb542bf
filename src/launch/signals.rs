//! Stands between the program and whoever signals it, without either noticing.
//!
//! Signals are blocked and taken with `sigwaitinfo`, so there is no handler to undo in the child.

use libc::{SIG_DFL, SIG_IGN, SIGCHLD, SIGPIPE, c_int, sighandler_t, sigset_t};
use rustix::process::{self, DumpableBehavior, Pid, Signal, WaitOptions};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{io, mem, ptr};

/// Rust's runtime ignores SIGPIPE before `main`, so only a constructor can see what was inherited.
static INHERITED_SIGPIPE: AtomicUsize = AtomicUsize::new(SIG_DFL);

#[used]
#[unsafe(link_section = ".init_array")]
static NOTE_SIGPIPE: extern "C" fn() = {
    extern "C" fn note() {
        let inherited = set_disposition(SIGPIPE, SIG_IGN);
        set_disposition(SIGPIPE, inherited);
        INHERITED_SIGPIPE.store(inherited, Ordering::Relaxed);
    }
    note
};

/// Runs the command to its end, passing signals on.
pub fn supervise(command: &mut Command) -> io::Result<ExitStatus> {
    supervise_and(command, |_| ())
}

/// `started` is given the program's ID, while the signals are blocked.
pub fn supervise_and(command: &mut Command, started: impl FnOnce(u32)) -> io::Result<ExitStatus> {
    use libc::{SIGABRT, SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    let usual = [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM];
    let watched = set_of(usual.into_iter().chain(libc::SIGRTMIN()..=libc::SIGRTMAX()));
    let mask = change_mask(libc::SIG_BLOCK, &watched);
    // Were SIGCHLD ignored, the kernel would discard the program's status.
    let on_child = set_disposition(SIGCHLD, SIG_DFL);
    let restore = move || {
        set_disposition(SIGCHLD, on_child);
        set_disposition(SIGPIPE, INHERITED_SIGPIPE.load(Ordering::Relaxed));
        change_mask(libc::SIG_SETMASK, &mask);
        // SIGKILL cannot be passed on by hand.
        let _ = process::set_parent_process_death_signal(Some(Signal::KILL));
        Ok(())
    };
    // SAFETY: `restore` makes only async-signal-safe system calls.
    unsafe { command.pre_exec(restore) };
    // The signals stay blocked afterwards, so that a second Ctrl-C does not lose the report.
    let program = command.spawn()?;
    started(program.id());
    relay(Pid::from_child(&program), &watched)
}

fn relay(program: Pid, watched: &sigset_t) -> io::Result<ExitStatus> {
    let pid = program.as_raw_pid();
    // Not rustix's `getsid`: its `Pid` cannot be the 0 of a leader outside this PID namespace.
    // SAFETY: neither takes a pointer.
    let leads_session = unsafe { libc::getsid(0) == libc::getpid() };
    loop {
        // Any child: a container's first process inherits the orphans, and must reap them.
        while let Some((ended, status)) = process::wait(WaitOptions::NOHANG)? {
            if ended == program {
                return Ok(ExitStatus::from_raw(status.as_raw()));
            }
        }
        // SAFETY: all zeros is a valid siginfo_t, whose sender field is a plain integer.
        let (signal, code, sender) = unsafe {
            let mut info: libc::siginfo_t = mem::zeroed();
            (libc::sigwaitinfo(watched, &mut info), info.si_code, info.si_pid())
        };
        let program_has_it = match signal {
            // The terminal signals the whole foreground group, but hangs up on the leader alone.
            libc::SIGINT | libc::SIGQUIT if code == libc::SI_KERNEL => true,
            libc::SIGHUP if code == libc::SI_KERNEL => !leads_session,
            _ => sender == pid,
        };
        if signal > 0 && signal != SIGCHLD && !program_has_it {
            // SAFETY: takes no pointer. The child is not reaped yet, so the pid is still its own.
            unsafe { libc::kill(pid, signal) };
        }
    }
}

/// Ends as the program did: by the same signal, or else with its code.
pub fn end_like(status: ExitStatus) -> ExitCode {
    let Some(signal) = status.signal() else {
        return ExitCode::from(status.code().unwrap_or_default() as u8);
    };
    // A core dump of this process would replace the program's.
    let _ = process::set_dumpable_behavior(DumpableBehavior::NotDumpable);
    set_disposition(signal, SIG_DFL);
    change_mask(libc::SIG_UNBLOCK, &set_of([signal]));
    // SAFETY: takes no pointer.
    unsafe { libc::raise(signal) };
    // A container's first process survives its own signals.
    ExitCode::from(128 + signal as u8)
}

/// Takes and returns `SIG_DFL` or `SIG_IGN`, the only dispositions that a program can inherit.
fn set_disposition(signal: c_int, disposition: sighandler_t) -> sighandler_t {
    let disposition = if disposition == SIG_IGN { SIG_IGN } else { SIG_DFL };
    // SAFETY: neither value names a handler.
    unsafe { libc::signal(signal, disposition) }
}

fn set_of(signals: impl IntoIterator<Item = c_int>) -> sigset_t {
    // SAFETY: on Linux all zeros is the empty set, and `sigaddset` checks the number.
    unsafe {
        let mut set = mem::zeroed();
        for signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

/// Returns the mask as it was.
fn change_mask(how: c_int, set: &sigset_t) -> sigset_t {
    let mut before = set_of([]);
    // SAFETY: both sets are valid for the call.
    unsafe { libc::sigprocmask(how, set, ptr::from_mut(&mut before)) };
    before
}
