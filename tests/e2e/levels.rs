//! The level has the last word: a full cache has old blocks, and a queue that lags has none.

use crate::harness::{FindingChecks, Lab, ReportChecks};
use gputrack_report::{Resource, Verdict};
use gputrack_stubs::CUDA_LOSING_ONCE;

#[test]
fn a_full_cache_has_levelled_off_and_a_lagging_queue_grows() {
    let lab = Lab::new();
    let program = lab.program("stand_ins/bounded.c", &format!("-L{CUDA_LOSING_ONCE} -lcudart"));
    let buffers = |arguments: String| {
        lab.run(&program).args(&arguments).report().finding("cudaMalloc", Resource::Device).clone()
    };
    for seed in 1..=5 {
        for policy in ["frequent 20000", "best 1000", "sample 1000"] {
            buffers(format!("{policy} {seed}")).assert_verdict(Verdict::LevelledOff);
        }
    }
    for steps in [100, 300] {
        assert!(buffers(format!("lagging {steps} 0")).verdict <= Verdict::Inconclusive, "{steps}");
    }
    for steps in [1000, 10_000] {
        buffers(format!("lagging {steps} 0")).assert_grows_about(104_857.6, 0.1);
    }
}
