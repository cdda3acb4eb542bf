//! The result of a sweep, which is kept in its folder for `bundle` and for scripts.

use super::measure::{Attempt, Measurement, Miss};
use super::source::Source;
use gputrack_report::text::{overview, phrases};
use gputrack_report::{FindingKey, Owner};
use pep440_rs::Version;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Default, Serialize, Deserialize)]
pub struct Table {
    pub is_finished: bool,
    /// Oldest first.
    pub versions: Vec<Row>,
}

#[derive(Serialize, Deserialize)]
pub struct Row {
    pub source: String,
    /// What was really loaded: "NCCL 2.27.3".
    pub version: Option<String>,
    pub state: State,
    pub leaks: Vec<Leak>,
    /// Why it was not measured, or what else grows.
    pub note: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Leaks,
    Clean,
    /// It ran, but shows neither.
    Unclear,
    NotInstalled,
    NotStarted,
    /// Another file served the calls.
    NotLoaded,
    NotRun,
}

#[derive(Serialize, Deserialize)]
pub struct Leak {
    #[serde(flatten)]
    pub key: FindingKey,
    pub per_call: f64,
}

impl Table {
    /// In the order of the sources. `attempts` has one entry for each.
    pub fn of(sources: &[Source], attempts: &[Option<Attempt>], api: Option<&str>) -> Self {
        let measured = attempts.iter().flatten().flatten();
        let leaks = measured
            .flat_map(|run| run.growth(api).0.into_iter().map(move |leak| (run, &leak.key)));
        let leaks = Vec::from_iter(leaks);
        let row = |(source, attempt): (&Source, &Option<Attempt>)| {
            let (state, note) = match attempt {
                Some(Ok(run)) => return measured_row(source, run, api, &leaks),
                Some(Err(Miss::NotInstalled(why))) => (State::NotInstalled, Some(why.clone())),
                Some(Err(Miss::NotStarted(why))) => (State::NotStarted, Some(why.clone())),
                Some(Err(Miss::OtherFile(why))) => (State::NotLoaded, Some(why.clone())),
                None => (State::NotRun, None),
            };
            Row { source: source.label.clone(), version: None, state, leaks: Vec::new(), note }
        };
        Self { is_finished: false, versions: sources.iter().zip(attempts).map(row).collect() }
    }

    /// Folders' versions may be known only now that they were loaded.
    pub fn finish(&mut self) {
        let release = |row: &Row| {
            let (library, number) = row.version.as_ref()?.rsplit_once(' ')?;
            Some((library.to_owned(), number.parse::<Version>().ok()?))
        };
        let libraries = BTreeSet::from_iter(self.versions.iter().map(|row| Some(release(row)?.0)));
        if libraries.len() == 1 {
            self.versions.sort_by_key(release);
        }
        self.is_finished = true;
    }
}

fn measured_row(
    source: &Source,
    run: &Measurement,
    api: Option<&str>,
    leaks: &[(&Measurement, &FindingKey)],
) -> Row {
    let (own, others) = run.growth(api);
    let doubt = own.is_empty().then(|| run.doubt(api, leaks)).flatten();
    let others = others.iter().map(|other| {
        let whose = if other.owner == Owner::Application { ", the application's own" } else { "" };
        format!(
            "{} ({}{whose})",
            phrases::subject(&other.key),
            phrases::rate(&other.key, other.per_call)
        )
    });
    let others = Some(Vec::from_iter(others).join(", ")).filter(|list| !list.is_empty());
    let is_leaking = |family: &str| leaks.iter().any(|(_, key)| key.library == family);
    let calls = |family: &str| run.report.apis.iter().filter(|api| api.library == family).count();
    let named = run
        .served
        .iter()
        .rev()
        .max_by_key(|library| (is_leaking(&library.library), calls(&library.library)));
    Row {
        source: source.label.clone(),
        version: named.filter(|library| library.version.is_some()).map(overview::release),
        state: match (own.is_empty(), &doubt) {
            (false, _) => State::Leaks,
            (true, None) => State::Clean,
            (true, Some(_)) => State::Unclear,
        },
        leaks: own
            .iter()
            .map(|leak| Leak { key: leak.key.clone(), per_call: leak.per_call })
            .collect(),
        note: doubt.or(others.map(|list| format!("not counted: {list}"))),
    }
}

impl State {
    pub fn is_known(self) -> bool {
        matches!(self, Self::Leaks | Self::Clean)
    }
}
