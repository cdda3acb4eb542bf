//! The `gputrack` command as a user runs it, a module for each topic.

#[path = "../harness/mod.rs"]
mod harness;
mod made_up;
mod releases;
mod tool;

mod array_pools;
mod bundle;
mod bundle_extras;
mod bundle_privacy;
mod callers;
mod check;
mod check_formats;
mod compilations;
mod containers;
mod devices;
mod diff;
mod holders;
mod input;
mod last;
mod manual;
mod many_processes;
mod network_folder;
mod out_of_memory;
mod outside;
mod packages;
mod pools;
mod pytest;
mod python;
mod rates;
mod real_pools;
mod regions;
mod repro;
mod repro_refusals;
mod run;
mod schema;
mod second_pool;
mod shim_path;
mod stored;
mod summary;
mod suppress;
mod sweep;
mod sweep_pip;
mod views;
mod wheel;
mod workers;
