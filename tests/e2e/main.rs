//! Real processes under the real shim, a module for each topic. One binary, since linking is slow.

#[path = "../harness/mod.rs"]
mod harness;
mod subjects;

mod allocators;
mod binding;
mod bystanders;
mod caches;
mod demo;
mod device_memory;
mod duties;
mod handles;
mod levels;
mod makers;
mod more_libraries;
mod offload;
mod opengl;
mod other_families;
mod pairs;
mod pools;
mod reachability;
mod real_libraries;
mod resources;
mod shapes;
mod short_lived_blocks;
mod short_lived_objects;
mod signatures;
mod stacks;
mod static_runtime;
mod stories;
