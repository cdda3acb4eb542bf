//! What is chosen and what is open, and how keys change that.

use super::words::{self, Entry};
use crate::monitor::{Overview, Watched};
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::widgets::TableState;
use std::io;
use std::path::PathBuf;

const PAGE: isize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Focus {
    Processes,
    Entries,
    /// The chosen entry fills the screen, from this line on.
    Details(usize),
}

/// What a key asks of the command.
pub enum Action {
    Quit,
    /// The writer of this ledger is to record in full.
    Wake(PathBuf),
}

pub struct State {
    pub(super) path: String,
    pub(super) colour: bool,
    pub(super) overview: Overview,
    pub(super) focus: Focus,
    pub(super) table: TableState,
    /// Those of the chosen process, and which of them is chosen.
    pub(super) entries: Vec<Entry>,
    pub(super) entry: usize,
    /// The answer to the last key, which stays until the next.
    pub(super) notice: Option<String>,
}

impl State {
    pub fn new(path: String, overview: Overview, colour: bool) -> Self {
        let (focus, table, entries) = (Focus::Processes, TableState::new(), Vec::new());
        let mut state = Self {
            path,
            colour,
            overview: Overview::default(),
            focus,
            table,
            entries,
            entry: 0,
            notice: None,
        };
        state.update(overview);
        state
    }

    pub(super) fn chosen(&self) -> Option<&Watched> {
        self.overview.processes.get(self.table.selected()?).map(|it| &**it)
    }

    /// The choice follows its process and its entry, wherever they move. At first it is on a leak.
    pub fn update(&mut self, overview: Overview) {
        let stem = self.chosen().map(|it| it.stem.clone());
        let name = self.entries.get(self.entry).map(|it| it.name.clone());
        self.overview = overview;
        let processes = &self.overview.processes;
        let same = processes.iter().position(|it| Some(&it.stem) == stem.as_ref());
        let leaking =
            || processes.iter().position(|it| it.is_running() && it.growing().next().is_some());
        self.choose(same.or_else(leaking).unwrap_or(0));
        match same.and(self.entries.iter().position(|it| Some(&it.name) == name.as_ref())) {
            Some(entry) => self.entry = entry,
            None => self.focus = Focus::Processes,
        }
    }

    fn choose(&mut self, process: usize) {
        self.table.select(Some(process));
        self.entries = self.chosen().map(|it| words::entries(&it.report)).unwrap_or_default();
        self.entry = 0;
    }

    pub fn press(&mut self, key: KeyEvent) -> Option<Action> {
        self.notice = None;
        let has_entries = !self.entries.is_empty();
        match (key.code, self.focus) {
            (KeyCode::Char('c'), _) if key.modifiers == KeyModifiers::CONTROL => {
                return Some(Action::Quit);
            }
            (KeyCode::Char('q'), _) => return Some(Action::Quit),
            (KeyCode::Char('w'), _) => return self.wake(),
            (KeyCode::Up | KeyCode::Char('k'), _) => self.go(-1),
            (KeyCode::Down | KeyCode::Char('j'), _) => self.go(1),
            (KeyCode::PageUp, _) => self.go(-PAGE),
            (KeyCode::PageDown, _) => self.go(PAGE),
            (KeyCode::Home, _) => self.go(isize::MIN),
            (KeyCode::End, _) => self.go(isize::MAX),
            (KeyCode::Tab, Focus::Processes) if has_entries => self.focus = Focus::Entries,
            (KeyCode::Enter, Focus::Processes | Focus::Entries) if has_entries => {
                self.focus = Focus::Details(0)
            }
            (KeyCode::Enter | KeyCode::Esc | KeyCode::Backspace, Focus::Details(_))
                if self.entries.len() > 1 =>
            {
                self.focus = Focus::Entries
            }
            (KeyCode::Enter | KeyCode::Esc | KeyCode::Backspace | KeyCode::Tab, _) => {
                self.focus = Focus::Processes
            }
            _ => {}
        }
        None
    }

    fn wake(&mut self) -> Option<Action> {
        let watched = self.chosen()?;
        if watched.is_standing_by() {
            return Some(Action::Wake(watched.file.clone()));
        }
        self.notice = Some(format!("{} is not in standby.", watched.process().name()));
        None
    }

    /// Takes the result of [`Action::Wake`].
    pub fn woke(&mut self, result: io::Result<()>) {
        self.notice = self.chosen().map(|it| it.process().name()).map(|name| match result {
            Ok(()) => format!("{name} is asked to record in full, from its next GPU calls on."),
            Err(error) => format!("Cannot wake {name}: {error}"),
        });
    }

    fn go(&mut self, step: isize) {
        let moved = |from: usize, length: usize| {
            from.saturating_add_signed(step).min(length.saturating_sub(1))
        };
        match self.focus {
            Focus::Processes => self
                .choose(moved(self.table.selected().unwrap_or(0), self.overview.processes.len())),
            Focus::Entries => self.entry = moved(self.entry, self.entries.len()),
            // How many lines there are is known only when they are drawn.
            Focus::Details(line) => self.focus = Focus::Details(moved(line, usize::MAX)),
        }
    }
}
