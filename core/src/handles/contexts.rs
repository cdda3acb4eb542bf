//! Which context each thread has current, worked out from the calls it made, and which streams
//! are being captured. Asking the driver would be a GPU call of our own.

use rustc_hash::FxHashMap;

use super::Accounts;
use super::entries::{Hidden, has_room};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Platform {
    Cuda,
    Hip,
}

/// A context or other parent, as the objects that end with it know it. Unlike the parent's value,
/// it is not reused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Home(u32);

impl Home {
    pub const NONE: Self = Self(0);
    const PRIMARY: u32 = 1 << 31;

    pub fn primary(platform: Platform, device: u32) -> Self {
        Self(Self::PRIMARY | (platform as u32) << 16 | device & 0xffff)
    }

    pub fn is_primary(self) -> bool {
        self.0 & Self::PRIMARY != 0
    }
}

/// A thread's current contexts. All zero bytes is the initial value.
#[derive(Clone, Copy, Debug, Default)]
pub struct ThreadScope {
    /// Indexed by `Platform`.
    stacks: [ContextStack; 2],
    /// Stands for this thread's default stream, once that has been captured.
    default_stream: Home,
}

/// `Home::NONE` is the primary context of `device`, which the runtime picks when none is current.
#[derive(Clone, Copy, Debug, Default)]
struct ContextStack {
    current: Home,
    device: u32,
    /// The latest first. Deeper stacks lose their oldest.
    pushed: [Home; 6],
}

impl ThreadScope {
    pub(super) fn current(&self, platform: Platform) -> Home {
        match self.stacks[platform as usize] {
            ContextStack { current: Home::NONE, device, .. } => Home::primary(platform, device),
            ContextStack { current, .. } => current,
        }
    }

    pub(super) fn set_device(&mut self, platform: Platform, device: u32) {
        self.stacks[platform as usize].device = device;
        self.set(platform, Home::primary(platform, device));
    }

    pub(super) fn set(&mut self, platform: Platform, context: Home) {
        self.stacks[platform as usize].current = context;
    }

    pub(super) fn push(&mut self, platform: Platform, context: Home) {
        let stack = &mut self.stacks[platform as usize];
        stack.pushed.rotate_right(1);
        stack.pushed[0] = std::mem::replace(&mut stack.current, context);
    }

    pub(super) fn pop(&mut self, platform: Platform) {
        let stack = &mut self.stacks[platform as usize];
        stack.current = std::mem::take(&mut stack.pushed[0]);
        stack.pushed.rotate_left(1);
    }
}

struct Primary {
    context: Hidden,
    retains: u32,
}

struct Capture {
    home: Home,
    to_graph: bool,
}

#[derive(Default)]
pub(super) struct Contexts {
    last_home: u32,
    primaries: FxHashMap<Home, Primary>,
    /// By the stream that began each.
    captures: FxHashMap<Hidden, Capture>,
}

impl Contexts {
    pub fn new_home(&mut self) -> Home {
        self.last_home = self.last_home % (Home::PRIMARY - 1) + 1;
        Home(self.last_home)
    }

    pub fn primary_with(&self, context: u64) -> Option<Home> {
        let context = Hidden::new(context);
        self.primaries.iter().find(|(_, primary)| primary.context == context).map(|(&home, _)| home)
    }

    pub fn retain_primary(&mut self, home: Home, context: u64, accounts: &mut impl Accounts) {
        if has_room(&mut self.primaries, accounts) {
            let retains = self.primaries.get(&home).map_or(0, |primary| primary.retains);
            let retains = retains.saturating_add(1);
            self.primaries.insert(home, Primary { context: Hidden::new(context), retains });
        }
    }

    /// Whether that was the last reference.
    pub fn release_primary(&mut self, home: Home) -> bool {
        self.primaries.get_mut(&home).filter(|primary| primary.retains > 0).is_some_and(|primary| {
            primary.retains -= 1;
            primary.retains == 0
        })
    }

    /// Other streams join a capture through events, on any thread. Rather than follow every event,
    /// the book takes all streams as captured while any is.
    pub fn is_capturing(&self) -> bool {
        !self.captures.is_empty()
    }

    pub fn begin_capture(
        &mut self,
        stream: u64,
        platform: Platform,
        to_graph: bool,
        scope: &mut ThreadScope,
        accounts: &mut impl Accounts,
    ) {
        if scope.default_stream == Home::NONE {
            scope.default_stream = self.new_home();
        }
        if has_room(&mut self.captures, accounts) {
            let capture = Capture { home: scope.current(platform), to_graph };
            self.captures.insert(capture_key(stream, scope), capture);
        }
    }

    pub fn captures_to_graph(&self, stream: u64, scope: &ThreadScope) -> bool {
        self.captures.get(&capture_key(stream, scope)).is_some_and(|capture| capture.to_graph)
    }

    pub fn end_capture(&mut self, stream: u64, scope: &ThreadScope) {
        self.captures.remove(&capture_key(stream, scope));
    }

    /// Destroying a stream ends its capture too.
    #[inline]
    pub fn forget_stream(&mut self, value: Hidden) {
        if self.is_capturing() {
            self.captures.remove(&value);
        }
    }

    pub fn end_captures_in(&mut self, home: Home) {
        self.captures.retain(|_, capture| capture.home != home);
    }
}

/// Values up to 2 name a default stream, which is a different one on each thread. Its key lies
/// at the top of the address space, where no real stream does.
fn capture_key(stream: u64, scope: &ThreadScope) -> Hidden {
    Hidden::new(if stream <= 2 { !u64::from(scope.default_stream.0) } else { stream })
}
