//! The handle registry, and the application's objects in it.

use crate::record::sites::allocation::Allocation;
use crate::sys::{Lock, PerProcess};
use gputrack_apis::handles::{Registry, applications_objects};

pub static REGISTRY: PerProcess<Lock<Registry<Allocation>>> = PerProcess::new();

/// Empties the registry. Each is given as its inverted value, and its allocations.
pub fn take_applications_objects() -> Vec<(usize, [Option<Allocation>; 2])> {
    let mut objects = Vec::new();
    if let Some(registry) = REGISTRY.lock().map(|mut registry| std::mem::take(&mut *registry)) {
        applications_objects(&registry, |value, all| objects.push((value as usize, all)));
    }
    objects
}

/// Visits the allocations of the application's objects, each with its object's value.
pub fn each_of_application(mut visit: impl FnMut(usize, Allocation)) -> Option<()> {
    applications_objects(&*REGISTRY.lock()?, |value, all| {
        all.into_iter().flatten().for_each(|allocation| visit(!value as usize, allocation))
    });
    Some(())
}
