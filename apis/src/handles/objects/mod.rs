//! The live objects, each an [`Entry`] under a [`Key`].
//!
//! The [`Plain`] ones need not be in the registry while they are young.

mod children;
pub(super) mod entries;
pub(super) mod entry;
pub(super) mod key;
pub(super) mod live;
pub mod memory;
pub(super) mod parent;
mod plain;

pub use entry::Entry;
pub use key::Key;
pub use parent::ParentId;
pub use plain::*;
