//! Asks the GPU's driver, from this process, how much device memory the watched ones use.

mod drm;
pub mod live;
mod nvml;
mod reading;
mod visible;

use gputrack_ledger::spacing;
use gputrack_report::{LiveSet, Meter, Process, Report, Resource};
use reading::{Reading, Use};
use std::collections::BTreeMap;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};
use visible::Identity;

/// Each question takes a lock of the driver's, which the program needs too.
const SHORTEST_WAIT: Duration = Duration::from_millis(50);

/// With seconds since 1970.
type Series = Vec<(f64, Use)>;

#[derive(Default)]
pub struct Readings {
    processes: BTreeMap<u32, (Meter, Series)>,
    identities: Vec<Identity>,
    /// With seconds since 1970, the use of each of those devices.
    devices: Vec<(f64, Vec<Option<Use>>)>,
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
            let (nvml, began) = (nvml::open(), Instant::now());
            let (identities, devices) = nvml.as_ref().map(nvml::devices).unwrap_or_default();
            let mut readings = Readings { identities, ..Readings::default() };
            while nvml.is_some() || drm::is_there() {
                readings.add(Meter::Nvml, nvml::read(&devices));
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
        self.devices.extend((!reading.devices.is_empty()).then_some((date, reading.devices)));
        for (pid, own) in reading.processes {
            let (known, series) = self.processes.entry(pid).or_insert((source, Vec::new()));
            series.extend((*known == source).then_some((date, own)));
        }
    }

    /// Returns whether there was anything to add. Only a run's one process can be given the whole
    /// device's rise.
    pub fn add_to(&self, report: &mut Report, process: &Process, is_alone: bool) -> bool {
        let devices = report.device_peaks().count();
        let Some(breakdown) = &mut report.breakdown else { return false };
        let whole = || Some((Meter::NvmlWholeDevice, self.rise_of_its_devices(process)?));
        let own = self.processes.get(&process.pid).cloned();
        let Some((source, series)) = own.or_else(|| whole().filter(|_| is_alone)) else {
            return false;
        };
        breakdown.add_driver(source, &Vec::from_iter(series.iter().map(|at| (at.0, at.1.used))));
        let end = breakdown.started + breakdown.end_on_device();
        let in_work = series.iter().take_while(|at| at.0 <= end);
        breakdown.device.room = in_work.last().or(series.first()).and_then(|at| at.1.free);
        // The driver's part is known only for all devices together.
        let is_one = devices <= 1;
        let failures = report.out_of_memory.iter_mut().map(|failure| &mut failure.memory);
        let on_device = |memory: &&mut LiveSet| memory.resource == Resource::Device;
        for memory in report.peaks.iter_mut().chain(failures).filter(on_device) {
            let until_then = series.iter().take_while(|at| at.0 <= breakdown.started + memory.at);
            memory.other_processes =
                until_then.last().or(series.first()).and_then(|at| at.1.others);
            memory.driver = breakdown.driver_at(memory.at).filter(|_| is_one);
        }
        true
    }

    fn rise_of_its_devices(&self, process: &Process) -> Option<Series> {
        let (_, first) = self.devices.first()?;
        let rise = |now: &[Option<Use>], at: usize| {
            now[at].zip(first[at]).map(|(now, first)| Use {
                used: now.used.saturating_sub(first.used),
                others: Some(first.used),
                ..now
            })
        };
        let has_risen =
            |at| self.devices.iter().filter_map(|(_, now)| rise(now, at)).any(|it| it.used > 0);
        let used = visible::used(&self.identities, &process.environment, has_risen)?;
        let series = self.devices.iter().filter_map(|(date, now)| {
            let mut sum = Use::default();
            for &at in &used {
                sum.add(rise(now, at)?);
            }
            Some((*date, sum))
        });
        Some(series.collect())
    }
}
