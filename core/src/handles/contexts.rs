//! Which context each thread has current, worked out from the calls it made, and which streams
//! are being captured. Asking the driver would be a GPU call of our own.

use rustc_hash::FxHashMap;

use super::Accounts;
use super::entries::{Hidden, has_room};
use super::parent::{ParentId, Platform};

/// A thread's current contexts. All zero bytes is the initial value.
#[derive(Clone, Copy, Debug, Default)]
pub struct ThreadScope {
    /// Indexed by `Platform`.
    stacks: [ContextStack; 2],
    /// Stands for this thread's default stream, once that has been captured.
    default_stream: ParentId,
}

/// `ParentId::NONE` is the primary context of `device`, which the runtime picks when none is current.
#[derive(Clone, Copy, Debug, Default)]
struct ContextStack {
    current: ParentId,
    device: u32,
    /// The latest first. Deeper stacks lose their oldest.
    pushed: [ParentId; 6],
}

impl ThreadScope {
    pub(super) fn current(&self, platform: Platform) -> ParentId {
        match self.stacks[platform as usize] {
            ContextStack { current: ParentId::NONE, device, .. } => {
                ParentId::primary(platform, device)
            }
            ContextStack { current, .. } => current,
        }
    }

    pub(super) fn set_device(&mut self, platform: Platform, device: u32) {
        self.stacks[platform as usize].device = device;
        self.set(platform, ParentId::primary(platform, device));
    }

    pub(super) fn set(&mut self, platform: Platform, context: ParentId) {
        self.stacks[platform as usize].current = context;
    }

    pub(super) fn push(&mut self, platform: Platform, context: ParentId) {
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
    parent: ParentId,
    to_graph: bool,
}

#[derive(Default)]
pub(super) struct Contexts {
    last_parent: ParentId,
    primaries: FxHashMap<ParentId, Primary>,
    /// By the stream that began each.
    captures: FxHashMap<Hidden, Capture>,
}

impl Contexts {
    pub fn new_parent(&mut self) -> ParentId {
        self.last_parent = self.last_parent.next();
        self.last_parent
    }

    pub fn primary_with(&self, context: u64) -> Option<ParentId> {
        let context = Hidden::new(context);
        self.primaries
            .iter()
            .find(|(_, primary)| primary.context == context)
            .map(|(&parent, _)| parent)
    }

    pub fn retain_primary(&mut self, parent: ParentId, context: u64, accounts: &mut impl Accounts) {
        if has_room(&mut self.primaries, accounts) {
            let retains = self.primaries.get(&parent).map_or(0, |primary| primary.retains);
            let retains = retains.saturating_add(1);
            self.primaries.insert(parent, Primary { context: Hidden::new(context), retains });
        }
    }

    /// Whether that was the last reference.
    pub fn release_primary(&mut self, parent: ParentId) -> bool {
        self.primaries.get_mut(&parent).filter(|primary| primary.retains > 0).is_some_and(
            |primary| {
                primary.retains -= 1;
                primary.retains == 0
            },
        )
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
        if scope.default_stream == ParentId::NONE {
            scope.default_stream = self.new_parent();
        }
        if has_room(&mut self.captures, accounts) {
            let capture = Capture { parent: scope.current(platform), to_graph };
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

    pub fn end_captures_in(&mut self, parent: ParentId) {
        self.captures.retain(|_, capture| capture.parent != parent);
    }
}

/// Values up to 2 name a default stream, which is a different one on each thread. Its key lies
/// at the top of the address space, where no real stream does.
fn capture_key(stream: u64, scope: &ThreadScope) -> Hidden {
    Hidden::new(if stream <= 2 { !u64::from(scope.default_stream.number()) } else { stream })
}
