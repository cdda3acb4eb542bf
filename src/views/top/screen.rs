//! Draws `top` in a terminal. All text passes through `span`.

use super::state::{Focus, State};
use super::words::{self, Entry, History, TITLES};
use gputrack_report::numbers::duration;
use gputrack_report::text::{Style, printable};
use ratatui::Frame;
use ratatui::layout::Constraint::{self, Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{self, Color, Modifier};
use ratatui::text::{Line, Span};
use ratatui::widgets::{
    Block, HighlightSpacing, List, ListItem, ListState, Paragraph, Row, Sparkline, Table,
};

/// With the gaps and the cursor, they fill 80 columns.
const COLUMNS: [Constraint; TITLES.len()] =
    [Length(11), Fill(1), Length(9), Length(10), Length(10), Length(13), Length(9)];
const MOST_FACTS: usize = 2;
const CURSOR: &str = "> ";
const INDENT: &str = "  ";
/// In a lower terminal the charts are left out.
const LEAST_HEIGHT_FOR_CHARTS: u16 = 18;

#[derive(Clone, Copy)]
struct Pen {
    colour: bool,
}

impl Pen {
    fn style(self, style: Style) -> style::Style {
        let (modifier, colour) = match style {
            Style::Plain => (Modifier::empty(), None),
            Style::Strong => (Modifier::BOLD, None),
            Style::Faint => (Modifier::DIM, None),
            Style::Bad => (Modifier::BOLD, Some(Color::Red)),
            Style::Doubtful => (Modifier::BOLD, Some(Color::Yellow)),
            Style::Good => (Modifier::BOLD, Some(Color::Green)),
        };
        style::Style { fg: colour.filter(|_| self.colour), ..style::Style::from(modifier) }
    }

    fn span(self, style: Style, text: &str) -> Span<'static> {
        Span::styled(printable(text).into_owned(), self.style(style))
    }

    /// What does not fit goes on in further lines, which are indented more.
    fn wrapped(self, style: Style, text: &str, width: u16) -> Vec<Line<'static>> {
        let indent = " ".repeat(text.bytes().take_while(|&byte| byte == b' ').count()) + INDENT;
        let options = textwrap::Options::new(width.into()).subsequent_indent(&indent);
        textwrap::wrap(&printable(text), options)
            .iter()
            .map(|it| self.span(style, it).into())
            .collect()
    }

    fn headline(self, Entry { label, headline, .. }: &Entry) -> Line<'static> {
        Line::from_iter([
            self.span(label.0, label.1),
            " ".into(),
            self.span(Style::Strong, headline),
        ])
    }
}

pub fn draw(frame: &mut Frame, state: &mut State) {
    let pen = Pen { colour: state.colour };
    let [top, body, bottom] =
        frame.area().layout(&Layout::vertical([Length(1), Fill(1), Length(1)]));
    frame.render_widget(
        pen.span(Style::Strong, &words::headline(&state.path, &state.overview)),
        top,
    );
    let keys = match state.focus {
        Focus::Details(line) => {
            state.focus = Focus::Details(details(frame, body, state, line, pen));
            "↑↓ scroll   Esc back"
        }
        Focus::Processes | Focus::Entries => {
            let most = (body.height / 3).max(2);
            let rows = (state.overview.processes.len() + 1).min(most.into()) as u16;
            let [table, chosen] =
                body.layout(&Layout::vertical([Length(rows), Fill(1)]).spacing(1));
            processes(frame, table, state, pen);
            process(frame, chosen, state, pen);
            match state.focus {
                Focus::Entries => "↑↓ choose a finding   Enter open   Tab processes",
                _ => "↑↓ choose a process   Enter open   Tab findings",
            }
        }
    };
    let wake = if state.chosen().is_some_and(|it| it.is_standing_by()) { "   w wake" } else { "" };
    let last_line = match &state.notice {
        Some(notice) => pen.span(Style::Strong, notice),
        None => pen.span(Style::Faint, &format!("{keys}{wake}   q quit")),
    };
    frame.render_widget(last_line, bottom);
}

fn processes(frame: &mut Frame, area: Rect, state: &mut State, pen: Pen) {
    let rows = state.overview.processes.iter().map(|watched| {
        let (style, cells) = words::row(watched);
        Row::new(cells.map(|cell| pen.span(style, &cell)))
    });
    let chosen =
        if state.focus == Focus::Processes { Modifier::REVERSED } else { Modifier::empty() };
    let table = Table::new(rows, COLUMNS).header(Row::new(TITLES).style(pen.style(Style::Faint)));
    let table = table.highlight_symbol(CURSOR).row_highlight_style(chosen);
    frame.render_stateful_widget(table, area, &mut state.table);
}

fn process(frame: &mut Frame, area: Rect, state: &State, pen: Pen) {
    let errors = state.overview.unreadable.iter().take(1).map(|it| pen.span(Style::Doubtful, it));
    let mut notes = Vec::from_iter(errors.map(Line::from));
    let Some(watched) = state.chosen() else {
        return frame.render_widget(Paragraph::new(notes), area);
    };
    notes.extend(
        words::facts(watched)
            .take(MOST_FACTS)
            .flat_map(|it| pen.wrapped(Style::Plain, &it.1, area.width)),
    );
    let height = frame.area().height;
    let histories = words::histories(watched).filter(|_| height >= LEAST_HEIGHT_FOR_CHARTS);
    let chart_height = if histories.is_some() { height / 4 } else { 0 };
    let heights = [Length(1), Length(chart_height), Length(notes.len() as u16), Fill(1)];
    let [answer, charts, below, entries] = area.layout(&Layout::vertical(heights));

    let (style, words) = words::answer(watched);
    frame.render_widget(pen.span(style, &words), answer);
    let halves: [Rect; 2] = charts.layout(&Layout::horizontal([Fill(1); 2]));
    for (history, area) in histories.into_iter().flatten().zip(halves) {
        chart(frame, area, &history, pen);
    }
    frame.render_widget(Paragraph::new(notes), below);
    let items = state.entries.iter().map(|entry| {
        let width = entries.width.saturating_sub(CURSOR.len() as u16);
        let brief = entry
            .brief
            .iter()
            .flat_map(|line| pen.wrapped(Style::Plain, &format!("{INDENT}{line}"), width));
        let lines = [pen.headline(entry)].into_iter().chain(brief);
        // A list leaves out an item that is higher than it.
        ListItem::new(Vec::from_iter(lines.take(entries.height.into())))
    });
    let list =
        List::new(items).highlight_symbol(CURSOR).highlight_spacing(HighlightSpacing::Always);
    let chosen = Some(state.entry).filter(|_| state.focus == Focus::Entries);
    frame.render_stateful_widget(list, entries, &mut ListState::default().with_selected(chosen));
}

fn chart(frame: &mut Frame, area: Rect, history: &History, pen: Pen) {
    let span = Line::from(format!(" {} ", duration(history.duration))).right_aligned();
    let block = Block::bordered().title(format!(" {} ", history.title)).title_bottom(span);
    let levels = history.levels(block.inner(area).width.into());
    let bars = style::Style { fg: pen.colour.then_some(Color::Cyan), ..Default::default() };
    let block = block.style(style::Style::reset());
    frame.render_widget(Sparkline::default().data(levels).style(bars).block(block), area);
}

/// Gives the line that it began at, which is `first` unless that is too far down.
fn details(frame: &mut Frame, area: Rect, state: &State, first: usize, pen: Pen) -> usize {
    let Some((watched, entry)) = state.chosen().zip(state.entries.get(state.entry)) else {
        return 0;
    };
    let heading =
        [words::answer(watched), (entry.label.0, format!("{} {}", entry.label.1, entry.headline))];
    let file = (Style::Faint, format!("From {}", watched.file.display()));
    let lines = heading.iter().chain(&entry.details).chain([&file]);
    let mut lines =
        Vec::from_iter(lines.flat_map(|(style, text)| pen.wrapped(*style, text, area.width)));
    let first = first.min(lines.len().saturating_sub(area.height.into()));
    frame.render_widget(Paragraph::new(lines.split_off(first)), area);
    first
}
