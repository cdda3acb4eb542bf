//! What the shim uses in place of libc's and std's services, which the program may have replaced,
//! be in the middle of, or be watching.

pub mod biased;
pub mod clock;
mod errno;
pub mod foreign_unwinding;
pub mod fork;
pub mod frame_set;
pub mod heap;
pub mod held_files;
mod local;
mod lock;
pub mod memo;
pub mod own_mappings;
mod page_ranges;
pub mod pages;
pub mod process;
pub mod reentry;
pub mod sandbox;
pub mod shared_pages;
mod side_stack;
pub mod signals;
pub mod status;
pub mod stderr;
pub mod sync;
pub mod thread_stack;
pub mod usage;

pub use clock::nanoseconds;
pub use errno::keeping_errno;
pub use fork::PerProcess;
pub use local::{Local, local, local_address};
pub use lock::{Guard, Lock, wait_until};
pub use process::{pid, proc_file};
pub use reentry::guarded;
pub use side_stack::{on_side_stack, signals_were_blocked, wait_for_side_stacks};
