//! What the crate's property tests share.

use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run, and no file left by a failure.
pub fn repeatable() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
