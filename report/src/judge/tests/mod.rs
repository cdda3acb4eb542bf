//! The judge's verdicts on played histories.

mod examples;
mod invariants;
mod laws;
mod programs;
mod shapes;
mod teardowns;
mod workers;

#[track_caller]
fn assert_near(value: f64, expected: f64, tolerance: f64) {
    assert!((value / expected - 1.0).abs() <= tolerance, "{value} is not near {expected}");
}
