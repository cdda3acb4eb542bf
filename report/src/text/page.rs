//! Text for a terminal. All of it passes through `printable`.

use super::phrases;
use crate::model::{Finding, Warning};
use std::borrow::Cow;

/// Spells out the characters that would steer a terminal or reorder the text around them.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(steers) {
        return Cow::Borrowed(text);
    }
    text.chars()
        .map(|c| if steers(c) { c.escape_default().to_string() } else { c.into() })
        .collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Plain,
    Strong,
    Faint,
    Bad,
    Doubtful,
    Good,
}

/// Lines of text, most of them with a label in a column of its own.
pub struct Page {
    text: String,
    colour: bool,
    /// How many characters the last line has.
    column: usize,
}

const LABEL_WIDTH: usize = 13;
const WIDTH: usize = 100;

impl Page {
    pub fn new(colour: bool) -> Self {
        Self { text: String::new(), colour, column: 0 }
    }

    pub fn put(&mut self, style: Style, text: &str) -> &mut Self {
        let code = match style {
            _ if !self.colour => None,
            Style::Plain => None,
            Style::Strong => Some("1"),
            Style::Faint => Some("2"),
            Style::Bad => Some("1;31"),
            Style::Doubtful => Some("1;33"),
            Style::Good => Some("1;32"),
        };
        let text = printable(text);
        self.column += text.chars().count();
        match code {
            Some(code) => self.text += &format!("\x1b[{code}m{text}\x1b[0m"),
            None => self.text += &text,
        }
        self
    }

    /// Ends the line with `text`.
    pub fn line(&mut self, style: Style, text: &str) {
        self.put(style, text).text.push('\n');
        self.column = 0;
    }

    /// The same, but what does not fit goes on in further lines. A number stays with its unit.
    pub fn wrapped(&mut self, style: Style, text: &str) {
        let (mut start, mut fits) = (0, 0);
        let is_break = |&at: &usize| {
            !text[..at].ends_with(|c: char| c.is_ascii_digit()) || text[at..].starts_with(" (")
        };
        for end in text.match_indices(' ').map(|it| it.0).filter(is_break).chain([text.len()]) {
            if fits > start && self.column + text[start..end].chars().count() > WIDTH {
                self.line(style, &text[start..fits]);
                self.label(Style::Plain, "");
                start = fits + 1;
            }
            fits = end;
        }
        self.line(style, &text[start..]);
    }

    /// Sentences that each start a line, with a label beside the first.
    pub fn sentences(&mut self, label: &str, sentences: &[String]) {
        for (label, sentence) in [label].into_iter().chain(std::iter::repeat("")).zip(sentences) {
            self.label(Style::Plain, label).wrapped(Style::Plain, sentence);
        }
    }

    /// Starts a line in the label column.
    pub fn label(&mut self, style: Style, label: &str) -> &mut Self {
        let padding = LABEL_WIDTH.saturating_sub(label.chars().count()) + 1;
        self.put(style, label).put(Style::Plain, &" ".repeat(padding))
    }

    /// A line that continues the labelled one above it.
    pub fn under(&mut self, style: Style, text: &str) {
        self.label(Style::Plain, "").line(style, text);
    }

    /// Leaves one empty line, however often it is called.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub fn heading(&mut self, text: &str) {
        self.gap();
        self.line(Style::Strong, text);
    }

    /// Writes nothing where there are no rows.
    pub fn table(&mut self, titles: &[&str], rows: &[(Style, Vec<String>)]) {
        let titles = (Style::Faint, titles.iter().map(|&title| title.to_owned()).collect());
        let all = || [&titles].into_iter().chain(rows).take_while(|_| !rows.is_empty());
        let length = |cell: &String| printable(cell).chars().count();
        let width = |column| all().filter_map(|row| row.1.get(column)).map(length).max();
        let widths = Vec::from_iter((0..).map_while(width));
        for (style, cells) in all() {
            let padded = |(cell, width): (&String, &usize)| format!("{:width$}  ", printable(cell));
            self.line(*style, String::from_iter(cells.iter().zip(&widths).map(padded)).trim_end());
        }
    }

    pub(super) fn finding(&mut self, (style, label): (Style, &str), finding: &Finding, seen: &str) {
        self.label(style, label).put(Style::Strong, &phrases::subject(&finding.key));
        self.put(Style::Plain, "  ").wrapped(Style::Plain, seen);
    }

    pub fn warnings(&mut self, warnings: &[Warning]) {
        self.gap();
        for Warning { code, message } in warnings {
            self.label(Style::Doubtful, "warning")
                .wrapped(Style::Plain, &format!("{code}: {message}"));
        }
    }

    pub fn finish(mut self) -> String {
        if self.text.ends_with("\n\n") {
            self.text.pop();
        }
        self.text
    }
}
