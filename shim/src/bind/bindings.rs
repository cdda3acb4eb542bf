//! The table behind the thunks: for each, the real function and what is known of it.

use super::callbacks::{self, Route};
use super::files::File;
use crate::arch::{Frame, Hook, THUNKS, entry, thunks, trampoline};
use crate::notes;
use crate::sys::on_side_stack;
use gputrack_apis::Family;
use gputrack_apis::function_table;
use gputrack_apis::handles::{self, Rule};
use gputrack_report::Warning;
use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU16, AtomicUsize};

#[repr(C, align(64))]
pub struct Binding {
    pub hook: Hook,
    function: AtomicPtr<Function>,
    /// The rest is a [`Plan`], looked up at the first call; `stack_bytes` is 0 until then.
    rule: AtomicPtr<Rule>,
    stack_bytes: AtomicU16,
    hands_out_functions: AtomicBool,
}

const _: () = assert!(size_of::<Binding>() == 64);

pub struct Function {
    pub symbol: CString,
    /// None for what is wrapped without being a GPU function.
    pub family: Option<&'static Family>,
    pub file: Option<&'static File>,
}

/// What a call of a GPU function needs done.
#[derive(Clone, Copy)]
pub struct Plan {
    pub rule: Option<&'static Rule>,

    pub stack_bytes: usize,
    pub hands_out_functions: bool,
}

static BINDINGS: [Binding; THUNKS] = [const {
    Binding {
        hook: Hook::empty(),
        function: AtomicPtr::new(null_mut()),
        rule: AtomicPtr::new(null_mut()),
        stack_bytes: AtomicU16::new(0),
        hands_out_functions: AtomicBool::new(false),
    }
}; THUNKS];

static USED: AtomicUsize = AtomicUsize::new(0);

#[unsafe(naked)]
unsafe extern "C" fn pool() {
    thunks::pool_body!(BINDINGS, Binding)
}

/// A function to go on to where there is no real one.
pub extern "C" fn nothing() {}

impl Function {
    pub fn name(&self) -> &str {
        self.symbol.to_str().unwrap_or_default()
    }
}

impl Binding {
    pub fn new(function: Function, route: Route, target: usize) -> Option<&'static Self> {
        let Some(binding) = BINDINGS.get(USED.fetch_add(1, Relaxed)) else {
            let message = format!(
                "more than {THUNKS} GPU functions were loaded; calls of the rest are not seen"
            );
            notes::add(Warning::CALLS_NOT_SEEN, message);
            return None;
        };
        let (entry, before, after): (unsafe extern "C" fn(), _, _) = match route {
            Route::Api => (trampoline::trampoline, None, Some(callbacks::get().leave)),
            Route::Observe(after) => (entry::observe, None, Some(after)),
            Route::Surround(before, after) => (entry::surround, Some(before), after),
        };
        binding.hook.set_handlers(before, after);
        if let Route::Api = route {
            binding.hook.before.store(callbacks::get().enter as usize, Relaxed);
        }
        binding.hook.entry.store(entry as *mut (), Relaxed);
        binding.function.store(Box::leak(Box::new(function)), Release);
        binding.retarget(target);
        Some(binding)
    }

    pub fn retarget(&self, target: usize) {
        self.hook.next.store(target, Release);
    }

    /// The binding that a thunk passed on.
    #[inline(always)]
    pub fn of(frame: &Frame) -> &'static Self {
        let offset = frame.hook().addr().wrapping_sub(BINDINGS.as_ptr().addr());
        &BINDINGS[offset / size_of::<Self>() % THUNKS]
    }

    pub fn behind(thunk: usize) -> Option<&'static Self> {
        let binding =
            BINDINGS.get(thunk.wrapping_sub(pool as *const () as usize) / thunks::SIZE)?;
        (!binding.function.load(Acquire).is_null()).then_some(binding)
    }

    fn index(&self) -> usize {
        (std::ptr::from_ref(self) as usize - BINDINGS.as_ptr() as usize) / size_of::<Self>()
    }

    pub fn thunk(&self) -> usize {
        pool as *const () as usize + self.index() * thunks::SIZE
    }

    pub fn function(&self) -> &'static Function {
        // SAFETY: it is null or a leaked box.
        let function = unsafe { self.function.load(Acquire).as_ref() };
        function.expect("a thunk is handed out only once its binding is filled in")
    }

    #[inline(always)]
    pub fn plan(&self) -> Option<Plan> {
        if self.stack_bytes.load(Acquire) == 0 {
            on_side_stack(|| self.make_plan())??;
        }
        self.known_plan()
    }

    /// None until the function's first call.
    #[inline(always)]
    pub fn known_plan(&self) -> Option<Plan> {
        let stack_bytes =
            Some(self.stack_bytes.load(Acquire).into()).filter(|&bytes| bytes != 0)?;
        Some(Plan {
            // SAFETY: it is null, or was a static reference.
            rule: unsafe { self.rule.load(Relaxed).as_ref() },
            stack_bytes,
            hands_out_functions: self.hands_out_functions.load(Relaxed),
        })
    }

    #[inline(always)]
    pub fn plain_stack_bytes(&self) -> Option<usize> {
        Some(self.hook.plain_stack_bytes.load(Relaxed).into()).filter(|&bytes| bytes != 0)
    }

    /// Threads that race here store the same values.
    fn make_plan(&self) -> Option<()> {
        let (name, family) = (self.function().name(), self.function().family?);
        let rule = handles::rule(family, name);
        let rule = rule.map_or(null_mut(), |rule| std::ptr::from_ref(rule).cast_mut());
        self.rule.store(rule, Relaxed);
        let hands_out_functions =
            gputrack_apis::lookup(name).is_some() || function_table(name).is_some();
        self.hands_out_functions.store(hands_out_functions, Relaxed);
        let stack_bytes = (family.stack_words * 8).min(crate::arch::MAX_STACK_ARGUMENTS) as u16;
        if rule.is_null() && !hands_out_functions {
            self.hook.plain_stack_bytes.store(stack_bytes, Relaxed);
        }
        self.stack_bytes.store(stack_bytes, Release);
        Some(())
    }
}
