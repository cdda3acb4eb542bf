//! The programs that several topics watch.

use crate::harness::{Lab, Run};
use gputrack_ledger::options;
use gputrack_report::Report;
use gputrack_stubs::{CUDA_LOSING_ONCE, DRIVER};

pub const PLAN_LOOP: &str = "binding/step_loop.c binding/plan_step.c";

impl Lab {
    /// Makes and destroys 200 plans with a toolkit's cuFFT.
    pub fn plan_loop(&self, toolkit: &str) -> Run {
        self.run(self.program(PLAN_LOOP, &format!("-L{toolkit} -lcufft")))
    }

    /// Takes cycles of stand_ins/cuda.c as arguments.
    pub fn cuda(&self, toolkit: &str) -> Run {
        self.run(self.program("stand_ins/cuda.c", &format!("-L{toolkit} -lcufft -lcudart")))
    }

    /// Builds libfoo from `library` and a program that uses it, and adds libfoo as a family.
    pub fn with_foo(&self, library: &str, program: &str, flags: &str) -> Run {
        self.library("libfoo.so", library, "");
        self.run(self.program(program, flags)).env(options::LIBRARY, "libfoo:foo")
    }

    /// Takes threads, calls and the names of functions in `library` as arguments.
    pub fn repeat(&self, library: &str) -> Run {
        self.with_foo(library, "foo/repeat.c", "")
    }
}

/// The report on cycles of stand_ins/cuda.c, after start-up, with libraries that don't leak.
#[track_caller]
pub fn cuda_report(cycles: &str) -> Report {
    Lab::new().cuda(CUDA_LOSING_ONCE).args("free_null:1").args(cycles).report()
}

/// The report on cycles of stand_ins/cuda_driver.c.
#[track_caller]
pub fn driver_report(cycles: &str) -> Report {
    let lab = Lab::new();
    lab.run(lab.program("stand_ins/cuda_driver.c", &format!("-L{DRIVER} -lcuda")))
        .args(cycles)
        .report()
}

/// The report on one thread's calls of functions in `library`.
#[track_caller]
pub fn foo_report(library: &str, calls: u64, names: &str) -> Report {
    Lab::new().repeat(library).args(&format!("1 {calls} {names}")).report()
}
