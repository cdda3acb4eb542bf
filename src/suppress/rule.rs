//! What a rule can say, and which stacks it would hide.

use super::tool::Tool;
use gputrack_apis::base_name;
use gputrack_report::callers;
use gputrack_report::{Frame, FrameRole, Stack, names};

/// valgrind documents a limit of 24 frames in a rule.
const LONGEST_SHAPE: usize = 20;

/// Files are named by their `stem`, so that rules outlast an upgrade.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    /// Any frame is this function.
    Under { name: String, symbol: String },
    /// Any frame is in this file.
    Inside(String),
    /// A frame is in this file, and a later one in the dynamic loader. valgrind only.
    Loading(String),
    /// The innermost frames are exactly these. valgrind only.
    Shape(Vec<Step>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Function(String),
    File(String),
}

fn file_of(frame: &Frame) -> &str {
    names::library_name(frame.module.as_deref().unwrap_or_default())
}

fn symbol_of(frame: &Frame) -> Option<&str> {
    frame.symbol.as_deref().or(frame.function.as_deref())
}

/// A function's name without its parameters.
fn name_of(frame: &Frame) -> Option<&str> {
    frame.function.as_deref()?.split('(').next()
}

/// The frames that the tools see: no inlined calls, no marks for API calls, and no `operator new`,
/// which they replace.
fn physical(stack: &Stack) -> Vec<&Frame> {
    let is_new =
        |frame: &&Frame| name_of(frame).is_some_and(|name| name.starts_with("operator new"));
    let placed = stack.frames.iter().filter(|frame| frame.offset.is_some());
    let placed: Vec<&Frame> = placed.skip_while(is_new).collect();
    let is_inlined = |a: &&Frame, b: &&Frame| {
        (&a.module, a.offset) == (&b.module, b.offset) && a.function != b.function
    };
    placed.chunk_by(is_inlined).filter_map(|calls| calls.last().copied()).collect()
}

/// Rules that would hide this stack, the one to prefer first.
pub fn for_stack(stack: &Stack, tool: Tool) -> Vec<Rule> {
    let mut vendor = physical(stack);
    vendor.retain(|frame| frame.role == FrameRole::Vendor);
    // A rule made of the C library's frames alone would hide the program's own leaks.
    let own =
        vendor.iter().rev().filter(|frame| !callers::is_runtime(frame) && frame.module.is_some());
    let functions = own.clone().filter_map(|frame| {
        let name = name_of(frame).filter(|name| !name.contains("std::") && !name.contains('<'))?;
        Some(Rule::Under { name: name.to_owned(), symbol: symbol_of(frame)?.to_owned() })
    });
    let files = own.filter(|frame| frame.module.as_ref().is_some_and(|path| path.contains(".so")));
    let mut rules: Vec<Rule> = functions.collect();
    rules.extend(files.map(|frame| Rule::Inside(file_of(frame).to_owned())));

    vendor.truncate(LONGEST_SHAPE);
    if tool == Tool::Valgrind
        && !stack.partial
        && !vendor.iter().all(|frame| callers::is_runtime(frame))
    {
        let step = |frame: &&Frame| match symbol_of(frame) {
            Some(symbol) if !callers::is_runtime(frame) => Step::Function(symbol.to_owned()),
            _ => Step::File(file_of(frame).to_owned()),
        };
        rules.push(Rule::Shape(vendor.iter().map(step).collect()));
    }
    rules
}

impl Rule {
    /// Errs towards yes.
    pub fn matches(&self, stack: &Stack) -> bool {
        let mut all = stack.frames.iter();
        match self {
            Self::Under { name, symbol } => all.any(|frame| {
                symbol_of(frame).is_some_and(|own| own == symbol || base_name(own) == name)
                    || name_of(frame).map(base_name) == Some(base_name(name))
            }),
            Self::Inside(file) => all.any(|frame| file_of(frame) == file),
            Self::Loading(file) => {
                all.any(|frame| file_of(frame) == file)
                    && all.any(|frame| file_of(frame).starts_with("ld-"))
            }
            Self::Shape(steps) => {
                steps.iter().zip(physical(stack)).all(|(step, frame)| match step {
                    Step::Function(symbol) => symbol_of(frame) == Some(symbol),
                    Step::File(file) => file_of(frame) == file,
                })
            }
        }
    }

    /// Neither format can quote a wildcard or a line break.
    pub fn is_writable(&self) -> bool {
        let is_plain = |name: &String| {
            !name.is_empty()
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.:+-~".contains(c))
        };
        match self {
            Self::Under { name, symbol } => is_plain(name) && is_plain(symbol),
            Self::Inside(file) | Self::Loading(file) => is_plain(file),
            Self::Shape(steps) => {
                steps.iter().all(|(Step::Function(name) | Step::File(name))| is_plain(name))
            }
        }
    }
}
