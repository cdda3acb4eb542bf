//! Stacks in words.

use crate::model::{Frame, FrameRole, Stack};
use gputrack_apis::{base_name, static_function};
use gputrack_ledger::Origin;

const LONGEST_NAME: usize = 60;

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

/// A function's name for use in a sentence: no types, and of a long one only the end.
pub fn brief_name(frame: &Frame) -> Option<String> {
    let full = frame.function.as_deref()?.replace("(anonymous namespace)::", "");
    let (mut name, mut untemplated, mut depth) = (String::new(), String::new(), 0u32);
    for letter in full.chars() {
        let was_outside = depth == 0;
        match letter {
            // These brackets are part of a name: `operator()`, `operator<<`, Go's `main.(*T).run`.
            '(' if name.ends_with("operator") || name.ends_with('.') => {}
            '<' if name.trim_end_matches('<').ends_with("operator") => {}
            '(' if was_outside => break,
            '<' | '{' | '[' => depth += 1,
            '>' | '}' | ']' => depth = depth.saturating_sub(1),
            // That was a template's return type.
            ' ' if was_outside && !name.contains("operator") => {
                (name, untemplated) = Default::default();
                continue;
            }
            _ => {}
        }
        name.push(letter);
        untemplated.extend((was_outside && depth == 0).then_some(letter));
    }
    let class = untemplated.rmatch_indices("::").nth(1).map_or(0, |(at, _)| at + "::".len());
    // A report cuts the longest names off, perhaps inside their brackets.
    [if depth == 0 { &name } else { "" }, &untemplated[class..]]
        .into_iter()
        .find(|name| (1..=LONGEST_NAME).contains(&name.len()))
        .map(str::to_owned)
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

/// Whether a frame only allocates on its caller's behalf, as `strdup` does.
pub fn is_runtime(frame: &Frame) -> bool {
    let module = file_name(frame.module.as_deref().unwrap_or_default());
    ["libc.so", "libc-", "libstdc++", "libc++", "ld-", "libpthread", "libdl", "libgcc_s"]
        .iter()
        .any(|name| module.starts_with(name))
}

/// The user's code that made the call: their own Python line, where the stack has Python frames.
pub fn caller(stack: &Stack) -> Option<&Frame> {
    python_caller(stack).or_else(|| native_caller(stack))
}

fn python_caller(stack: &Stack) -> Option<&Frame> {
    let origin = |frame: &Frame| frame.python().map(|at| Origin::of(&at.file, &at.function));
    let origins = stack.frames.iter().filter_map(|frame| Some((origin(frame)?, frame)));
    origins.min_by_key(|&(origin, _)| origin).map(|(_, frame)| frame)
}

/// Parts of the paths of sources that come with a compiler or a toolkit, or that nvcc writes.
#[rustfmt::skip]
const TOOLKIT_SOURCES: &[&str] = &[
    "/usr/include/", "/include/c++/", "/usr/local/cuda", "/opt/rocm", "-linux/include/",
    "/include/crt/", "/include/cccl/", "/include/thrust/", "/include/cub/", "/include/hip/",
    "/include/sycl/", "/cuda_runtime.h", "/hip_runtime_api.h", "/CL/opencl.hpp", "/CL/cl2.hpp",
    "/CL/cl.hpp", "/vulkan/vulkan_", ".cudafe1.stub.c",
];

/// Whether a frame only passes a call on, as the templates in `cuda_runtime.h` do.
pub(super) fn is_toolkits(frame: &Frame) -> bool {
    let is_wrapper = |name: String| {
        let untemplated = name.split('<').next().unwrap_or_default();
        static_function(untemplated).is_some() || name.starts_with("__device_stub__")
    };
    let is_source = |file: &str| TOOLKIT_SOURCES.iter().any(|part| file.contains(part));
    frame.file.as_deref().is_some_and(is_source) || brief_name(frame).is_some_and(is_wrapper)
}

/// An unpatched static runtime lies between the call and its caller, and so may a toolkit's headers.
fn native_caller(stack: &Stack) -> Option<&Frame> {
    let above = stack.frames.iter().position(|frame| frame.role == FrameRole::User)?;
    let frames = &stack.frames[above..];
    let is_entry = |frame: &Frame| frame.function.as_deref().and_then(static_function).is_some();
    let callers = &frames[frames.iter().position(is_entry).map_or(0, |entry| entry + 1)..];
    callers.iter().find(|frame| !is_toolkits(frame)).or(callers.first()).or(frames.first())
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
    let with_role = |role| stack.frames.iter().filter(move |frame| frame.role == role);
    let allocator = with_role(FrameRole::Vendor).min_by_key(|frame| is_runtime(frame));
    let python = python_caller(stack);
    let native = native_caller(stack).filter(|frame| python.is_none() || adds_to_python(frame));

    let frames = [allocator, with_role(FrameRole::Api).next(), native, python];
    frames.into_iter().flatten().map(short).collect::<Vec<_>>().join(" < ")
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_brief_name_is_the_functions_own() {
        let names = [
            ("make_plan", "make_plan"),
            (
                "c10::cuda::CUDAEvent::record(c10::cuda::CUDAStream const&)",
                "c10::cuda::CUDAEvent::record",
            ),
            ("(anonymous namespace)::step(int)", "step"),
            ("solver::(anonymous namespace)::step(int)", "solver::step"),
            ("Step::operator()(int) const", "Step::operator()"),
            ("Log::operator<<(Plan const&)", "Log::operator<<"),
            ("void each<void (*)(int)>(void (*)(int))", "each<void (*)(int)>"),
            ("Arena::operator new[](unsigned long)", "Arena::operator new[]"),
            ("main.run[go.shape.struct { n int }]", "main.run[go.shape.struct { n int }]"),
            ("main::{lambda(int)#1}::operator()(int) const", "main::{lambda(int)#1}::operator()"),
            ("main.(*Solver).step", "main.(*Solver).step"),
            (
                "<app::Plan as core::clone::Clone>::clone",
                "<app::Plan as core::clone::Clone>::clone",
            ),
            (
                "c10::cuda::CUDACachingAllocator::Native::DeviceCachingAllocator::alloc_block(c10::cu",
                "DeviceCachingAllocator::alloc_block",
            ),
            (
                "c10::intrusive_ptr<c10d::Work> c10d::ProcessGroupNCCL::collective<c10d::Op<a::b>, c10d::",
                "ProcessGroupNCCL::collective",
            ),
        ];
        let brief =
            |name: &str| brief_name(&Frame { function: Some(name.into()), ..Frame::default() });
        for (full, expected) in names {
            assert_eq!(brief(full).as_deref(), Some(expected));
        }
        assert_eq!(brief(&"x".repeat(LONGEST_NAME + 1)), None);
    }
}
