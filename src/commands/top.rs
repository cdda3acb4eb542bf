//! `gputrack top`.

use crate::monitor::{Monitor, Overview};
use crate::output;
use crate::views::top::{self, Action, State};
use anyhow::{Context, Result};
use gputrack_ledger::standby;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event;
use signal_hook::consts::{SIGINT, SIGTERM};
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::thread;
use std::time::{Duration, Instant};

/// The wait between two readings is at least this, and so many times as long as the last one took.
const PAUSE: Duration = Duration::from_secs(1);
const PAUSE_FACTOR: u32 = 4;
/// How soon a new reading or a signal is noticed.
const TICK: Duration = Duration::from_millis(100);

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The folder that a job writes to, or one process's ledger or report
    path: PathBuf,
    /// Print it once as text, as is done where there is no terminal
    #[arg(long)]
    once: bool,
}

pub fn execute(args: &Args) -> Result<ExitCode> {
    let (mut monitor, name) = (Monitor::new(&args.path)?, args.path.display().to_string());
    if args.once || !io::stdout().is_terminal() {
        let text = top::text(&name, &monitor.refresh(), output::wants_colour(&io::stdout()));
        output::print(text.as_bytes())?;
        return Ok(ExitCode::SUCCESS);
    }
    let is_stopped = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, is_stopped.clone())?;
    }
    let state = State::new(name, monitor.refresh(), output::wants_colour(&io::stdout()));
    let shown = ratatui::try_init()
        .and_then(|mut terminal| show(&mut terminal, state, &keep_reading(monitor), &is_stopped));
    ratatui::restore();
    shown.context("cannot use the terminal; --once prints text")?;
    Ok(ExitCode::SUCCESS)
}

/// On a thread of its own, so that keys are answered while a large folder is read.
fn keep_reading(mut monitor: Monitor) -> Receiver<Overview> {
    let (sender, readings) = mpsc::sync_channel(0);
    thread::spawn(move || {
        let mut pause = PAUSE;
        loop {
            thread::sleep(pause);
            let start = Instant::now();
            let overview = monitor.refresh();
            pause = PAUSE.max(PAUSE_FACTOR * start.elapsed());
            if sender.send(overview).is_err() {
                return;
            }
        }
    });
    readings
}

fn show(
    terminal: &mut DefaultTerminal,
    mut state: State,
    readings: &Receiver<Overview>,
    is_stopped: &AtomicBool,
) -> io::Result<()> {
    let mut has_changed = true;
    while !is_stopped.load(Ordering::Relaxed) {
        if has_changed {
            terminal.draw(|frame| top::draw(frame, &mut state))?;
        }
        has_changed = event::poll(TICK)?;
        if has_changed && let Some(key) = event::read()?.as_key_press_event() {
            match state.press(key) {
                Some(Action::Quit) => break,
                Some(Action::Wake(ledger)) => state.woke(standby::wake(&ledger)),
                None => {}
            }
        }
        match readings.try_recv() {
            Ok(overview) => state.update(overview),
            Err(TryRecvError::Empty) => continue,
            Err(TryRecvError::Disconnected) => {
                return Err(io::Error::other("the reading of files has failed"));
            }
        }
        has_changed = true;
    }
    Ok(())
}
