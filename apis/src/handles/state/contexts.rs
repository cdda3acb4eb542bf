//! Which context each thread has current, worked out from the calls it made. Asking the driver
//! would be a GPU call of our own.

use rustc_hash::FxHashMap;

use crate::handles::objects::entries::has_room;
use crate::handles::objects::key::Hidden;
use crate::handles::objects::parent::{ParentId, Platform};
use crate::handles::rule::kind::{Kind, Life};
use crate::handles::{Actor, Recorder};

/// A thread's current contexts. All zero bytes is the initial value.
#[derive(Clone, Copy, Debug, Default)]
pub struct ThreadScope {
    /// Indexed by `Platform`.
    stacks: [ContextStack; 2],
    /// Stands for this thread's default stream, once that has been captured.
    pub(crate) default_stream: ParentId,
    /// That of the current OpenGL context.
    pub(crate) share_group: ParentId,
    /// The NCCL group that it has open, and how many times it has started that.
    pub(crate) group: ParentId,
    pub(crate) group_depth: u32,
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
    pub(crate) fn current(&self, platform: Platform) -> ParentId {
        match self.stacks[platform as usize] {
            ContextStack { current: ParentId::NONE, device, .. } => {
                ParentId::primary(platform, device)
            }
            ContextStack { current, .. } => current,
        }
    }

    /// What a new object ends with, unless it names its parent or is one.
    #[inline(always)]
    pub(crate) fn parent_of(&self, kind: &Kind, holder: Actor) -> ParentId {
        match kind.life {
            Life::ShareGroup => self.share_group,
            Life::Context(platform) => self.current(platform),
            Life::ContextIfInternal(platform) if holder == Actor::Library => self.current(platform),
            _ => ParentId::NONE,
        }
    }

    pub(crate) fn set_device(&mut self, platform: Platform, device: u32) {
        self.stacks[platform as usize].device = device;
        self.set(platform, ParentId::primary(platform, device));
    }

    pub(crate) fn set(&mut self, platform: Platform, context: ParentId) {
        self.stacks[platform as usize].current = context;
    }

    pub(crate) fn push(&mut self, platform: Platform, context: ParentId) {
        let stack = &mut self.stacks[platform as usize];
        stack.pushed.rotate_right(1);
        stack.pushed[0] = std::mem::replace(&mut stack.current, context);
    }

    pub(crate) fn pop(&mut self, platform: Platform) {
        let stack = &mut self.stacks[platform as usize];
        stack.current = std::mem::take(&mut stack.pushed[0]);
        stack.pushed.rotate_left(1);
    }
}

struct Primary {
    context: Hidden,
    retains: u32,
}

#[derive(Default)]
pub(crate) struct Contexts {
    last_parent: ParentId,
    primaries: FxHashMap<ParentId, Primary>,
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

    pub fn retain_primary(&mut self, parent: ParentId, context: u64, recorder: &mut impl Recorder) {
        if has_room(&mut self.primaries, recorder) {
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
}
