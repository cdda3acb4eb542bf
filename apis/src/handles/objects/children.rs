//! The objects that may end with each parent, so that its end need not look at any others.
//!
//! A release does not come here. A parent's list is tidied when it has doubled.

use rustc_hash::FxHashMap;

use super::key::Key;
use super::parent::ParentId;

const FEWEST_TO_TIDY: usize = 64;

#[derive(Default)]
pub(crate) struct Children(FxHashMap<ParentId, List>);

#[derive(Default)]
struct List {
    keys: Vec<Key>,
    tidy_at: usize,
}

impl Children {
    /// None if there is no memory. `is_child` says whether an earlier one still is.
    pub fn add(
        &mut self,
        parent: ParentId,
        key: Key,
        is_child: impl Fn(&Key) -> bool,
    ) -> Option<()> {
        self.0.try_reserve(1).ok()?;
        let List { keys, tidy_at } = self.0.entry(parent).or_default();
        if keys.len() >= FEWEST_TO_TIDY.max(*tidy_at) {
            keys.retain(is_child);
            keys.sort_unstable();
            keys.dedup();
            *tidy_at = 2 * keys.len();
        }
        keys.try_reserve(1).ok().map(|()| keys.push(key))
    }

    /// Some may have ended since, or come again under another parent.
    pub fn take(&mut self, parent: ParentId) -> Vec<Key> {
        self.0.remove(&parent).unwrap_or_default().keys
    }
}
