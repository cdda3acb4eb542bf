//! The watched program runs as it does without the shim, and the report is never lost.

#[path = "../harness/mod.rs"]
mod harness;

mod allocators;
mod control_flow;
mod debug_info;
mod endings;
mod growth;
mod hosts;
mod ledgers;
mod loading;
mod plain_calls;
mod processes;
mod sandboxes;
mod shortage;
mod soak;
mod state;
mod subject;
