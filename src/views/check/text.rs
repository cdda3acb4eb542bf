//! For a terminal or a log.

use crate::ruling::{Ruling, Standing};
use gputrack_report::text::{Page, Style, overview};

pub fn text(ruling: &Ruling, colour: bool) -> String {
    let mut page = Page::new(colour);
    page.put(Style::Plain, &format!("gputrack check: {}: ", overview::watched(ruling.report)));
    page.line(ruling.style, &ruling.answer);
    page.gap();
    for item in &ruling.items {
        let (style, label) = item.label();
        page.label(style, label).put(Style::Strong, &item.subject);
        page.line(Style::Plain, &format!("  {}", item.observation));
        if !matches!(item.standing, Standing::Excused(_)) {
            item.sentences.iter().for_each(|sentence| page.under(Style::Plain, sentence));
        }
        if style == Style::Bad {
            item.paths.iter().for_each(|path| page.under(Style::Faint, path));
        }
    }
    for note in &ruling.notes {
        page.label(Style::Plain, "note").line(Style::Plain, note);
    }
    page.warnings(&ruling.warnings);
    page.finish()
}
