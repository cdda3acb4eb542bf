//! Compares two reports, finding by finding and by their rates.

use gputrack_report::text::overview;
use gputrack_report::thresholds::{FEWEST_REPEATS, STANDARD_ERRORS, TOLERANCE};
use gputrack_report::{Api, Finding, FindingKey, Kind, Library, Report, Unit, Verdict, names};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// In the order in which they are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    New,
    Worse,
    Fixed,
    Better,
    Same,
    /// The new run was too short or too noisy to tell.
    Inconclusive,
    /// The new run has a gap, in which the finding may hide.
    NotMeasured,
    /// Only one side called the API.
    NotExercised,
}

/// One run's part in a row.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    /// The worst of those that the row stands for. There are several where only this run tells
    /// devices apart.
    pub finding: Option<&'a Finding>,
    pub calls: u64,
    /// Of all of them: the growth, and what is kept apart from that.
    pub per_call: f64,
    pub kept: u64,
    /// The growth in the units that healthy calls don't dilute, where it is known.
    per_step: Option<f64>,
    per_allocation: Option<f64>,
}

impl<'a> Side<'a> {
    pub fn growth(&self) -> Option<&'a Finding> {
        self.finding.filter(|finding| finding.verdict == Verdict::Growing)
    }

    pub fn unit(&self) -> Option<Unit> {
        self.finding?.unit
    }

    fn is_inconclusive(&self) -> bool {
        self.finding.is_some_and(|finding| finding.verdict == Verdict::Inconclusive)
    }
}

pub struct Row<'a> {
    pub key: &'a FindingKey,
    pub change: Change,
    pub old: Side<'a>,
    pub new: Side<'a>,
    /// The two rates that the change is from, where they are not those per call.
    pub undiluted: Option<(Unit, [f64; 2])>,
}

impl Row<'_> {
    /// Whether rates are compared, and not amounts kept once.
    pub fn is_growth(&self) -> bool {
        self.old.growth().or(self.new.growth()).is_some()
    }

    /// Whether the new run grows where the old did not, or grows faster.
    pub fn is_regression(&self) -> bool {
        self.new.growth().is_some() && (self.old.growth().is_none() || self.change == Change::Worse)
    }
}

/// A library, or a fact of the platform, that differs. None where that side has none.
#[derive(Serialize)]
pub struct Difference {
    pub name: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

pub struct Comparison<'a> {
    pub old: &'a Report,
    pub new: &'a Report,
    pub differences: Vec<Difference>,
    /// Regressions, then other growth, then what is kept once.
    pub rows: Vec<Row<'a>>,
    /// Whether both runs tell devices apart.
    by_device: bool,
}

impl Comparison<'_> {
    /// The row that a finding of the new run is in.
    pub fn row_of(&self, key: &FindingKey) -> Option<&Row<'_>> {
        self.rows
            .iter()
            .find(|row| identity(row.key, self.by_device) == identity(key, self.by_device))
    }

    /// Whether the new run was measured in full, so that finding no regression means something.
    pub fn is_complete(&self) -> bool {
        !self.new.has_gap()
    }
}

pub fn compare<'a>(old: &'a Report, new: &'a Report) -> Comparison<'a> {
    let by_device = [old, new].iter().all(|it| it.findings.iter().any(|f| f.key.device.is_some()));
    let (before, after) = (Index::of(old, by_device), Index::of(new, by_device));
    let keys =
        old.findings.iter().chain(&new.findings).map(|f| (identity(&f.key, by_device), &f.key));
    let keys: BTreeMap<_, _> = keys.collect();
    let has_gap = new.has_gap();
    let is_same_work = after.repeats_the_work_of(&before);
    let row = |key| {
        let (old, new) = (before.side(key), after.side(key));
        let by_calls = change(old, new, is_same_work);
        let undiluted = undiluted(old, new, by_calls);
        let change = match undiluted.map_or(by_calls, |(_, rates)| by_rates(old, new, rates)) {
            Change::Fixed | Change::Better if has_gap => Change::NotMeasured,
            change => change,
        };
        Row { key, change, old, new, undiluted }
    };
    let mut rows: Vec<Row> = keys.into_values().map(row).collect();
    rows.sort_by_key(|row| {
        let shift = std::cmp::Reverse(row.old.kept.abs_diff(row.new.kept));
        (!row.is_regression(), !row.is_growth(), row.is_growth().then_some(row.change), shift)
    });
    Comparison { old, new, differences: differences(old, new), rows, by_device }
}

/// A key without its library, which can change while the API stays.
fn identity(key: &FindingKey, by_device: bool) -> FindingKey {
    FindingKey { library: String::new(), device: key.device.filter(|_| by_device), ..key.clone() }
}

struct Index<'a> {
    report: &'a Report,
    by_device: bool,
    /// The worst first.
    findings: HashMap<FindingKey, Vec<&'a Finding>>,
    calls: HashMap<&'a str, u64>,
}

impl<'a> Index<'a> {
    fn of(report: &'a Report, by_device: bool) -> Self {
        let calls = report.apis.iter().map(|api| (&*api.name, api.calls)).collect();
        let mut index = Self { report, by_device, findings: HashMap::new(), calls };
        for finding in &report.findings {
            index.findings.entry(identity(&finding.key, by_device)).or_default().push(finding);
        }
        index
    }

    /// Whether this run went through the old one's loop as often, though perhaps by way of other
    /// APIs: it made as many calls of most of those that the old one repeated. The APIs that grew
    /// there, and libraries that only that one used, are what a fix may have done away with.
    fn repeats_the_work_of(&self, old: &Index) -> bool {
        let repeated = |api: &&Api| api.calls >= FEWEST_REPEATS as u64;
        let in_use = self.report.apis.iter().filter(repeated).map(|api| &api.library);
        let (in_use, grew) = (BTreeSet::from_iter(in_use), old.report.growing());
        let grew = BTreeSet::from_iter(grew.map(|finding| &finding.key.api));
        let rest = old.report.apis.iter().filter(repeated);
        let rest = rest.filter(|api| in_use.contains(&api.library) && !grew.contains(&api.name));
        let (as_often, less_often): (Vec<_>, Vec<_>) = rest.partition(|api| {
            let calls = self.calls.get(&*api.name).copied().unwrap_or(0);
            calls as f64 >= (1.0 - TOLERANCE) * api.calls as f64
        });
        as_often.len() > less_often.len()
    }

    /// The sum of some findings' rates. Memory that is pinned is measured as its cause is.
    fn rate(&self, all: &[&Finding], of: fn(&Finding) -> Option<f64>) -> Option<f64> {
        let by_cause = |finding: &Finding| {
            let cause =
                self.report.growing().find(|it| Some(&it.key) == finding.caused_by.as_ref())?;
            Some(of(cause)? * finding.total() as f64 / cause.total().max(1) as f64)
        };
        let growing = all.iter().filter(|it| it.verdict == Verdict::Growing);
        growing.map(|it| of(it).or_else(|| by_cause(it))).sum()
    }

    fn side(&self, key: &FindingKey) -> Side<'a> {
        let all = self.findings.get(&identity(key, self.by_device)).map_or(&[][..], Vec::as_slice);
        let finding = all.first().copied();
        let own_calls = self.calls.get(&*key.api).copied().unwrap_or(0);
        let is_it = |library: &Library| names::file_name(&library.path).starts_with(&key.api);
        let calls = match (finding, key.kind) {
            (Some(finding), _) if finding.calls > 0 => finding.calls,
            (_, Kind::Thread) if own_calls > 0 => self.report.gpu_calls(),
            // A report with no breakdown did not sample the heap.
            (_, Kind::Heap) if self.report.breakdown.is_some() => self.report.gpu_calls(),
            (_, Kind::Load) => self.report.libraries.iter().any(is_it).into(),
            _ => own_calls,
        };
        Side {
            finding,
            calls: calls.max(finding.is_some().into()),
            per_call: all.iter().fold(0.0, |sum, it| sum + it.per_call),
            per_step: self.rate(all, |it| it.per_step.filter(|_| !it.key.kind.is_gpu_library())),
            per_allocation: self.rate(all, |it| it.per_allocation),
            kept: all.iter().fold(0, |sum, it| it.one_time.saturating_add(sum)),
        }
    }
}

fn change(old: Side, new: Side, is_same_work: bool) -> Change {
    let is_same_amount = by_amount(old.kept as f64, new.kept as f64, 0.0) == Change::Same;
    match (old.growth(), new.growth()) {
        (Some(_), None) if new.calls == 0 && is_same_work => Change::Fixed,
        _ if old.calls == 0 || new.calls == 0 => Change::NotExercised,
        (Some(was), Some(is)) if is.key.is_estimated() && is_diluted(was, is) => Change::Same,
        (Some(_), Some(_)) => by_rates(old, new, [old.per_call, new.per_call]),
        (None, Some(_)) => Change::New,
        _ if new.is_inconclusive() && !(old.is_inconclusive() && is_same_amount) => {
            Change::Inconclusive
        }
        (Some(old), None) if new.calls < calls_to_show(old) => Change::Inconclusive,
        (Some(_), None) => Change::Fixed,
        (None, None) => match (old.kept, new.kept) {
            (0, 1..) => Change::New,
            (1.., 0) => Change::Fixed,
            (old, new) => by_amount(old as f64, new as f64, 0.0),
        },
    }
}

/// Compares two sides' growth, given in any one unit.
fn by_rates(old: Side, new: Side, [was, is]: [f64; 2]) -> Change {
    let noise = |side: Side, rate: f64| {
        side.growth()
            .filter(|_| side.per_call > 0.0)
            .map_or(0.0, |it| it.noise * rate / side.per_call)
    };
    by_amount(was, is, STANDARD_ERRORS * noise(old, was).hypot(noise(new, is)))
}

/// Whether two runs lost the same among more or fewer calls.
fn is_diluted(was: &Finding, is: &Finding) -> bool {
    let is_same = |one: u64, other: u64| by_amount(one as f64, other as f64, 0.0) == Change::Same;
    is_same(was.total(), is.total()) && !is_same(was.calls, is.calls)
}

/// The rates of two growing sides per step or per allocation, where those say something else than
/// the rates per call. The second is for the same call paths among more or fewer healthy calls.
fn undiluted(old: Side, new: Side, by_calls: Change) -> Option<(Unit, [f64; 2])> {
    let (was, is) = old.growth().zip(new.growth())?;
    let has_other_calls = by_amount(old.calls as f64, new.calls as f64, 0.0) != Change::Same;
    let is_comparable = has_other_calls && was.stacks.len() == is.stacks.len();
    let per_step = old.per_step.zip(new.per_step).map(|rates| (Unit::Step, rates.into()));
    let per_allocation = old.per_allocation.zip(new.per_allocation).filter(|_| is_comparable);
    let found = per_step.or(per_allocation.map(|rates| (Unit::Allocation, rates.into())));
    found.filter(|&(_, rates)| is.key.kind == Kind::Heap || by_rates(old, new, rates) != by_calls)
}

pub fn by_amount(old: f64, new: f64, noise: f64) -> Change {
    match new - old {
        rise if rise.abs() <= noise.max(TOLERANCE * old) => Change::Same,
        rise if rise > 0.0 => Change::Worse,
        _ => Change::Better,
    }
}

/// How many calls this growth needs to show itself: it may start late, or come rarely.
fn calls_to_show(growth: &Finding) -> u64 {
    let mut points = growth.curve.iter().skip_while(|(call, _)| *call == 0).peekable();
    let start = points.peek().map_or(0, |point| point.1);
    let onset = points.take_while(|point| point.1 <= start).last().map_or(0, |point| point.0);
    let rises_per_call = if growth.blocks_per_call > 0.0 { growth.blocks_per_call } else { 1.0 };
    let needed = onset.saturating_add((FEWEST_REPEATS / rises_per_call.min(1.0)) as u64);
    if growth.calls > 0 { needed.min(growth.calls) } else { needed }
}

/// The versions loaded of each family.
pub fn versions(libraries: &[Library]) -> BTreeMap<&str, String> {
    let mut families = BTreeMap::<&str, BTreeSet<&str>>::new();
    for library in libraries {
        let version = library.version.as_deref().unwrap_or("unknown");
        families.entry(&library.library).or_default().insert(version);
    }
    families.into_iter().map(|(name, all)| (name, Vec::from_iter(all).join(" and "))).collect()
}

/// The builds of the first of a family's files that both runs loaded, and that differs. cuDNN loads
/// its parts on demand, so a file that only one run has says nothing.
fn other_build(family: &str, sides: [&Report; 2]) -> Option<[String; 2]> {
    let [old, new] = sides.map(|report| {
        let mut files = BTreeMap::<&str, BTreeSet<&str>>::new();
        for library in report.libraries.iter().filter(|library| library.library == family) {
            let build = library.build_id.as_deref().unwrap_or("unknown");
            files.entry(names::library_name(&library.path)).or_default().insert(build);
        }
        files
    });
    old.iter().find_map(|(file, before)| {
        let after = new.get(file).filter(|after| *after != before)?;
        let only_in = |one: &BTreeSet<&str>, other| {
            one.difference(other).chain(one).next().map(|build| format!("{build:.12}"))
        };
        Some([only_in(before, after)?, only_in(after, before)?])
    })
}

fn differences(old: &Report, new: &Report) -> Vec<Difference> {
    let sides = [old, new];
    let versions = sides.map(|report| versions(&report.libraries));
    let mut differences = Vec::new();
    for family in versions.iter().flat_map(BTreeMap::keys).collect::<BTreeSet<_>>() {
        let mut pair = [0, 1].map(|side| versions[side].get(family).cloned());
        if pair[0] == pair[1]
            && let Some(builds) = other_build(family, sides)
        {
            pair = builds.map(|build| Some(format!("{} (build {build})", versions[0][family])));
        }
        let [old, new] = pair;
        differences.push(Difference { name: overview::title(family).to_owned(), old, new });
    }
    let facts = sides.map(|report| BTreeMap::from_iter(overview::platform_facts(&report.platform)));
    for name in ["driver", "GPU", "OS", "glibc", "allocator"] {
        let [old, new] = [0, 1].map(|side| facts[side].get(name).cloned());
        differences.push(Difference { name: name.to_owned(), old, new });
    }
    differences.retain(|difference| difference.old != difference.new);
    differences
}
