//! Builds the programs in tests/programs, runs them under the shim, and reads the reports.
//!
//! ```ignore
//! let lab = Lab::new();
//! let program = lab.program("stand_ins/cuda.c", "-Lcuda-8.0/lib64 -lcudart -lcufft");
//! let report = lab.run(&program).args("forget_event:200").report();
//! report.host("cudaEventCreate").assert_grows(552.0, 3.0);
//! ```
//!
//! | Variable | Use |
//! |---|---|
//! | `GPUTRACK_TEST_SHIM` | a libgputrack.so to test in place of the embedded one |
//! | `GPUTRACK_TEST_CC`, `GPUTRACK_TEST_CXX` | cross compilers, with `cargo test --target` |
//! | `GPUTRACK_TEST_RUNNER` | a qemu-user command line that runs what they build |
//! | `GPUTRACK_TEST_PYTHONS` | CPython installs to test, as folders with colons between them |

// Each test binary uses its own part of this.
#![allow(dead_code, unused_imports)]

mod emulator;
mod findings;
mod lab;
mod needs;
mod run;

pub use emulator::is_emulated;
pub use findings::{FindingChecks, ReportChecks};
pub use lab::{Lab, source};
pub use needs::{available, permitted, unless_emulated, wheels};
pub use run::{Outcome, Run, shim};
