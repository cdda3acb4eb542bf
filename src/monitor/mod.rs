//! Reads the processes of a folder again and again, for `top` and `metrics`.
//!
//! It only reads files, and takes no lock that a watched process waits for.

mod files;
mod watched;

pub use watched::Watched;

use crate::driver::live::{Cards, Driver};
use crate::input::{Cause, Unreadable};
use anyhow::{Context, Result};
use files::{Files, Version};
use gputrack_report::{Ended, FileCache, Report};
use std::collections::HashMap;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

/// A folder can collect reports for years, so only the latest are read.
const MOST_ENDED: usize = 100;
/// The jobs that are being watched need the other cores.
const MOST_THREADS: usize = 4;
/// After this, the libraries of jobs that are long gone are forgotten.
const CACHE_LIFE: Duration = Duration::from_secs(3600);

/// The folder at one moment.
#[derive(Default)]
pub struct Overview {
    /// Those that run come first, and then by rank.
    pub processes: Vec<Arc<Watched>>,
    pub unreadable: Vec<String>,
    /// How many have their ledgers on other nodes' disks.
    pub elsewhere: usize,
}

pub struct Monitor {
    path: PathBuf,
    driver: Driver,
    cache: (FileCache, Instant),
    /// From the last refresh, by their stems. One that has ended is read again only if its file changes.
    known: HashMap<PathBuf, (Version, Arc<Watched>)>,
}

impl Monitor {
    pub fn new(path: &Path) -> Result<Self> {
        // The path may go away later, but one that is missing now is a mistake.
        path.metadata().with_context(|| path.display().to_string())?;
        let cache = (FileCache::default(), Instant::now());
        if !path.is_dir() {
            Files::of_file(path).read(&cache.0)?;
        }
        Ok(Self { path: path.to_owned(), driver: Driver::open(), cache, known: HashMap::new() })
    }

    pub fn refresh(&mut self) -> Overview {
        if self.cache.1.elapsed() > CACHE_LIFE {
            self.cache = (FileCache::default(), Instant::now());
        }
        let mut overview = Overview::default();
        let mut all = files::list(&self.path).unwrap_or_else(|error| {
            overview.unreadable.push(format!("{}: {error}", self.path.display()));
            Vec::new()
        });
        overview.elsewhere = all.extract_if(.., |it| it.version == Version::Elsewhere).count();
        all.sort_by_key(|files| std::cmp::Reverse(files.version));
        all.truncate(all.partition_point(|it| it.version == Version::Running) + MOST_ENDED);

        let known = std::mem::take(&mut self.known);
        let is_known = |files: &Files| {
            known
                .get(&files.stem)
                .is_some_and(|it| it.0 == files.version && it.0 != Version::Running)
        };
        let (same, changed): (Vec<_>, Vec<_>) = all.into_iter().partition(is_known);
        self.known
            .extend(same.into_iter().map(|files| (files.stem.clone(), known[&files.stem].clone())));
        let driver = std::cell::LazyCell::new(|| self.driver.now());
        for (files, result) in changed.iter().zip(read_all(&changed, &self.cache.0)) {
            match result {
                Ok((file, mut report)) => {
                    let cards = match report.processes[0].ended {
                        Ended::Running => driver.add_to(&mut report),
                        _ => {
                            known.get(&files.stem).map_or(Cards::default(), |it| it.1.cards.clone())
                        }
                    };
                    let watched = Watched { stem: files.stem.clone(), file, report, cards };
                    self.known.insert(files.stem.clone(), (files.version, Arc::new(watched)));
                }
                Err(Unreadable { cause: Cause::Io(error), .. })
                    if error.kind() == std::io::ErrorKind::NotFound => {}
                Err(error) if files.should_be_readable(&error) => {
                    overview.unreadable.push(error.to_string())
                }
                Err(_) => {}
            }
        }
        overview.processes = self.known.values().map(|it| it.1.clone()).collect();
        overview.processes.sort_by(|one, other| one.order().cmp(&other.order()));
        overview
    }
}

fn read_all(all: &[Files], cache: &FileCache) -> Vec<Result<(PathBuf, Report), Unreadable>> {
    let threads = thread::available_parallelism().map_or(1, NonZero::get).min(MOST_THREADS);
    let read = |share: &[Files]| Vec::from_iter(share.iter().map(|files| files.read(cache)));
    thread::scope(|scope| {
        let shares = all.chunks(all.len().div_ceil(threads).max(1));
        let readers = Vec::from_iter(shares.map(|share| scope.spawn(move || read(share))));
        let results = readers.into_iter().map(|reader| reader.join());
        results
            .flat_map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
