//! What some tests need from the machine, and what happens when it is missing.

use super::Run;
use super::emulator::is_emulated;
use std::env;
use std::io::Write;
use std::path::{Path, PathBuf};

/// A Python environment that scripts/install-test-deps makes.
pub fn wheels(name: &str) -> PathBuf {
    let cache = env::var_os("XDG_CACHE_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
    let cache = cache.unwrap_or_else(|| env::home_dir().unwrap().join(".cache"));
    cache.join("gputrack-tests").join(name)
}

/// Whether a file that the test needs is installed. If not, this says that the test is skipped, or
/// with `CI=true` fails it. Under emulation the machine's own programs and libraries are no use.
#[must_use]
pub fn available(path: impl AsRef<Path>) -> bool {
    let path = path.as_ref();
    let why = if is_emulated() {
        "is not for the emulated processor"
    } else if path.exists() {
        return true;
    } else {
        let why = "is missing; scripts/install-test-deps installs it";
        assert!(env::var("CI").as_deref() != Ok("true"), "{} {why}", path.display());
        why
    };
    say_skipped(&format!("{} {why}", path.display()));
    false
}

/// Whether a trial of something that needs a privilege works. Containers often withhold those, so
/// the test is skipped even in CI.
#[must_use]
pub fn permitted(trial: Run) -> bool {
    let outcome = trial.native();
    if !outcome.status.success() {
        say_skipped(&format!("not permitted here: {}", outcome.stderr.trim()));
    }
    outcome.status.success()
}

/// Whether the test can go on. Under emulation it cannot, and this says `why`.
#[must_use]
pub fn unless_emulated(why: &str) -> bool {
    if is_emulated() {
        say_skipped(why);
    }
    !is_emulated()
}

fn say_skipped(why: &str) {
    let thread = std::thread::current();
    let test = thread.name().unwrap_or("a test");
    #[expect(clippy::explicit_write, reason = "a passing test's eprintln! is never shown")]
    writeln!(std::io::stderr(), "SKIPPED {test}: {why}").unwrap();
}
