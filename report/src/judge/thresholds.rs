//! Every number that a verdict depends on.

// The shim applies these two while it records, so they are with the ledger's arithmetic.
pub use gputrack_ledger::{TEARDOWN, TURNOVERS};

/// Growth needs survivors from this many separate moments. Set-up repeats itself a few times too:
/// once for each stream, or each GPU.
pub const FEWEST_REPEATS: f64 = 8.0;

/// So many repeats, evenly spaced, are sure to give a verdict.
pub const ENOUGH_REPEATS: u64 = 20;

/// A doubt needs this many, unless every call kept something. Lazy initialisation is scattered
/// over a run, and by chance a few of its steps look like a trend.
pub const FEWEST_IN_DOUBT: f64 = 6.0;

/// Births are at separate moments if they are in different ones of this many parts of their span.
/// So a pool that takes 100 objects at once has made one step, and 10 random steps mostly count as 8.
pub const MOMENTS: usize = 32;

/// A survivor may still be in use until it is this many times as old as the longest life seen, or
/// as deep as the site is seen to fill and empty. Records are broken, but seldom doubled. The same
/// goes for a library's records of objects, against the most objects that were open.
pub const MARGIN: f64 = 2.0;

/// How much likelier a steady rate must make the births than one that falls as 1/t, as a pool's or
/// a cache's does. One such cache in this many, at most, gets there by chance.
pub const ODDS: f64 = 100.0;

/// A rate is slowing where it falls below this part of what it was, beyond chance.
pub const SLOWING: f64 = 0.75;

/// A silence is overdue after this many mean waits. A random leak makes one so long 2 % of the time.
pub const OVERDUE: f64 = 4.0;

/// A program's last stretch, such as a final evaluation, can last this part of the loop before it.
/// What rose steadily until then, and is still held, was still growing when the loop ended.
pub const EPILOGUE: f64 = 0.5;

/// A model is taken to have no more equal layers than this.
pub const MOST_LAYERS: f64 = 256.0;

/// A driver queues about this many launches before it makes the program wait.
pub const QUEUE_DEPTH: u64 = 1024;

/// A known cache that is still filling is growth from this size on, in bytes. Below it, it is
/// smaller than what a CUDA process keeps at start-up.
pub const LARGE_CACHE: u64 = 256 << 20;

/// Growth that has been quiet for fewer seconds than this has not been seen to stop: a program can
/// take as long to exit. No verdict depends on it.
pub const PAUSE: f64 = 2.0;

/// Two estimates differ if they are further apart than this part of one.
pub const TOLERANCE: f64 = 0.1;

/// In standby, a total agrees with a site whose rate is within this factor of its own, since load
/// comes and goes.
pub const AGREEMENT: f64 = 4.0;

/// Two rates differ if they are also further apart than this many standard errors.
pub const STANDARD_ERRORS: f64 = 3.0;

/// `check --strict` fails on a doubt from this size on, in bytes. Frameworks leave many smaller
/// ones from their start-up.
pub const LARGE_DOUBT: u64 = 1 << 20;

/// A total of the whole process rises steadily if it has this many readings, and between every two
/// at least this part of its mean slope.
pub const FEWEST_READINGS: usize = 4;
pub const LEAST_SLOPE: f64 = 0.25;

/// Resident memory drifts by less than this many bytes, and glibc's heap by less than this.
pub const RESIDENT_DRIFT: u64 = 16_000_000;
pub const HEAP_DRIFT: u64 = 16 << 10;
