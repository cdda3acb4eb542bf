//! `top --once`.

use super::words::{self, TITLES};
use crate::monitor::Overview;
use gputrack_report::numbers::duration;
use gputrack_report::text::{Page, Style};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const CHART_WIDTH: usize = 24;

/// Only a process that is alone, or that has something to report, gets more than its row.
pub fn text(path: &str, overview: &Overview, colour: bool) -> String {
    let mut page = Page::new(colour);
    page.line(Style::Plain, &words::headline(path, overview));
    page.gap();
    let rows = overview.processes.iter().map(|it| words::row(it)).map(|it| (it.0, it.1.to_vec()));
    page.table(&TITLES, &Vec::from_iter(rows));
    for watched in &overview.processes {
        let entries = words::entries(&watched.report);
        if entries.is_empty() && overview.processes.len() > 1 {
            continue;
        }
        page.heading(&words::answer(watched).1);
        for history in words::histories(watched).into_iter().flatten() {
            let chart = bars(&history.levels(CHART_WIDTH));
            page.label(Style::Plain, &duration(history.duration));
            page.line(Style::Plain, &format!("{chart}  {}", history.title));
        }
        words::facts(watched)
            .for_each(|(label, line)| page.label(Style::Plain, label).line(Style::Plain, &line));
        for entry in entries {
            page.label(entry.label.0, entry.label.1).line(Style::Strong, &entry.headline);
            entry.brief.iter().for_each(|line| page.under(Style::Plain, line));
        }
    }
    page.gap();
    for error in &overview.unreadable {
        page.label(Style::Doubtful, "unreadable").line(Style::Plain, error);
    }
    page.finish()
}

fn bars(levels: &[u64]) -> String {
    let top = levels.iter().copied().max().unwrap_or(0).max(1) as f64;
    let bar = |&level: &u64| BARS[(level as f64 / top * (BARS.len() - 1) as f64).round() as usize];
    levels.iter().map(bar).collect()
}
