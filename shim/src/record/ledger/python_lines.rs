//! The ledger's Python lines. Each line is written once, and so is each name.

use super::tables::{push, text};
use crate::python::Line;
use crate::sys::{Lock, PerProcess};
use gputrack_ledger::{Address, Text};
use gputrack_ledger::{PythonLine, Stored};
use gputrack_report::Warning;
use rustc_hash::FxHashMap;

/// A program that generates code without end must leave room for the names of APIs and libraries.
const ROOM_FOR_NAMES: usize = u8::PLAN.limit / 2;

#[derive(Default)]
pub struct Written {
    names: FxHashMap<String, Text>,
    name_bytes: usize,
    /// By where the file's and the function's names are, and the line's number.
    lines: FxHashMap<[u32; 3], Address>,
}

pub static PYTHON_LINES: PerProcess<Lock<Written>> = PerProcess::new();

/// The lines as frames, up to the first that there is no room for. It must run on the side stack.
pub fn python_frames(lines: Vec<Line>) -> Vec<Address> {
    let (mut frames, count) = (Vec::new(), lines.len());
    if count > 0
        && let Some(mut written) = PYTHON_LINES.lock()
    {
        frames.extend(lines.into_iter().map_while(|line| written.line(line)));
    }
    if frames.len() < count {
        let message = "there is no room for more Python lines, so later stacks lack them";
        super::details::note(Warning::DETAIL_LOST, message);
    }
    frames
}

/// None if there is no room for it.
pub fn shared_text(text: &str) -> Option<Text> {
    PYTHON_LINES.lock()?.name(text.to_owned())
}

impl Written {
    fn line(&mut self, line: Line) -> Option<Address> {
        let (file, function) = (self.name(line.file)?, self.name(line.function)?);
        let key = [file.offset, function.offset, line.number];
        if let Some(&known) = self.lines.get(&key) {
            return Some(known);
        }
        let frame = PythonLine::frame(push(&[PythonLine { file, function, line: line.number }])?);
        self.lines.insert(key, frame);
        Some(frame)
    }

    fn name(&mut self, name: String) -> Option<Text> {
        if let Some(&known) = self.names.get(&name) {
            return Some(known);
        }
        self.name_bytes =
            Some(self.name_bytes + name.len()).filter(|&all| all <= ROOM_FOR_NAMES)?;
        // An empty name takes no room, and so must not share the next one's place.
        let written = if name.is_empty() { Text::default() } else { text(&name) };
        (written.len as usize == name.len()).then(|| *self.names.entry(name).or_insert(written))
    }
}
