//! The source line that stands for a stack.

use super::frames::{caller, is_runtime, is_toolkits};
use crate::model::{Frame, FrameRole, Stack};

/// The user's own Python line, or else the nearest native caller that has a line and is no toolkit's.
pub fn source_line(stack: &Stack) -> Option<(&str, u32)> {
    fn line(frame: &Frame) -> Option<(&str, u32)> {
        Some((frame.file.as_deref()?, frame.line.filter(|&line| line > 0)?))
    }
    let first = caller(stack)?;
    if first.python().is_some() {
        return line(first);
    }
    let callers = stack.frames.iter().skip_while(|frame| !std::ptr::eq(*frame, first));
    let is_own = |frame: &&Frame| {
        let is_rusts = frame.file.as_ref().is_some_and(|file| file.starts_with("/rustc/"));
        frame.role == FrameRole::User && !is_runtime(frame) && !is_toolkits(frame) && !is_rusts
    };
    callers.filter(is_own).find_map(line)
}
