//! What binding is handed by the layers above it, of which it knows nothing else.

use super::exports::Export;
use crate::arch::{After, Before, Enter, Frame};
use crate::elf::Dynamic;
use std::ops::Range;
use std::sync::OnceLock;

/// How a thunk goes on.
#[derive(Clone, Copy)]
pub enum Route {
    Api,
    Observe(After),
    Surround(Before, Option<After>),
}

impl Route {
    /// For a function whose result is wanted.
    pub fn after(after: After) -> Self {
        extern "C" fn wait_for_result(_: &mut Frame) -> bool {
            true
        }
        Self::Surround(wait_for_result, Some(after))
    }
}

/// Picks the route for a function of this name, if it needs one.
pub type Router = fn(&str) -> Option<Route>;

pub struct Callbacks {
    /// Around each GPU call.
    pub enter: Enter,
    pub leave: After,
    /// Around a GPU library's constructors.
    pub begin_load: Before,
    pub end_load: extern "C" fn(),
    pub is_in_call: fn() -> bool,
    /// The first GPU library has turned up.
    pub activated: fn(),
    /// The list of modules has been replaced.
    pub modules_changed: fn(&Changes),
    /// Is shown all that is loaded, whenever that has changed.
    pub scanned: fn(&[Dynamic]),
    /// Is shown each new module, and all that is loaded, once a GPU library has turned up.
    pub adopted: fn(&Dynamic, &[Dynamic]),
    /// The libc functions that the shim exports.
    pub exports: &'static [&'static [&'static Export]],
    /// For a module that is no GPU library, and lies in this span.
    pub router: fn(&Dynamic, &Range<usize>) -> Option<Router>,
}

/// The address ranges of the modules that a scan found gone, and new.
#[derive(Default)]
pub struct Changes {
    pub unloaded: Vec<Range<usize>>,
    pub loaded: Vec<Range<usize>>,
}

static CALLBACKS: OnceLock<&'static Callbacks> = OnceLock::new();

pub fn set(callbacks: &'static Callbacks) {
    CALLBACKS.get_or_init(|| callbacks);
}

/// Only for code that runs after start-up, as every scan does.
pub(super) fn get() -> &'static Callbacks {
    CALLBACKS.get().expect("start-up sets them before the first scan")
}

impl Callbacks {
    pub fn exports(&self) -> impl Iterator<Item = &'static Export> {
        self.exports.iter().copied().flatten().copied()
    }
}
