//! Peaks and failed allocations, in words.

use super::breakdown::LEAST_RISE;
use super::{Style, frames, holders, overview};
use crate::model::callers::caller;
use crate::model::{Cause, Holder, Live, LiveSet, OutOfMemory, Report, Resource, Role, Stack};
use crate::numbers::{count, duration, size};
use gputrack_apis::pools::KnownPool;
use std::cmp::Reverse;
use std::collections::BTreeMap;

const PARTS_SHOWN: usize = 4;
/// A part below this share of the whole is left to the JSON.
const LEAST_PART: u64 = 50;

/// What a failure has to say.
pub struct Paragraph {
    pub label: (Style, &'static str),
    pub headline: String,
    pub sentences: Vec<String>,
}

/// Why the work ended at a failure, and what to do about that.
#[derive(Default)]
pub(super) struct Explanation {
    pub cause: Vec<String>,
    /// Of the memory that is most to blame.
    pub stack: Option<Stack>,
    pub holder: Option<Holder>,
    pub advice: Vec<String>,
}

/// The entries that have one name.
#[derive(Default)]
struct Part {
    name: String,
    bytes: u64,
    count: u64,
    holders: Vec<Holder>,
    stack: Stack,
}

pub fn role_name(role: Role) -> Option<&'static str> {
    Some(match role {
        Role::Parameters => "parameters",
        Role::Gradients => "gradients",
        Role::OptimiserState => "optimiser state",
        Role::Activations => "activations",
        Role::Other => return None,
    })
}

fn noun(library: &str) -> Option<&'static str> {
    KnownPool::with_blocks(library).map(|pool| pool.1.noun)
}

fn at(stack: &Stack) -> String {
    caller(stack).map(|frame| format!(" at {}", frames::place(frame))).unwrap_or_default()
}

/// `tensors made at train.py:7`, or `from cufftPlanMany at fft.c:12`.
fn origin(live: &Live) -> String {
    let place = at(&live.stack);
    match noun(&live.library) {
        _ if live.api.is_empty() => "from other places".to_owned(),
        Some(noun) if place.is_empty() => format!("in other {noun}s"),
        Some(noun) => format!("in {noun}s made{place}"),
        None => format!("from {}{place}", live.api),
    }
}

fn role_or_origin(live: &Live) -> String {
    let role = live.role.filter(|_| !live.growing).and_then(role_name);
    role.map_or_else(|| origin(live), |role| format!("of {role}"))
}

/// The largest, by the name and the amount that each entry is given.
fn parts(memory: &LiveSet, name: impl Fn(&Live) -> (String, u64)) -> Vec<Part> {
    let mut parts = BTreeMap::<String, Part>::new();
    for live in &memory.live {
        let (name, bytes @ 1..) = name(live) else { continue };
        let new = || Part { name: name.clone(), stack: live.stack.clone(), ..Part::default() };
        let part = parts.entry(name.clone()).or_insert_with(new);
        part.bytes = part.bytes.saturating_add(bytes);
        part.count = part.count.saturating_add(live.count);
        // A search comes after the failure, when some blocks are gone.
        let is_telling = |it: &Holder| !it.path.is_empty() && it.bytes >= live.bytes / 2;
        if part.bytes == bytes && live.holders.first().is_some_and(is_telling) {
            part.holders.clone_from(&live.holders);
        }
    }
    let mut parts = Vec::from_iter(parts.into_values());
    parts.retain(|part| part.bytes > memory.bytes / LEAST_PART);
    parts.sort_by_key(|part| Reverse(part.bytes));
    parts.truncate(PARTS_SHOWN);
    parts
}

/// ` on device 1`, with the process where there are several.
pub fn whereabouts(report: &Report, memory: &LiveSet) -> String {
    let place = match (memory.resource, memory.device) {
        (Resource::Device, Some(device)) => format!("on device {device}"),
        (Resource::Device, None) => "on the device".to_owned(),
        (resource, _) => format!("in {resource} memory"),
    };
    let process = memory.process.and_then(|index| report.processes.get(index));
    place + &process.map(|process| format!(" in {}", process.name())).unwrap_or_default()
}

fn contents(memory: &LiveSet) -> String {
    let parts = parts(memory, |live| (role_or_origin(live), live.bytes));
    let parts = parts.iter().map(|part| format!("{} {}", size(part.bytes), part.name));
    Vec::from_iter(parts).join(", ")
}

/// There are none beside a fatal failure, which says what was alive.
pub fn peaks_shown(report: &Report) -> impl Iterator<Item = &LiveSet> {
    let is_fatal = report.fatal_failures().next().is_some();
    report.peaks.iter().filter(move |it| !is_fatal && it.bytes >= LEAST_RISE && !it.live.is_empty())
}

pub fn peak_line(report: &Report, peak: &LiveSet) -> String {
    let (bytes, place, time) = (size(peak.bytes), whereabouts(report, peak), duration(peak.at));
    format!("{bytes} {place} after {time}: {}", contents(peak))
}

/// The fatal ones come first.
pub fn failures(report: &Report) -> Vec<(&OutOfMemory, Paragraph)> {
    let mut all = Vec::from_iter(report.out_of_memory.iter().map(|it| (it, paragraph(report, it))));
    all.sort_by_key(|(failure, _)| !failure.fatal);
    all
}

fn paragraph(report: &Report, failure: &OutOfMemory) -> Paragraph {
    let OutOfMemory { memory, requested, .. } = failure;
    let (place, time) = (whereabouts(report, memory), duration(memory.at));
    let amount = if *requested > 0 { size(*requested) } else { "An allocation".to_owned() };
    let purpose = noun(&failure.library)
        .map_or_else(|| format!("from {}", failure.api), |noun| format!("for a new {noun}"));
    let headline = format!("{amount} {purpose}{} did not fit {place}", at(&failure.stack));
    let label =
        if failure.fatal { (Style::Bad, "OUT OF MEMORY") } else { (Style::Doubtful, "survived") };
    let headline = if failure.is_kill() {
        format!("The kernel killed the process for lack of room {place}, after {time}.")
    } else if failure.fatal {
        format!("{headline}, after {time}.")
    } else {
        let times =
            (failure.count > 1).then(|| format!(", {}", count(failure.count as usize, "time")));
        format!("{headline}{}. The program went on.", times.unwrap_or_default())
    };
    let Explanation { cause, advice, .. } = explanation(report, failure);
    Paragraph { label, headline, sentences: [cause, advice].concat() }
}

/// Empty for a failure that the program survived.
pub(super) fn explanation(report: &Report, failure: &OutOfMemory) -> Explanation {
    match failure.fatal {
        true if failure.is_kill() => of_kill(report, failure),
        true => of_allocation(failure),
        false => Explanation::default(),
    }
}

fn of_kill(report: &Report, failure: &OutOfMemory) -> Explanation {
    let (cause, advice) = match failure.cause {
        Cause::Growth => ("The cause is growth, which is listed below.", None),
        _ if overview::is_untested(report) => {
            ("It was too early to tell whether anything grows.", None)
        }
        _ => (
            "Nothing was seen to grow on the host.",
            Some("Give the job more memory, or have it use less at once, as with fewer workers."),
        ),
    };
    let advice = Vec::from_iter(advice.map(str::to_owned));
    Explanation { cause: vec![cause.to_owned()], advice, ..Explanation::default() }
}

fn of_allocation(failure: &OutOfMemory) -> Explanation {
    let OutOfMemory { memory, cause, .. } = failure;
    let blamed = parts(memory, |live| match cause {
        Cause::Growth => (origin(live), if live.growing { live.bytes } else { 0 }),
        Cause::Fragmentation => (origin(live), live.pins),
        Cause::Peak => (origin(live), live.bytes),
        Cause::OtherProcesses => Default::default(),
    });
    let mut sentences = vec![evidence(failure)];
    for part in &blamed {
        let (bytes, blocks) = (size(part.bytes), count(part.count as usize, "block"));
        let line = match cause {
            Cause::Fragmentation => {
                format!("{bytes} of that lies in the gaps around {blocks} {}.", part.name)
            }
            _ => format!("{bytes} ({blocks}) is {}.", part.name),
        };
        let held = holders::lines(&part.holders).into_iter().next();
        sentences.push(line + &held.map(|held| format!(" {held}")).unwrap_or_default());
    }
    let limit = KnownPool::with_blocks(&failure.library).filter(|_| failure.at_limit);
    sentences.extend(limit.map(|(pool, _)| {
        let setting = pool.limit.map(|limit| format!(", as set by {limit}"));
        format!(
            "The device was not asked: {} was at its own limit{}.",
            pool.name,
            setting.unwrap_or_default()
        )
    }));
    sentences.push(account(memory));
    let (stack, holders) = blamed.into_iter().next().map(|it| (it.stack, it.holders)).unzip();
    let holders = holders.unwrap_or_default();
    let advice = vec![advice(failure, &holders).to_owned()];
    Explanation { cause: sentences, stack, holder: holders.into_iter().next(), advice }
}

fn evidence(OutOfMemory { memory, cause, largest_free, requested, .. }: &OutOfMemory) -> String {
    let (in_use, free) = (size(memory.bytes), size(memory.free_in_pools));
    match cause {
        Cause::Growth => {
            format!(
                "The cause is growth: {} of the {in_use} in use had piled up.",
                size(memory.grown())
            )
        }
        Cause::Peak => {
            let all = size(memory.bytes.saturating_add(*requested));
            format!("The cause is one peak, and not a leak: the work needs at least {all} at once.")
        }
        Cause::Fragmentation => {
            let piece =
                largest_free.map(|bytes| format!(", but no piece was larger than {}", size(bytes)));
            format!(
                "The cause is fragmentation: the pool had {free} free{}.",
                piece.unwrap_or_default()
            )
        }
        Cause::OtherProcesses => {
            let others = size(memory.other_processes.unwrap_or(0));
            format!(
                "The cause is other processes: they had {others} of the device, and this one used {in_use}."
            )
        }
    }
}

fn advice(failure: &OutOfMemory, holders: &[Holder]) -> &'static str {
    let largest = failure.memory.live.first().and_then(|live| live.role);
    let mistake = holders::unintended(holders).filter(|_| failure.cause == Cause::Peak);
    mistake.unwrap_or(match failure.cause {
        Cause::Growth => {
            holders::advice(holders).unwrap_or("Release these once they have been used.")
        }
        Cause::Peak if matches!(largest, Some(Role::Parameters | Role::OptimiserState)) => {
            "Use a smaller model or a narrower dtype, or shard it over more devices."
        }
        Cause::Peak if largest.is_some() => {
            "Use a smaller or shorter batch, or checkpoint the activations."
        }
        Cause::Peak => "Do less at once, as with a smaller batch.",
        Cause::Fragmentation if largest.is_some() => {
            "Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, or make the long-lived tensors that \
             are named above first, before any large temporary ones."
        }
        Cause::Fragmentation => { "Make the long-lived arrays that are named above first, before any large temporary ones, \
             or use fewer sizes." }
        Cause::OtherProcesses => {
            "See with nvidia-smi who they are, or choose another device with CUDA_VISIBLE_DEVICES."
        }
    })
}

/// The rest of the device, as far as it is known.
pub fn not_in_use(memory: &LiveSet) -> impl Iterator<Item = (u64, &'static str)> {
    let parts = [
        (Some(memory.free_in_pools), "free in pools"),
        (memory.driver, "held by the driver"),
        (memory.other_processes, "of other processes"),
    ];
    parts.into_iter().filter_map(|(bytes, name)| Some((bytes.filter(|&it| it > 0)?, name)))
}

fn account(memory: &LiveSet) -> String {
    let others = not_in_use(memory).map(|(bytes, name)| format!("{} {name}", size(bytes)));
    let parts = Some(contents(memory)).filter(|it| !it.is_empty()).into_iter().chain(others);
    let parts = parts.reduce(|all, part| format!("{all}, {part}"));
    parts.map_or("Nothing else was in use.".to_owned(), |parts| format!("At that moment: {parts}."))
}
