//! Stacks in words.

use crate::model::callers::{is_runtime, native_caller, python_caller};
use crate::model::names::{brief_name, file_name, library_name};
use crate::model::{Frame, FrameRole, Stack};
use gputrack_apis::base_name;
use gputrack_apis::pools::KnownPool;
use gputrack_ledger::Origin;

/// Between GPU calls, an allocation's nearest caller is often a wrapper that says nothing.
const CALLERS_SHOWN: usize = 3;
/// So many callers follow a place that has others too.
const CALLERS_OF_HELPER: usize = 4;

/// `libcufft.so.7.0.28+0x2b7b06`.
pub fn address(frame: &Frame) -> Option<String> {
    let offset = frame.offset?;
    Some(format!("{}+{offset:#x}", frame.module.as_deref().map_or("?", file_name)))
}

fn source(frame: &Frame) -> Option<String> {
    let file = file_name(frame.file.as_deref()?);
    Some(frame.line.map_or_else(|| file.to_owned(), |line| format!("{file}:{line}")))
}

/// All that is known of a frame: `make_plan (fft_loop.c:31) fft_loop+0x11d2`.
pub fn long(frame: &Frame) -> String {
    let parts = [frame.function.clone(), source(frame).map(|at| format!("({at})")), address(frame)];
    let parts: Vec<String> = parts.into_iter().flatten().collect();
    if parts.is_empty() { "?".to_owned() } else { parts.join(" ") }
}

/// The shortest way to tell someone where a frame is.
pub fn place(frame: &Frame) -> String {
    let line = source(frame).filter(|_| frame.line.is_some());
    line.or_else(|| brief_name(frame)).or_else(|| address(frame)).unwrap_or("?".to_owned())
}

/// The vendor's frames as library and offset, the user's as function, file and line.
fn short(frame: &Frame) -> String {
    if frame.python().is_some() {
        return long(frame);
    }
    match (frame.role, brief_name(frame), source(frame)) {
        (FrameRole::Api, Some(name), _) | (FrameRole::User, Some(name), None) => name,
        (FrameRole::User, Some(name), Some(at)) => format!("{name} ({at})"),
        _ => address(frame).unwrap_or_else(|| long(frame)),
    }
}

/// Whether a native caller is worth naming beside the Python line, as a framework's function is.
fn adds_to_python(frame: &Frame) -> bool {
    let is_glue = |path| library_name(path).starts_with("libffi");
    let has_name = brief_name(frame).is_some();
    has_name
        && !frame.is_interpreters()
        && frame.module.as_deref().is_some_and(|path| !is_glue(path))
}

/// One line: who allocated, under which call, called from where.
pub fn outline(stack: &Stack) -> String {
    if stack.frames.iter().all(|frame| frame.role == FrameRole::User) {
        return between_calls(stack);
    }
    let with_role = |role| stack.frames.iter().filter(move |frame| frame.role == role);
    let allocator = with_role(FrameRole::Vendor).min_by_key(|frame| is_runtime(frame));
    let python = python_caller(stack);
    let api = with_role(FrameRole::Api).next();
    // The insides of a pool are the same whatever it is asked for.
    let files = with_role(FrameRole::User).filter_map(|frame| frame.module.as_deref());
    let pool = api.and_then(|api| KnownPool::behind(base_name(api.function.as_deref()?), files));
    let adds = |frame: &&Frame| pool.is_none() && adds_to_python(frame);
    let native = native_caller(stack).filter(|frame| python.is_none() || adds(frame));

    let frames = [allocator, api, native, python];
    let callers = python.or(native).into_iter().flat_map(|helper| callers_of(helper, stack));
    frames.into_iter().flatten().chain(callers).map(short).collect::<Vec<_>>().join(" < ")
}

/// The frames of the user's own that tell a path through a shared helper from the others.
fn callers_of<'a>(helper: &'a Frame, stack: &'a Stack) -> impl Iterator<Item = &'a Frame> {
    let origin = |frame: &Frame| frame.python().map(|at| Origin::of(&at.file, &at.function));
    let outer = stack.frames.iter().skip_while(move |&frame| !std::ptr::eq(frame, helper)).skip(1);
    let own = outer.filter(move |frame| origin(frame) == origin(helper) && is_own(frame));
    own.take(if stack.shared { CALLERS_OF_HELPER } else { 0 })
}

/// Whether a frame is not the language's own.
fn is_own(frame: &Frame) -> bool {
    let is_standard = |name: &str| {
        name == "_start"
            || ["std::", "__gnu_cxx::", "alloc::", "<alloc::"].iter().any(|it| name.starts_with(it))
    };
    let is_header = frame.file.as_ref().is_some_and(|file| file.contains("/include/c++/"));
    !is_runtime(frame) && !is_header && !brief_name(frame).is_some_and(|it| is_standard(&it))
}

/// The user's Python line, or else the nearest native callers that are not the language's own.
fn between_calls(stack: &Stack) -> String {
    let native = || stack.frames.iter().filter(|frame| is_own(frame)).take(CALLERS_SHOWN).collect();
    let mut frames: Vec<&Frame> = python_caller(stack).map_or_else(native, |line| vec![line]);
    // One line can lead to many operations of a package.
    let innermost = stack.frames.iter().find(|frame| frame.python().is_some());
    frames.splice(..0, innermost.filter(|it| stack.shared && frames.first() != Some(it)));
    frames.extend(frames.last().copied().into_iter().flat_map(|last| callers_of(last, stack)));
    let line = frames.into_iter().map(short).reduce(|inner, outer| format!("{inner} < {outer}"));
    line.unwrap_or_else(|| stack.frames.first().map_or("?".to_owned(), long))
}

/// The frames with their roles. Where the API's function has a frame of its own, that is the call.
/// Python frames stand in for the interpreter's own.
pub fn shown(stack: &Stack) -> impl Iterator<Item = (&Frame, FrameRole)> {
    let is_one_call = |inner: &Frame, outer: &Frame| {
        let names = [inner, outer].map(|frame| frame.function.as_deref().map(base_name));
        outer.role == FrameRole::Api && names[0] == names[1]
    };
    let has_python = stack.frames.iter().any(|frame| frame.python().is_some());
    let calls =
        stack.frames.chunk_by(is_one_call).map(|call| (&call[0], call[call.len() - 1].role));
    calls.filter(move |(frame, _)| !(has_python && frame.is_interpreters()))
}

/// One line per frame, innermost first.
pub fn listing(stack: &Stack) -> Vec<String> {
    let numbered = shown(stack).enumerate().map(|(depth, (frame, role))| {
        let mark = if role == FrameRole::Api { "  <- the API call" } else { "" };
        format!("#{depth:<2} {}{mark}", long(frame))
    });
    numbered.chain(stack.partial.then(|| "    (frames may be missing)".to_owned())).collect()
}
