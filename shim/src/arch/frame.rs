//! What the assembly shares with the rest of the shim.

use super::abi::{ARGUMENT_REGISTERS, code_address};
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicPtr, AtomicU16, AtomicU32, AtomicUsize, Ordering};

/// How many functions can be wrapped. The thunks are assembled in, so that no memory has to be
/// made executable at run time.
pub const THUNKS: usize = 32_768;

/// The most bytes of stack arguments that a wrapped call can have.
pub const MAX_STACK_ARGUMENTS: usize = 512;

/// The room for a thread's own variables, which `tls::local` finds.
pub const LOCAL_SIZE: usize = 416;

std::arch::global_asm!(
    ".pushsection .tbss,\"awT\",@nobits",
    ".balign 8",
    ".globl gputrack_local",
    ".hidden gputrack_local",
    ".type gputrack_local,@tls_object",
    "gputrack_local: .zero {size}",
    ".popsection",
    size = const LOCAL_SIZE,
);

/// Where a function will continue: enough to unwind from.
#[derive(Clone, Copy, Default)]
pub struct Registers {
    pub ip: usize,
    pub sp: usize,
    pub fp: usize,
}

/// What an entry routine needs to know of the function that it stands in for.
#[repr(C)]
pub struct Hook {
    /// The real function; 0 until it has been looked up.
    pub next: AtomicUsize,
    /// For a thunk, the entry routine that it jumps to. For an export, what fills in the rest.
    pub entry: AtomicPtr<()>,
    /// A [`Before`] or an [`Enter`], and an [`After`].
    pub before: AtomicUsize,
    pub after: AtomicUsize,
    /// A GPU function's source, in the process that has this stamp.
    pub stamp: AtomicU32,
    pub source: AtomicU16,
    /// For a *plain* one, which needs no more than counting: its bytes of stack arguments. Else 0.
    pub plain_stack_bytes: AtomicU16,
}

/// Runs first, and may change the arguments. It returns whether [`After`] is wanted; if not, the
/// real function is jumped to, and sees its true caller.
pub type Before = extern "C" fn(&mut Frame) -> bool;
/// The trampoline's [`Before`]. It returns how many bytes of stack arguments to pass on, or a
/// negative number for a plain jump. The registers of floating-point arguments are still the
/// caller's when it starts.
pub type Enter = extern "C" fn(&mut Frame) -> isize;
/// Runs when the real function has returned, and may change the result.
pub type After = extern "C" fn(&mut Frame);

/// What an entry routine keeps on the stack. It ends in the caller's frame pointer and return address.
#[repr(C)]
pub struct Frame {
    pub args: [usize; ARGUMENT_REGISTERS],
    hook: *const Hook,
    /// A register that is no argument but must reach the real function.
    extra: usize,
    pub result: usize,
    pub second_result: usize,
    /// For a GPU call: how many bytes of stack arguments are there to be read.
    pub stack_bytes: usize,
    scratch: MaybeUninit<[usize; 15]>,
    caller_fp: usize,
    return_address: usize,
}

impl Frame {
    /// From a frame's base up to the caller's stack arguments.
    pub const TO_ARGUMENTS: usize = 16;

    /// The frame pointer of the entry routine. Everything that the call does is below it.
    pub fn base(&self) -> usize {
        &raw const self.caller_fp as usize
    }

    /// # Safety
    /// `base` must be that of a frame which is still on the stack, and whose handlers are not running.
    pub unsafe fn at<'a>(base: usize) -> &'a Self {
        // SAFETY: the caller's promise.
        unsafe { &*((base - offsets::FRAME) as *const Self) }
    }

    /// Where the frame at `base` keeps an argument register. Positions count from 1.
    pub fn argument_at(base: usize, position: usize) -> usize {
        base - offsets::FRAME + size_of::<usize>() * (position - 1)
    }

    pub fn caller(&self) -> Registers {
        Registers {
            ip: code_address(self.return_address),
            sp: self.base() + Self::TO_ARGUMENTS,
            fp: self.caller_fp,
        }
    }

    pub fn hook(&self) -> *const Hook {
        self.hook
    }

    /// Leaves a value for the function that runs after the call.
    pub fn stash<T: Copy>(&mut self, value: T) {
        // SAFETY: there is room for it.
        unsafe { self.room_to_stash::<T>().write(value) }
    }

    pub fn room_to_stash<T: Copy>(&mut self) -> *mut T {
        const { assert!(size_of::<T>() <= size_of::<[usize; 15]>() && align_of::<T>() <= 8) };
        self.scratch.as_mut_ptr().cast()
    }

    /// # Safety
    /// A `T` must have been stashed in this frame.
    pub unsafe fn stashed<T: Copy>(&mut self) -> &mut T {
        // SAFETY: the caller's promise.
        unsafe { &mut *self.scratch.as_mut_ptr().cast::<T>() }
    }
}

impl Hook {
    pub const fn empty() -> Self {
        Self::with_entry(std::ptr::null_mut())
    }

    /// For an export, which can be called before any constructor has run.
    pub const fn resolved_by(resolver: extern "C" fn(*const Self)) -> Self {
        Self::with_entry(resolver as *mut ())
    }

    const fn with_entry(entry: *mut ()) -> Self {
        let [next, before, after] = [const { AtomicUsize::new(0) }; 3];
        let [source, plain_stack_bytes] = [const { AtomicU16::new(0) }; 2];
        let (entry, stamp) = (AtomicPtr::new(entry), AtomicU32::new(0));
        Self { next, entry, before, after, stamp, source, plain_stack_bytes }
    }

    pub fn next(&self) -> usize {
        self.next.load(Ordering::Relaxed)
    }

    pub fn set_handlers(&self, before: Option<Before>, after: Option<After>) {
        self.before.store(before.map_or(0, |handler| handler as usize), Ordering::Relaxed);
        self.after.store(after.map_or(0, |handler| handler as usize), Ordering::Relaxed);
    }
}

/// Offsets for the assembly.
pub mod offsets {
    use super::{Frame, Hook};
    use std::mem::offset_of;

    /// From the frame pointer down to the start of a [`Frame`].
    pub const FRAME: usize = offset_of!(Frame, caller_fp);
    pub const HOOK: usize = offset_of!(Frame, hook);
    pub const EXTRA: usize = offset_of!(Frame, extra);
    pub const RESULT: usize = offset_of!(Frame, result);
    pub const ENTRY: usize = offset_of!(Hook, entry);
    pub const BEFORE: usize = offset_of!(Hook, before);
    pub const AFTER: usize = offset_of!(Hook, after);
    const _: () = assert!(FRAME.is_multiple_of(16));
}

/// The trampoline's personality routine, which hears of exceptions that pass through it.
pub static PERSONALITY: AtomicUsize = AtomicUsize::new(0);

/// Callers in this range, given as start and length, bypass [`entry::observe`].
pub static UNOBSERVED_CALLERS: [AtomicUsize; 2] = [AtomicUsize::new(0), AtomicUsize::new(0)];
