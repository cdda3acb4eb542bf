//! A comparison as text, Markdown and JSON.

use super::draft::Draft;
use crate::compare::{Change, Comparison, Difference, Row, Side};
use gputrack_report::text::{Page, Style, explanation, overview, phrases};
use gputrack_report::{Report, Verdict, Warning, numbers};
use serde_json::{Value, json};

const ONE_TIME_ROWS: usize = 5;

impl Change {
    pub fn name(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Worse => "worse",
            Self::Fixed => "fixed",
            Self::Better => "better",
            Self::Same => "same",
            Self::Inconclusive => "inconclusive",
            Self::NotMeasured => "not measured",
            Self::NotExercised => "not exercised",
        }
    }
}

impl Difference {
    pub(super) fn sides(&self) -> [String; 2] {
        [&self.old, &self.new].map(|side| side.clone().unwrap_or_else(|| "absent".to_owned()))
    }
}

impl Row<'_> {
    pub(super) fn style(&self) -> Style {
        match self.change {
            _ if self.is_regression() => Style::Bad,
            Change::Inconclusive | Change::NotMeasured => Style::Doubtful,
            _ if !self.is_growth() => Style::Plain,
            Change::Fixed | Change::Better => Style::Good,
            _ => Style::Doubtful,
        }
    }

    /// `1,200 -> 1,152 B per call`, `160 B per call -> no growth in 200 calls`.
    pub(super) fn figures(&self) -> String {
        if self.old.growth().and(self.new.growth()).is_some() {
            let [old, new] = match self.undiluted {
                Some((unit, rates)) => rates.map(|it| phrases::rate_in(self.key, it, Some(unit))),
                None => [self.old, self.new]
                    .map(|it| phrases::rate_in(self.key, it.per_call, it.unit())),
            };
            let (number, unit) = old.split_once(' ').unwrap_or_default();
            let same_unit = new.split_once(' ').is_some_and(|(_, other)| other == unit);
            return format!("{} -> {new}", if same_unit { number } else { &old });
        }
        let describe = |side: Side| {
            let calls = numbers::with_noun(
                &numbers::grouped(side.calls),
                phrases::unit(self.key, side.unit()),
            );
            match side.finding {
                _ if side.calls == 0 && self.change == Change::Fixed => {
                    "no longer called".to_owned()
                }
                _ if side.calls == 0 => "never called".to_owned(),
                Some(f) if f.verdict == Verdict::Growing => phrases::rate_of(f, side.per_call),
                Some(f) if f.verdict == Verdict::Inconclusive => {
                    format!("inconclusive after {calls}")
                }
                _ if self.is_growth() => format!("no growth in {calls}"),
                _ => phrases::quantity(self.key, side.kept),
            }
        };
        format!("{} -> {}", describe(self.old), describe(self.new))
    }
}

impl Comparison<'_> {
    pub(super) fn answer(&self) -> (Style, String) {
        let regressions = self.rows.iter().filter(|row| row.is_regression()).count();
        let mut parts = vec![match regressions {
            0 if !self.is_complete() => "not fully measured".to_owned(),
            0 => "no regression".to_owned(),
            _ => numbers::count(regressions, "regression"),
        }];
        let others: Vec<&Row> = self.growth().filter(|row| !row.is_regression()).collect();
        for rows in others.chunk_by(|a, b| a.change == b.change) {
            let change = if rows[0].change == Change::Same {
                "still growing"
            } else {
                rows[0].change.name()
            };
            parts.push(format!("{} {change}", rows.len()));
        }
        let is_good = self.is_complete() && others.iter().all(|row| row.change == Change::Fixed);
        let style = if is_good { Style::Good } else { Style::Doubtful };
        (if regressions > 0 { Style::Bad } else { style }, parts.join(", "))
    }

    pub(super) fn runs(&self) -> String {
        format!("{} -> {}", overview::watched(self.old), overview::watched(self.new))
    }

    pub(super) fn growth(&self) -> impl Iterator<Item = &Row<'_>> {
        self.rows.iter().filter(|row| row.is_growth())
    }

    pub(super) fn not_growing(&self) -> impl Iterator<Item = &Row<'_>> {
        self.rows.iter().filter(|row| !row.is_growth())
    }

    /// The highest of each run, in bytes, where both have one.
    pub(super) fn peaks(&self) -> Option<[u64; 2]> {
        let highest = |report: &Report| report.device_peaks().map(|peak| peak.bytes).max();
        Some([highest(self.old)?, highest(self.new)?])
    }

    pub(super) fn peak_line(&self) -> Option<String> {
        let [old, new] = self.peaks()?;
        let change = 100.0 * (new as f64 / old.max(1) as f64 - 1.0);
        let [old, new] = [old, new].map(numbers::size);
        Some(format!("{old} -> {new} of device memory in use at once ({change:+.0} %)"))
    }

    pub(super) fn warnings(&self) -> Vec<Warning> {
        let sides = [("old", self.old), ("new", self.new)].into_iter();
        let mark =
            |side, w: &Warning| Warning::new(&w.code, format!("in the {side} run: {}", w.message));
        sides
            .flat_map(|(side, report)| report.warnings.iter().map(move |w| mark(side, w)))
            .collect()
    }
}

pub(super) const SAME_VERSIONS: &str = "The library and driver versions are the same.";

pub fn text(comparison: &Comparison, colour: bool) -> String {
    let mut page = Page::new(colour);
    for difference in &comparison.differences {
        page.label(Style::Strong, &difference.name)
            .line(Style::Plain, &difference.sides().join(" -> "));
    }
    if comparison.differences.is_empty() {
        page.line(Style::Plain, SAME_VERSIONS);
    }
    if let Some(line) = comparison.peak_line() {
        page.label(Style::Strong, "peak").line(Style::Plain, &line);
    }
    page.gap();
    let line = |page: &mut Page, row: &Row| {
        page.label(row.style(), row.change.name()).put(Style::Strong, &phrases::subject(row.key));
        page.line(Style::Plain, &format!("  {}", row.figures()));
    };
    for row in comparison.growth() {
        line(&mut page, row);
        if let Some(finding) = row.new.growth().filter(|_| row.is_regression()) {
            page.sentences("", &explanation::sentences(comparison.new, finding));
        }
    }
    let mut changed: Vec<&Row> =
        comparison.not_growing().filter(|row| row.change != Change::Same).collect();
    changed.sort_by_key(|row| row.change != Change::Inconclusive);
    if !changed.is_empty() {
        page.heading("Not growing, but changed");
        changed.iter().take(ONE_TIME_ROWS).for_each(|row| line(&mut page, row));
        if changed.len() > ONE_TIME_ROWS {
            let more = changed.len() - ONE_TIME_ROWS;
            page.under(Style::Faint, &format!("and {more} more, which the other formats list"));
        }
    }
    page.warnings(&comparison.warnings());
    page.gap();
    let (style, answer) = comparison.answer();
    page.put(Style::Plain, "gputrack diff: ").line(style, &answer);
    page.finish()
}

pub fn markdown(comparison: &Comparison) -> String {
    let mut draft = Draft::default();
    draft.heading(1, &format!("gputrack diff: {}", comparison.answer().1));
    comparison
        .peak_line()
        .inspect(|line| draft.paragraph(&format!("Peak: {}.", line.replace("->", "→"))));
    tables(&mut draft, comparison, true);
    for warning in comparison.warnings() {
        draft.notice(&format!("Warning, {}:", warning.code), &warning.message);
    }
    draft.finish()
}

pub(super) fn tables(draft: &mut Draft, comparison: &Comparison, with_one_time: bool) {
    if comparison.differences.is_empty() {
        draft.paragraph(SAME_VERSIONS);
    }
    let differences = comparison.differences.iter().map(|difference| {
        let [old, new] = difference.sides();
        [difference.name.clone(), old, new]
    });
    draft.table(["Differs", "Old", "New"], differences);
    let cells = |row: &Row| {
        [row.change.name().to_owned(), phrases::subject(row.key), row.figures().replace("->", "→")]
    };
    draft.table(["Growth", "API", "Old → new"], comparison.growth().map(cells));
    if with_one_time {
        draft.table(["Not growing", "API", "Old → new"], comparison.not_growing().map(cells));
    }
}

pub fn json(comparison: &Comparison) -> Value {
    let side = |side: Side| {
        json!({
            "calls": side.calls,
            "verdict": side.finding.map(|finding| finding.verdict),
            "owner": side.finding.map(|finding| finding.owner),
            "per_call": side.per_call,
            "one_time": side.kept,
        })
    };
    let findings = comparison.rows.iter().map(|row| {
        let mut entry = json!(row.key);
        entry["change"] = json!(row.change);
        entry["regression"] = json!(row.is_regression());
        entry["old"] = side(row.old);
        entry["new"] = side(row.new);
        entry
    });
    json!({
        "differences": comparison.differences,
        "findings": findings.collect::<Vec<_>>(),
        "peak": comparison.peaks().map(|[old, new]| json!({"old": old, "new": new})),
        "warnings": comparison.warnings(),
    })
}
