//! `gputrack demo`.

use crate::harness::{Lab, Outcome, available};

/// The demo's own programs would not run under an emulator that only the tests know of.
fn demo(lab: &Lab, arguments: &str, path: &str) -> Option<Outcome> {
    let temporary = lab.path("temporary");
    std::fs::create_dir(&temporary).unwrap();
    let run = lab.run(env!("CARGO_BIN_EXE_gputrack")).arg("demo").args(arguments).env("PATH", path);
    // The demo must not pick up the user's libraries or settings.
    let run = run.env("LD_LIBRARY_PATH", lab.path("decoy")).env("GPUTRACK_ALL_STACKS", "nonsense");
    let run = run.env("TMPDIR", &temporary).env("XDG_CACHE_HOME", lab.path("cache"));
    std::fs::create_dir(lab.path("decoy")).unwrap();
    std::fs::write(lab.path("decoy/libcuda.so.1"), "not the stand-in").unwrap();

    let outcome = available(env!("CARGO_BIN_EXE_gputrack")).then(|| run.native().succeeded());
    assert_eq!(std::fs::read_dir(temporary).unwrap().count(), 0, "the demo cleans up");
    outcome
}

#[test]
fn shows_a_holder_a_library_leak_an_application_bug_and_a_one_time_cost() {
    let Some(outcome) = demo(&Lab::new(), "", "/usr/bin") else { return };
    let python = ["Held by metrics.outputs[*]", "train_loop.py:15: self.outputs.append(output)"];
    let native = ["cufftPlanMany", "1,200 B", "fft_loop.c:6: return cufftPlanMany(", "200 events"];
    for text in [&["stand-ins", "one-time"], &python[..], &native[..]].concat() {
        assert!(outcome.stdout.contains(text), "no {text} in:\n{}", outcome.stdout);
    }
    assert!(!outcome.stdout.contains("nonsense") && outcome.files().is_empty());
}

#[test]
fn keeps_its_reports_when_asked_and_does_without_python() {
    let lab = Lab::new();
    if let Some(outcome) = demo(&lab, "-o kept", "/nowhere") {
        assert!(outcome.stdout.contains("needs python3, which was not found"));
        assert_eq!(std::fs::read_dir(lab.path("kept")).unwrap().count(), 2);
    }
}
