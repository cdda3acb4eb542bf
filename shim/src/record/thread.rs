//! What the shim keeps for each thread that has had to do with a GPU.

use super::charge::Charge;
use super::contexts::Contexts;
use super::ledger::{self, Counter};
use super::nursery::{MAX_OWNERS, Nursery};
use super::{STATE, rows, sites};
use crate::arch::Registers;
use crate::bind::files::File;
use crate::guard::{self, local, shielded};
use crate::sys::aside;
use crate::sys::pages::{self, Reader};
use gputrack_core::handles::ThreadScope;
use gputrack_core::report::{Kind, Warning};
use std::ffi::c_void;
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// It has a mapping of its own, which is zero at first and again in a forked child. That is a
/// valid value, with no `nursery.owner` yet.
#[repr(C)]
pub struct Thread {
    /// Empty where it is not known.
    pub stack: Range<usize>,
    pub counter: Counter,
    serial: u32,
    /// Library loads under way that began inside a GPU call, and so are that call's.
    loads_in_call: u32,
    /// The count of this thread's calls at which to sample the process's totals.
    pub next_sample: u64,
    pub memory: Reader,
    pub scope: ThreadScope,
    /// For a worker, its own entry in the ledger.
    pub charge: Option<Charge>,
    pub contexts: Contexts,
    pub nursery: Nursery,
}

/// The records by address: those of threads that have ended, and all.
#[derive(Default)]
pub struct Pool {
    idle: Vec<usize>,
    all: Vec<usize>,
}

static EXIT_KEY: AtomicU32 = AtomicU32::new(u32::MAX);

pub fn prepare() {
    let mut key = 0;
    // SAFETY: `ended` is a plain function of a library that is never unloaded.
    if unsafe { libc::pthread_key_create(&mut key, Some(ended)) } == 0 {
        EXIT_KEY.store(key, Relaxed);
    }
    super::totals::MALLINFO.store(crate::hooks::in_libc(c"mallinfo2").unwrap_or(0), Relaxed);
    let all_stacks = crate::start::settings().is_some_and(|settings| settings.options.all_stacks);
    super::call_path::ALL_STACKS.store(all_stacks, Relaxed);
}

/// Visits every record, while its thread may be using it: only what a race can't harm may be read.
pub fn each(mut visit: impl FnMut(&Thread)) {
    let all = STATE.threads.lock().map(|pool| pool.all.clone()).unwrap_or_default();
    // SAFETY: a record is never unmapped.
    all.into_iter().for_each(|address| visit(unsafe { &*(address as *const Thread) }));
}

extern "C" fn ended(_: *mut c_void) {
    shielded(|| {
        let thread = Thread::existing()?;
        if let Some(charge) = thread.charge.take() {
            sites::refund(charge, 0);
        }
        thread.end_all();
        std::mem::take(&mut thread.counter).release();
        let address = local().thread.replace(null_mut()) as usize;
        STATE
            .threads
            .lock()
            .filter(|_| thread.nursery.owner != 0)
            .map(|mut pool| pool.idle.push(address))
    });
}

fn own_stack() -> Option<Range<usize>> {
    let (mut attributes, mut start, mut size) = (std::mem::MaybeUninit::uninit(), null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only once they have been filled in.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return None;
        }
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    Some(start as usize..start as usize + size)
}

impl Thread {
    /// Only for use inside [`shielded`], which keeps a thread from being here twice.
    #[inline(always)]
    pub fn existing() -> Option<&'static mut Self> {
        // SAFETY: it is null or this thread's own record.
        unsafe { local().thread.get().as_mut() }
    }

    #[inline(always)]
    pub fn current() -> Option<&'static mut Self> {
        Self::existing().filter(|thread| thread.nursery.owner != 0).or_else(|| aside(Self::enrol)?)
    }

    fn enrol() -> Option<&'static mut Self> {
        let mut pool = STATE.threads.lock()?;
        let address = match Self::existing() {
            Some(inherited) => inherited,
            None => pool.idle.pop().map(|address| address as *mut Self).or_else(Self::map)?,
        };
        // SAFETY: it is a valid record that no other thread has.
        let thread = unsafe { &mut *address };
        local().thread.set(address);
        if thread.nursery.owner == 0 {
            if pool.all.len() + 1 == MAX_OWNERS {
                ledger::note(
                    Warning::INCOMPLETE,
                    "too many threads were in GPU calls at once; some were not recorded",
                );
                return None;
            }
            pool.all.push(address as usize);
            thread.nursery.owner = pool.all.len() as u16;
        }
        drop(pool);
        thread.stack = own_stack().unwrap_or_default();
        (thread.scope, thread.loads_in_call, thread.next_sample) = Default::default();
        thread.memory = thread.reader();
        // SAFETY: an invalid key is refused, and the value is only there to be other than null.
        unsafe { libc::pthread_setspecific(EXIT_KEY.load(Relaxed), address.cast()) };
        Some(thread)
    }

    fn map() -> Option<*mut Self> {
        let Some(record) = pages::map(size_of::<Self>()) else {
            guard::stop(guard::OUT_OF_MEMORY);
            return None;
        };
        // SAFETY: the mapping is new, and zero is a valid record.
        let _ = unsafe {
            rustix::mm::madvise(
                record.as_ptr().cast(),
                size_of::<Self>(),
                rustix::mm::Advice::LinuxWipeOnFork,
            )
        };
        Some(record.as_ptr().cast())
    }

    /// Only the top of the stack is sure to be there: the main thread's grows as it is used.
    pub fn reader(&self) -> Reader {
        Reader::trusting(
            self.stack.start.max(self.stack.end.saturating_sub(128 << 10))..self.stack.end,
        )
    }

    /// A number that no other recent call, of any thread, has.
    #[inline(always)]
    pub fn next_serial(&mut self) -> u32 {
        self.serial = self.serial.wrapping_add(MAX_OWNERS as u32);
        self.serial | u32::from(self.nursery.owner)
    }

    /// `loader` is the loader's frame from which the constructors are called.
    pub fn begin_load(&mut self, file: &'static File, loader: Registers) -> Option<()> {
        let in_call = self.context_of(loader).is_some_and(|context| context.kind != Kind::Load);
        let row = if in_call { None } else { aside(|| rows::count_load(file)).flatten() };
        match row {
            Some(row) => self.push(Kind::Load, row, loader.sp, loader, 0),
            None => self.loads_in_call += 1,
        }
        Some(())
    }

    pub fn end_load(&mut self) {
        if self.loads_in_call > 0 {
            self.loads_in_call -= 1;
        } else if self.return_to(|context| context.kind == Kind::Load).is_some() {
            self.pop();
        }
    }
}
