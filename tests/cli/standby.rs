//! `run --standby`, with its clock made faster. The jobs do as a link tells them, and each test waits
//! for what the ledger says, so that none depends on the machine's speed.

use crate::harness::{Lab, Outcome, Run};
use crate::real_pools::pytorch;
use crate::tool::{HEADER, assert_lacks, line_marked};
use gputrack_ledger::{Recorded, options, standby};
use gputrack_report::callers::source_line;
use gputrack_report::{Finding, Report, Verdict, read_ledger};
use gputrack_stubs::CUDA_LOSING_ONCE;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, thread};

const JOB: &str = "standby/job.c";
const TRAINING: &str = "standby/training.py";

struct Job<'a>(&'a Lab);

fn recorded(report: &Report) -> &Recorded {
    report.processes[0].standby.as_ref().unwrap()
}

fn line_of(finding: &Finding) -> usize {
    finding.stacks.first().and_then(source_line).map_or(0, |place| place.1 as usize)
}

impl Job<'_> {
    fn order(&self, order: &str) {
        std::os::unix::fs::symlink(order, self.0.path("next")).unwrap();
        fs::rename(self.0.path("next"), self.0.path("order")).unwrap();
    }

    fn ledger(&self) -> Option<PathBuf> {
        let mut files = fs::read_dir(self.0.path("out")).ok()?.map(|entry| entry.unwrap().path());
        files.find(|path| path.extension() == Some("ledger".as_ref()))
    }

    #[track_caller]
    fn until(&self, holds: impl Fn(&Report) -> bool) -> Report {
        let start = Instant::now();
        loop {
            let report =
                self.ledger().and_then(|path| read_ledger(&path, &Default::default()).ok());
            match report.filter(|report| report.processes[0].standby.is_some()) {
                Some(report) if holds(&report) => return report,
                last => assert!(start.elapsed().as_secs() < 120, "{:#?}", last.map(summary)),
            }
            thread::sleep(Duration::from_millis(100));
        }
    }

    /// Until it has stood by for so many seconds in a row.
    #[track_caller]
    fn rests(&self, seconds: f64) -> Report {
        self.until(|report| {
            let Recorded { stretches, until, is_standing_by } = recorded(report);
            *is_standing_by && until - stretches[stretches.len() - 1].1 >= seconds
        })
    }
}

fn summary(report: Report) -> (Recorded, Vec<String>) {
    let text = gputrack_report::text::summary(&report, None, false);
    (recorded(&report).clone(), text.lines().map(str::to_owned).collect())
}

impl Drop for Job<'_> {
    fn drop(&mut self) {
        self.order("end");
    }
}

/// Runs a job for as long as `test` does.
fn during(lab: &Lab, run: Run, test: impl FnOnce(&Job)) -> Outcome {
    let run = run.env(options::STANDBY_INTERVAL, "40").env(options::OUT, lab.path("out"));
    thread::scope(|scope| {
        let job = Job(lab);
        job.order("nothing");
        let process = scope.spawn(|| run.native());
        test(&job);
        drop(job);
        Outcome { folder: lab.path("out"), ..process.join().unwrap() }
    })
}

fn in_c(test: impl FnOnce(&Job)) -> Outcome {
    let lab = Lab::new();
    lab.library("libfoo.so", "hazards/libfoo.c", "");
    lab.program(JOB, &format!("{HEADER} -lfoo -L{CUDA_LOSING_ONCE} -lcudart"));
    during(&lab, lab.command("run --standby --check --library libfoo:foo ./job"), test)
}

#[test]
fn a_healthy_job_is_recorded_once_and_passes() {
    let outcome = in_c(|job| assert_eq!(recorded(&job.rests(4.0)).stretches.len(), 1));
    outcome.exits(0).says("nothing grows").says("standby recorded");
    assert_lacks(&outcome.stderr, "inconclusive");
}

#[test]
fn a_late_leak_wakes_it_and_is_the_only_one_accused() {
    for (order, api, per_call) in [
        ("device", "cudaMalloc", None),
        ("events", "cudaEventCreate", Some(1.0)),
        ("call", "foo_give", Some(1000.0 * 50.0 / 51.0)),
        ("heap", gputrack_ledger::HEAP, None),
    ] {
        in_c(|job| {
            job.rests(0.5);
            job.order(order);
            let is_it = |it: &Finding| it.key.api == api && it.timing.still_rising;
            let report = job.until(|it| recorded(it).is_standing_by && it.growing().any(is_it));
            let leak = report.growing().next().unwrap();
            assert!(report.growing().all(is_it), "{:#?}", summary(report.clone()));
            assert!(per_call.is_none_or(|rate| (leak.per_call / rate - 1.0).abs() < 0.1));
            assert!(
                order == "call" || line_of(leak) == line_marked(JOB, order),
                "{:#?}",
                summary(report.clone())
            );
            let each = leak.regions.iter().find(|it| it.name == order).map(|it| it.per_region);
            assert!(order != "events" || each.is_some_and(|it| (it - 1.0).abs() < 0.1), "{each:?}");
            let mut guilty = leak.stacks.iter().filter(|it| it.verdict == Verdict::Growing);
            let cache = line_marked(JOB, "cache") as u32;
            assert!(
                guilty.all(|it| source_line(it).is_none_or(|place| place.1 != cache)),
                "{:#?}",
                summary(report.clone())
            );
        });
    }
}

#[test]
fn a_rise_that_stops_in_standby_has_levelled_off() {
    let outcome = in_c(|job| {
        job.rests(0.5);
        job.order("heap");
        job.until(|report| recorded(report).is_standing_by && report.growing().count() > 0);
        job.order("nothing");
        job.until(|report| report.growing().count() == 0 && !report.has_gap());
        job.rests(2.0);
    });
    outcome.exits(0);
}

#[test]
fn a_user_can_wake_it_and_its_full_cache_is_not_accused() {
    let outcome = in_c(|job| {
        job.rests(0.5);
        standby::wake(&job.ledger().unwrap()).unwrap();
        job.until(|report| {
            assert_eq!(report.growing().count(), 0, "{:#?}", summary(report.clone()));
            recorded(report).stretches.len() == 2 && recorded(report).is_standing_by
        });
    });
    outcome.exits(0);
}

#[test]
fn pytorchs_late_leak_has_its_line_its_rate_and_its_holder() {
    let Some(torch) = pytorch() else { return };
    let outcome = during(&torch.lab, torch.start("--standby", TRAINING, ""), |job| {
        assert_eq!(job.rests(1.0).growing().count(), 0);
        job.order("leak");
        let report = job.until(|report| {
            recorded(report).is_standing_by && report.growing().any(|it| !it.holders.is_empty())
        });
        let leak = report.growing().next().unwrap();
        assert_eq!(
            (line_of(leak), &*leak.holders[0].path),
            (line_marked(TRAINING, "output"), "outputs[*]")
        );
        assert!((leak.per_call / f64::from(1 << 20) - 1.0).abs() < 0.1, "{leak:#?}");
    });
    assert_lacks(&outcome.stderr, "nothing grows");
}

#[test]
fn running_out_of_memory_in_standby_names_the_holder() {
    let Some(torch) = pytorch() else { return };
    let outcome = during(&torch.lab, torch.start("--standby", TRAINING, ""), |job| {
        job.rests(1.0);
        job.order("probe");
        job.until(|report| !report.out_of_memory.is_empty());
        job.order("nothing");
        job.until(|report| {
            let (stretches, failure) = (&recorded(report).stretches, &report.out_of_memory[0]);
            stretches.iter().any(|stretch| stretch.1 > failure.memory.at)
        });
        job.rests(1.0);
        job.order("fill");
        while job.ledger().is_some() {
            thread::sleep(Duration::from_millis(50));
        }
    });
    outcome.exits(1).says("out of memory").says("hoard[*]");
    let fatal = Vec::from_iter(outcome.report().out_of_memory.iter().map(|it| it.fatal));
    assert_eq!(fatal, [false, true]);
}
