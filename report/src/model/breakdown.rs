//! How much the process's memory rose since its first GPU call, and where that went.

use super::Stack;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Breakdown {
    /// In a report of many processes, the one whose memory rose most.
    pub process: Option<usize>,
    /// When the program started, in seconds since 1970, and how long its work has lasted.
    pub started: f64,
    pub duration: f64,
    pub host: Memory,
    pub device: Memory,
    /// The private memory of its forked workers, late in the work. Only `run` reads it.
    pub workers: Option<u64>,
    /// What told the device's total. Without one, that is only what GPU calls asked for.
    pub device_source: Option<Meter>,
    /// Where most of the host's `outside` was allocated, if one place has half of it.
    #[serde(skip)]
    pub outside_stack: Option<Stack>,
    pub outside_place: Option<String>,
    /// The calls in which the driver may have taken much of the device for kernels' local memory.
    pub reservations: Vec<Reservation>,
    pub timeline: Vec<Reading>,
}

/// Address space that a call reserved. Only the driver's own count shows that memory came with it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reservation {
    pub bytes: u64,
    #[serde(skip)]
    pub stack: Option<Stack>,
    pub place: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// At the end of the work.
    #[serde(flatten)]
    pub parts: Parts,
    /// How much more would fill it.
    pub room: Option<u64>,
    /// When both were so, in seconds since the start. A program may free its memory before it exits.
    pub time: Option<f64>,
}

/// Bytes. The others add up to `rose`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Parts {
    pub rose: u64,
    pub findings: u64,
    /// What pools reserve, less the tensors that are seen in them.
    pub pools: u64,
    pub driver: u64,
    pub outside: u64,
    /// Pages of libraries and other mapped files.
    pub files: u64,
    pub gputrack: u64,
    pub unexplained: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reading {
    /// In seconds since the start.
    pub time: f64,
    /// About how many GPU calls had been made.
    pub calls: u64,
    pub host: Parts,
    pub device: Parts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Meter {
    Nvml,
    /// NVML knows the process by another ID, as in a container, so other processes count too.
    NvmlWholeDevice,
    DrmFdinfo,
}

impl Parts {
    /// Each part with its name in the JSON.
    pub fn named(&self) -> [(&'static str, u64); 7] {
        [
            ("findings", self.findings),
            ("pools", self.pools),
            ("outside", self.outside),
            ("driver", self.driver),
            ("files", self.files),
            ("gputrack", self.gputrack),
            ("unexplained", self.unexplained),
        ]
    }

    fn with_driver(self, driver: u64) -> Self {
        Self { rose: self.rose.saturating_sub(self.driver).saturating_add(driver), driver, ..self }
    }
}

impl Breakdown {
    /// The time that the device's figures are of.
    pub fn end_on_device(&self) -> f64 {
        self.device.time.unwrap_or(self.duration)
    }

    /// The reservation that the driver's part bears out, and is mostly made of.
    pub fn local_memory(&self) -> Option<&Reservation> {
        let driver = self.device.parts.driver;
        let fits = |it: &&Reservation| (driver / 2..=driver + driver / 10).contains(&it.bytes);
        self.reservations.iter().filter(fits).max_by_key(|it| it.bytes)
    }

    pub fn driver_at(&self, time: f64) -> Option<u64> {
        let next = self.timeline.iter().find(|reading| reading.time >= time);
        next.or(self.timeline.last()).map(|reading| reading.device.driver)
    }

    /// Adds what the driver holds of the device, from readings of (seconds since 1970, bytes in all).
    ///
    /// A reading falls between two of the process's own, and is set against the higher. So what the
    /// program allocated in between is never taken for the driver's.
    pub fn add_driver(&mut self, source: Meter, readings: &[(f64, u64)]) {
        let drivers = readings.iter().map(|&(date, total)| {
            let time = date - self.started;
            let next = self.timeline.partition_point(|reading| reading.time < time);
            let around = self.timeline.iter().skip(next.saturating_sub(1)).take(2);
            let known = around.map(|at| at.device.with_driver(0).rose).max();
            (time, total.saturating_sub(known.unwrap_or(0)))
        });
        let drivers: Vec<(f64, u64)> = drivers.collect();
        let from =
            |time: f64| drivers.partition_point(|reading| reading.0 <= time).saturating_sub(1);
        // A short program's last reading may come only as it exits.
        let end = self.end_on_device();
        let at_end = drivers[from(end)..].iter().map(|reading| reading.1).max();
        let Some(at_end) = at_end else { return };
        for reading in &mut self.timeline {
            let (time, driver) = drivers[from(reading.time)];
            let driver = match () {
                _ if reading.time >= end => at_end,
                _ if time > reading.time => 0,
                _ => driver,
            };
            reading.device = reading.device.with_driver(driver);
        }
        (self.device.parts, self.device_source) =
            (self.device.parts.with_driver(at_end), Some(source));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn driver_of(readings: &[(f64, u64)]) -> u64 {
        let device = |rose| Parts { rose, findings: rose, ..Parts::default() };
        let at = |time, rose| Reading { time, device: device(rose), ..Reading::default() };
        let mut breakdown = Breakdown {
            started: 100.0,
            duration: 2.0,
            device: Memory { parts: device(900), ..Memory::default() },
            timeline: vec![at(0.0, 0), at(1.0, 100), at(2.0, 900)],
            ..Breakdown::default()
        };
        breakdown.add_driver(Meter::Nvml, readings);
        assert_eq!(breakdown.device.parts.rose, 900 + breakdown.device.parts.driver);
        breakdown.device.parts.driver
    }

    #[test]
    fn the_driver_has_what_no_allocation_explains() {
        assert_eq!(driver_of(&[(100.5, 80), (101.9, 950), (102.3, 0)]), 50);
        assert_eq!(driver_of(&[(100.5, 80), (102.1, 16_900)]), 16_000);
    }

    #[test]
    fn allocations_between_two_points_are_not_the_drivers() {
        assert_eq!(driver_of(&[(101.5, 600)]), 0);
        assert_eq!(driver_of(&[]), 0);
    }
}
