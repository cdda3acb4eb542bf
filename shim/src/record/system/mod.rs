//! Follows what GPU calls get from the operating system: descriptors, mappings and threads.

pub mod descriptors;
pub mod mappings;
pub mod unjoined;
pub mod workers;
