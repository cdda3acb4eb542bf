//! For a terminal or a log.

use crate::outcome::{Outcome, Standing};
use gputrack_report::text::{Page, Style, overview};

pub fn text(outcome: &Outcome, colour: bool) -> String {
    let mut page = Page::new(colour);
    page.put(Style::Plain, &format!("gputrack check: {}: ", overview::watched(outcome.report)));
    page.line(outcome.style, &outcome.answer);
    page.gap();
    for item in &outcome.items {
        let (style, label) = item.label();
        page.label(style, label).put(Style::Strong, &item.subject);
        page.put(Style::Plain, "  ").wrapped(Style::Plain, &item.observation);
        if !matches!(item.standing, Standing::Excused(_)) {
            page.sentences("", &item.sentences);
        }
        if style == Style::Bad {
            item.paths.iter().for_each(|path| page.under(Style::Faint, path));
        }
    }
    for note in &outcome.notes {
        page.label(Style::Plain, "note").line(Style::Plain, note);
    }
    page.warnings(&outcome.warnings);
    page.finish()
}
