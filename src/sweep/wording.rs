//! A sweep's table and conclusions in words, for the terminal and for a bundle.

use super::table::{Row, State, Table};
use gputrack_report::text::phrases;
use gputrack_report::{FindingKey, numbers};

pub const TITLES: [&str; 4] = ["Version", "API", "Rate", "Source"];

impl Row {
    fn name(&self) -> &str {
        self.version.as_deref().unwrap_or(self.source.trim_start_matches("pip:"))
    }

    fn has(&self, key: &FindingKey) -> bool {
        self.leaks.iter().any(|leak| leak.key == *key)
    }

    /// An API and its rate, or why there is none.
    pub fn results(&self) -> Vec<(Option<String>, String)> {
        let word = match self.state {
            State::Leaks => {
                let leaks = self.leaks.iter();
                return leaks
                    .map(|l| {
                        (
                            Some(phrases::subject(&l.key)),
                            format!("+{}", phrases::rate(&l.key, l.per_call)),
                        )
                    })
                    .collect();
            }
            State::Clean => "no growth",
            State::Unclear => "unknown",
            State::NotInstalled => "unknown: did not install",
            State::NotStarted => "unknown: did not run",
            State::NotLoaded => "unknown: was not loaded",
            State::NotRun => "not run",
        };
        vec![(None, word.to_owned())]
    }
}

impl Table {
    pub fn keys(&self) -> Vec<&FindingKey> {
        let mut keys = Vec::new();
        for leak in self.versions.iter().flat_map(|row| &row.leaks) {
            if !keys.contains(&&leak.key) {
                keys.push(&leak.key);
            }
        }
        keys
    }

    /// Without the versions that a bisection passed over.
    pub fn cells(&self) -> Vec<[String; 4]> {
        let usual = match self.keys()[..] {
            [only] => phrases::subject(only),
            _ => "any".to_owned(),
        };
        let mut cells = Vec::new();
        for row in self.versions.iter().filter(|row| row.state != State::NotRun) {
            for (api, rate) in row.results() {
                let api = api.unwrap_or_else(|| {
                    if row.state == State::Clean { &usual } else { "-" }.to_owned()
                });
                cells.push([
                    row.version.as_deref().unwrap_or("-").to_owned(),
                    api,
                    rate,
                    row.source.clone(),
                ]);
            }
        }
        cells
    }

    pub fn conclusions(&self) -> Vec<String> {
        let keys = self.keys();
        let mut lines = Vec::new();
        for key in &keys {
            let whose = if keys.len() > 1 {
                format!(" ({})", phrases::subject(key))
            } else {
                String::new()
            };
            lines.extend(
                self.bounds(key).into_iter().map(|(label, text)| format!("{label}{whose}: {text}")),
            );
        }
        let count = |state| self.versions.iter().filter(|row| row.state == state).count();
        if keys.is_empty() {
            lines.push(match count(State::Clean) {
                0 => "No version could be measured.".to_owned(),
                clean => {
                    format!("Nothing grows in the {} measured.", numbers::count(clean, "version"))
                }
            });
        }
        if count(State::NotRun) > 0 {
            lines.push(format!(
                "{} of {} versions were not run.",
                count(State::NotRun),
                self.versions.len()
            ));
        }
        lines
    }

    /// Each place where the leak comes or goes.
    fn bounds(&self, key: &FindingKey) -> Vec<(&'static str, String)> {
        let (mut bounds, mut unknown, mut previous) = (Vec::new(), Vec::new(), None::<&Row>);
        let mut is_fixed = false;
        for row in &self.versions {
            if !row.state.is_known() {
                unknown.push(row.name());
                continue;
            }
            let unless = match &unknown[..] {
                [] => String::new(),
                names => format!(", or one before it that was not measured ({})", names.join(", ")),
            };
            let name = row.name();
            match (previous.map(|previous| (previous.has(key), previous.name())), row.has(key)) {
                (None, true) => bounds.push((
                    "First bad",
                    format!("{name} or earlier; no older version was seen to be clean"),
                )),
                (Some((false, _)), true) if is_fixed => {
                    bounds.push(("Bad again", format!("{name}{unless}")))
                }
                (Some((false, good)), true) => {
                    bounds.push(("First bad", format!("{name}{unless}; the last good is {good}")))
                }
                (Some((true, _)), false) => {
                    bounds.push((
                        if is_fixed { "Fixed again" } else { "First fixed" },
                        format!("{name}{unless}"),
                    ));
                    is_fixed = true;
                }
                _ => {}
            }
            (previous, unknown) = (Some(row), Vec::new());
        }
        if let Some(newest) = previous.filter(|newest| newest.has(key)) {
            bounds.push(("Not fixed", format!("{}, the newest measured, leaks", newest.name())));
        }
        bounds
    }
}
