//! What `top` says. These strings may hold anything that the watched program supplied.

use crate::monitor::{Overview, Watched};
use gputrack_report::names::brief_name;
use gputrack_report::numbers::{count, decimal, duration, fractional_size, size};
use gputrack_report::text::live_sets::{self, Paragraph};
use gputrack_report::text::overview::{self, Problem};
use gputrack_report::text::{self, Style, explanation, frames, holders, phrases};
use gputrack_report::{Ended, Finding, Parts, Pool, Reading, Report, Resource, Stack, Verdict};

pub const TITLES: [&str; 7] = ["PROCESS", "PROGRAM", "STATE", "HOST", "DEVICE", "GROWS", "FULL IN"];
pub const MEMORIES: [&str; 2] = ["host", "device"];

/// A pool that reserves fewer bytes gets no line.
const LEAST_POOL: u64 = 1 << 20;

pub type Lines = Vec<(Style, String)>;

/// Something to know of one process: a leak, a failed allocation or a warning.
pub struct Entry {
    /// It stays the same while the figures change.
    pub name: String,
    pub label: (Style, &'static str),
    pub headline: String,
    /// Its line and its holder.
    pub brief: Vec<String>,
    pub details: Lines,
}

/// `reports: 3 running, 1 ended, 1 growing`.
pub fn headline(path: &str, overview: &Overview) -> String {
    let running = Vec::from_iter(overview.processes.iter().filter(|it| it.is_running()));
    let counts = [
        (running.len(), "running"),
        (running.iter().filter(|it| it.growing().next().is_some()).count(), "growing"),
        (overview.processes.len() - running.len(), "ended"),
        (overview.elsewhere, "on other nodes"),
        (overview.unreadable.len(), "unreadable"),
    ];
    let parts = counts.iter().filter(|it| it.0 > 0).map(|(count, word)| format!("{count} {word}"));
    let all = parts.reduce(|all, part| format!("{all}, {part}"));
    format!("gputrack top {path}: {}", all.as_deref().unwrap_or("no process has made a GPU call"))
}

/// A cell for each of the [`TITLES`].
pub fn row(watched: &Watched) -> (Style, [String; TITLES.len()]) {
    let (process, report) = (watched.process(), &watched.report);
    let state = match process.ended {
        _ if report.fatal_failures().next().is_some() => "no memory",
        Ended::Running if watched.is_standing_by() => "standby",
        Ended::Running => "running",
        Ended::Exit => "ended",
        Ended::Abnormal => "killed",
    };
    let [host, device] =
        watched.memory().map(|it| it.map(|parts| size(parts.rose))).unwrap_or_default();
    let soonest = watched.full_in().into_values().reduce(f64::min);
    let cells = [
        process.name(),
        watched.program().to_owned(),
        state.to_owned(),
        host,
        device,
        growth(watched),
        soonest.map(duration).unwrap_or_default(),
    ];
    let style = match overview::answer(report).0 {
        Style::Bad => Style::Bad,
        _ if !watched.is_running() => Style::Faint,
        _ if report.has_gap() => Style::Doubtful,
        _ => Style::Plain,
    };
    (style, cells)
}

/// All of its growth in a word or two.
fn growth(watched: &Watched) -> String {
    let report = &watched.report;
    let rate = |is_wanted: fn(&Finding) -> bool| -> f64 {
        watched
            .growing()
            .filter(|it| watched.is_running() && is_wanted(it))
            .map(|it| it.timing.present_per_hour())
            .sum()
    };
    // What GPU libraries map is mostly the address space of their device memory.
    let bytes = rate(|it| {
        it.key.resource.is_bytes()
            && (it.key.resource != Resource::Mapped || it.caused_by.is_none())
    });
    let objects = rate(|it| !it.key.resource.is_bytes());
    match overview::problems(report).len() {
        1.. if bytes > 0.0 => format!("+{}/h", fractional_size(bytes)),
        1.. if objects > 0.0 => format!("+{}/h", decimal(objects)),
        leaks @ 1.. => count(leaks, "leak"),
        0 if report.has_gap() => "not measured".to_owned(),
        0 if overview::answer(report).0 == Style::Doubtful => "not known".to_owned(),
        0 => "no".to_owned(),
    }
}

/// `rank 2 on node7: 1 leak`.
pub fn answer(watched: &Watched) -> (Style, String) {
    let (process, (style, answer)) = (watched.process(), overview::answer(&watched.report));
    let host =
        if process.host.is_empty() { String::new() } else { format!(" on {}", process.host) };
    (style, format!("{}{host}: {answer}", process.name()))
}

/// How one of the [`MEMORIES`] has risen.
pub struct History {
    /// `device +1.2 GiB, full in 3 h`.
    pub title: String,
    pub duration: f64,
    /// Pairs of seconds and bytes.
    points: Vec<(f64, u64)>,
}

pub fn histories(watched: &Watched) -> Option<[History; 2]> {
    let (breakdown, now, full_in) =
        (watched.report.breakdown.as_ref()?, watched.memory()?, watched.full_in());
    let history = |place: usize, resource, level: fn(&Reading) -> u64| {
        let full =
            full_in.get(&resource).map(|&seconds| format!(", full in {}", duration(seconds)));
        History {
            title: format!(
                "{} +{}{}",
                MEMORIES[place],
                size(now[place].rose),
                full.unwrap_or_default()
            ),
            duration: breakdown.duration,
            points: breakdown
                .timeline
                .iter()
                .map(|reading| (reading.time, level(reading)))
                .collect(),
        }
    };
    // The driver's part of the device is known only for the present.
    fn recorded(Parts { rose, driver, .. }: Parts) -> u64 {
        rose.saturating_sub(driver)
    }
    Some([
        history(0, Resource::Host, |it| it.host.rose),
        history(1, Resource::Device, |it| recorded(it.device)),
    ])
}

impl History {
    /// The highest level in each of so many equal parts of the run.
    pub fn levels(&self, parts: usize) -> Vec<u64> {
        let until = |part: usize| {
            let time = self.duration * part as f64 / parts as f64;
            if part == parts {
                self.points.len()
            } else {
                self.points.partition_point(|it| it.0 <= time)
            }
        };
        let level = |part| {
            let points = self.points.get(until(part).saturating_sub(1)..until(part + 1));
            points.into_iter().flatten().map(|point| point.1).max().unwrap_or(0)
        };
        (0..parts).map(level).collect()
    }
}

/// Lines on how much of it was recorded and on its pools, each with its label.
pub fn facts(watched: &Watched) -> impl Iterator<Item = (&'static str, String)> {
    let standby = text::standby_line(&watched.report).map(|line| ("standby", line));
    let used = watched.pools().filter(|(_, usage)| usage.reserved >= LEAST_POOL);
    let line =
        |(pool, usage): (&Pool, _)| ("pool", text::pool_line(&Pool { usage, ..pool.clone() }));
    standby.into_iter().chain(used.map(line))
}

pub fn entries(report: &Report) -> Vec<Entry> {
    let failures = live_sets::failures(report).into_iter().map(|(failure, paragraph)| {
        let Paragraph { label, headline, sentences } = paragraph;
        let details = plain(sentences).chain(listing(&failure.stack)).collect();
        Entry {
            name: frames::listing(&failure.stack).concat(),
            label,
            headline,
            brief: Vec::new(),
            details,
        }
    });
    let problems = overview::problems(report);
    let warnings = overview::warnings(report).into_iter().map(|warning| Entry {
        label: (Style::Doubtful, "warning"),
        headline: format!("{}: {}", warning.code, warning.message),
        name: warning.code,
        brief: Vec::new(),
        details: Vec::new(),
    });
    failures.chain(problems.iter().map(|problem| leak(report, problem))).chain(warnings).collect()
}

fn leak(report: &Report, Problem { cause, pinned }: &Problem) -> Entry {
    let stacks = || cause.stacks.iter().filter(|stack| stack.verdict == Verdict::Growing);
    let place = stacks().next().or(cause.stacks.first()).map(frames::outline);
    let mut details = Vec::from_iter(plain([phrases::observation(cause) + "."]));
    details.extend(plain(text::region_lines(report, cause)));
    details.extend(plain(explanation::sentences(report, cause)));
    details.extend(plain(
        pinned.iter().map(|it| format!("Part of this leak: {}.", phrases::pinned(it))),
    ));
    for stack in stacks() {
        details.push((Style::Strong, format!("{} from", phrases::share(cause, stack))));
        details.extend(listing(stack));
    }
    Entry {
        name: format!("{:?}", cause.key),
        label: (Style::Bad, "GROWING"),
        headline: format!("{}  {}", phrases::subject(&cause.key), phrases::amount(cause)),
        brief: place
            .into_iter()
            .chain(holders::lines(&cause.holders).into_iter().take(1))
            .collect(),
        details,
    }
}

fn plain(lines: impl IntoIterator<Item = String>) -> impl Iterator<Item = (Style, String)> {
    lines.into_iter().map(|line| (Style::Plain, line))
}

/// With their types, a few frames of C++ would fill the screen.
fn listing(stack: &Stack) -> impl Iterator<Item = (Style, String)> {
    let mut stack = stack.clone();
    for frame in &mut stack.frames {
        frame.function = brief_name(frame).or(frame.function.take());
    }
    plain(frames::listing(&stack).into_iter().map(|line| format!("  {line}")))
}
