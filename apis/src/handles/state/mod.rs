//! What the registry follows besides single objects, because it decides when those end.

pub(super) mod captures;
pub(super) mod contexts;
pub(super) mod graphs;
pub(super) mod promises;
pub(super) mod share_groups;
pub(super) mod virtual_memory;
