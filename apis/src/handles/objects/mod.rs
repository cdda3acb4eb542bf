//! The live objects, each an entry under a key.

mod children;
pub(super) mod entries;
pub(super) mod entry;
pub(super) mod key;
pub(super) mod live;
pub mod memory;
pub(super) mod parent;

pub use parent::ParentId;
