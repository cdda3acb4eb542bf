//! Each kind of summary, word for word, from stored recordings. `UPDATE_EXPECT=1` writes them anew.
//!
//! The recordings in `summaries` are of the real PyTorch over stand-ins and of PoCL, and `cache` is
//! from a GPU. Their folders are blanked, so no file of theirs is at hand.

use crate::harness::Lab;
use expect_test::expect_file;

const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests");

#[test]
fn each_kind_of_summary_reads_as_its_snapshot() {
    let lab = Lab::new();
    let own = |name| (name, format!("cli/summaries/{name}.ledger"));
    let corpus = |name, case| (name, format!("corpus/{case}.ledger"));
    for (name, recording) in [
        corpus("healthy", "torch_training"),
        corpus("library", "pocl_clfft-leak"),
        corpus("forgotten", "cuda_fft_plans-leak"),
        corpus("freed_at_the_end", "pyopencl_local_exit-leak"),
        own("holder"),
        own("heap"),
        own("compiling"),
        own("cache"),
        own("inconclusive"),
        own("out_of_memory_by_growth"),
        own("out_of_memory_by_peak"),
        own("out_of_memory_by_fragmentation"),
        // Only `run` sees other processes, so a ledger lacks them.
        ("out_of_memory_by_others", "cli/summaries/out_of_memory_by_others.json".to_owned()),
    ] {
        let unpack = lab.run("sh").arg("-c").arg(format!(r#"xz -dc "$0" > {name}"#));
        unpack.arg(format!("{TESTS}/{recording}.xz")).native().succeeded();
        let summary = lab.gputrack(&format!("report --summary {name}")).succeeded().stdout;
        // The libraries' versions are read from this machine's files.
        let (summary, _) = summary.split_once("libraries     ").unwrap();
        expect_file![format!("{TESTS}/cli/summaries/{name}.txt")].assert_eq(summary);
    }
}
