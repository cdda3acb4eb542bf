//! OpenGL contexts that share their objects. The objects end with the last of those contexts.

use rustc_hash::FxHashMap;

use crate::handles::Recorder;
use crate::handles::objects::entries::{Entries, has_room};
use crate::handles::objects::key::Key;
use crate::handles::objects::parent::ParentId;

/// Each context's group.
#[derive(Default)]
pub(crate) struct ShareGroups(FxHashMap<Key, ParentId>);

impl ShareGroups {
    pub fn of(&self, context: Key) -> Option<ParentId> {
        self.0.get(&context).copied()
    }

    pub fn add(&mut self, context: Key, group: ParentId, recorder: &mut impl Recorder) {
        if has_room(&mut self.0, recorder) {
            self.0.insert(context, group);
        }
    }

    /// For any object that is destroyed.
    #[inline]
    pub fn leave<A: Copy>(
        &mut self,
        context: Key,
        entries: &mut Entries<A>,
        recorder: &mut impl Recorder<Allocation = A>,
    ) {
        if !self.0.is_empty()
            && let Some(group) = self.0.remove(&context)
            && !self.0.values().any(|&other| other == group)
        {
            entries.remove_children(group, recorder, |_, _| ());
        }
    }

    /// After a display has ended, and taken contexts with it. There are few of them.
    pub fn leave_ended<A: Copy>(
        &mut self,
        entries: &mut Entries<A>,
        recorder: &mut impl Recorder<Allocation = A>,
    ) {
        while let Some(&context) = self.0.keys().find(|&&key| entries.get(key).is_none()) {
            self.leave(context, entries, recorder);
        }
    }
}
