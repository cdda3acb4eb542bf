//! Stacks in words.

use crate::api::{base_name, static_function};
use crate::report::{Frame, FrameRole, Stack};

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// `libcufft`, from the path of any version of it.
pub fn library_name(path: &str) -> &str {
    file_name(path).split(".so").next().unwrap_or_default()
}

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

/// The vendor's frames as library and offset, the user's as function, file and line.
fn short(frame: &Frame) -> String {
    let name = frame.function.as_deref().map(|name| name.split('(').next().unwrap_or(name));
    let name = name.filter(|name| !name.is_empty() && name.len() <= 60);
    match (frame.role, name, source(frame)) {
        (FrameRole::Api, Some(name), _) | (FrameRole::User, Some(name), None) => name.to_owned(),
        (FrameRole::User, Some(name), Some(at)) => format!("{name} ({at})"),
        _ => address(frame).unwrap_or_else(|| long(frame)),
    }
}

/// Whether a frame only allocates on its caller's behalf, as `strdup` does.
pub fn is_runtime(frame: &Frame) -> bool {
    let module = file_name(frame.module.as_deref().unwrap_or_default());
    ["libc.so", "libc-", "libstdc++", "libc++", "ld-", "libpthread", "libdl", "libgcc_s"]
        .iter()
        .any(|name| module.starts_with(name))
}

/// The user's code that made the call. An unpatched static runtime lies between the two.
pub fn caller(stack: &Stack) -> Option<&Frame> {
    let above = stack.frames.iter().position(|frame| frame.role == FrameRole::User)?;
    let frames = &stack.frames[above..];
    let is_entry = |frame: &Frame| frame.function.as_deref().and_then(static_function).is_some();
    frames.iter().position(is_entry).and_then(|entry| frames.get(entry + 1)).or(frames.first())
}

/// One line: who allocated, under which call, called from where.
pub fn outline(stack: &Stack) -> String {
    let with_role = |role| stack.frames.iter().filter(move |frame| frame.role == role);
    let allocator = with_role(FrameRole::Vendor).min_by_key(|frame| is_runtime(frame));

    let frames = [allocator, with_role(FrameRole::Api).next(), caller(stack)];
    frames.into_iter().flatten().map(short).collect::<Vec<_>>().join(" < ")
}

/// The frames with their roles. Where the API's function has a frame of its own, that is the call.
pub fn shown(stack: &Stack) -> impl Iterator<Item = (&Frame, FrameRole)> {
    let is_one_call = |inner: &Frame, outer: &Frame| {
        let names = [inner, outer].map(|frame| frame.function.as_deref().map(base_name));
        outer.role == FrameRole::Api && names[0] == names[1]
    };
    stack.frames.chunk_by(is_one_call).map(|call| (&call[0], call[call.len() - 1].role))
}

/// One line per frame, innermost first.
pub fn listing(stack: &Stack) -> Vec<String> {
    let numbered = shown(stack).enumerate().map(|(depth, (frame, role))| {
        let mark = if role == FrameRole::Api { "  <- the API call" } else { "" };
        format!("#{depth:<2} {}{mark}", long(frame))
    });
    numbered.chain(stack.partial.then(|| "    (frames may be missing)".to_owned())).collect()
}
