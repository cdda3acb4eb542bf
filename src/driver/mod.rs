//! Asks the GPU's driver, from this process, how much device memory the watched ones use.

mod drm;
mod nvml;
mod reading;

use gputrack_ledger::spacing;
use gputrack_report::{Account, Meter};
use reading::{Reading, Use};
use std::collections::BTreeMap;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};

/// Each question takes a lock of the driver's, which the program needs too.
const SHORTEST_WAIT: Duration = Duration::from_millis(50);

/// With seconds since 1970.
type Series = Vec<(f64, Use)>;

#[derive(Default)]
pub struct Readings {
    processes: BTreeMap<u32, (Meter, Series)>,
    whole: Series,
}

pub struct Watcher {
    stop: Sender<()>,
    thread: JoinHandle<Readings>,
}

impl Watcher {
    /// `program` is the first of the processes. The thread inherits the caller's signal mask.
    pub fn start(program: u32) -> Option<Self> {
        let (stop, stopped) = mpsc::channel();
        let watch = move || {
            let (nvml, began) = (nvml::Devices::open(), Instant::now());
            let mut readings = Readings::default();
            while nvml.is_some() || drm::is_there() {
                nvml.iter().for_each(|nvml| readings.add(Meter::Nvml, nvml.read()));
                readings.add(Meter::DrmFdinfo, drm::read(program));
                let wait = spacing(began.elapsed()).max(SHORTEST_WAIT);
                if stopped.recv_timeout(wait) != Err(RecvTimeoutError::Timeout) {
                    break;
                }
            }
            readings
        };
        Some(Self { stop, thread: thread::Builder::new().spawn(watch).ok()? })
    }

    pub fn finish(self) -> Readings {
        drop(self.stop);
        self.thread.join().unwrap_or_default()
    }
}

impl Readings {
    fn add(&mut self, source: Meter, reading: Reading) {
        let date = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
        self.whole.extend(reading.whole.map(|whole| (date, whole)));
        for (pid, own) in reading.processes {
            let (known, series) = self.processes.entry(pid).or_insert((source, Vec::new()));
            series.extend((*known == source).then_some((date, own)));
        }
    }

    /// Returns whether there was anything to add. Only a run's one process can be given the whole
    /// device's rise.
    pub fn add_to(&self, account: &mut Account, pid: u32, is_alone: bool) -> bool {
        let (source, series, before) = match (self.processes.get(&pid), self.whole.first()) {
            (Some((source, series)), _) => (*source, series, 0),
            (None, Some((_, first)))
                if is_alone && self.whole.iter().any(|at| at.1.used > first.used) =>
            {
                (Meter::NvmlWholeDevice, &self.whole, first.used)
            }
            _ => return false,
        };
        let used = series.iter().map(|&(date, at)| (date, at.used.saturating_sub(before)));
        account.add_driver(source, &used.collect::<Vec<_>>());
        let in_work = series.iter().take_while(|at| at.0 <= account.started + account.duration);
        account.device.room = in_work.last().or(series.first()).and_then(|at| at.1.free);
        true
    }
}
