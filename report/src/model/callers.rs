//! Which of a stack's frames is the user's.

use super::names::{brief_name, file_name};
use super::{Frame, FrameRole, Stack};
use gputrack_apis::static_function;
use gputrack_ledger::Origin;

/// Whether a frame only allocates on its caller's behalf, as `strdup` does.
pub fn is_runtime(frame: &Frame) -> bool {
    frame.module.as_deref().map(file_name).is_some_and(is_runtime_file)
}

pub fn is_runtime_file(name: &str) -> bool {
    ["libc.so", "libc-", "libstdc++", "libc++", "ld-", "libpthread", "libdl", "libgcc_s"]
        .iter()
        .any(|start| name.starts_with(start))
}

/// The user's code that made the call: their own Python line, where the stack has Python frames.
pub fn caller(stack: &Stack) -> Option<&Frame> {
    python_caller(stack).or_else(|| native_caller(stack))
}

pub fn python_caller(stack: &Stack) -> Option<&Frame> {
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
fn is_toolkits(frame: &Frame) -> bool {
    let is_wrapper = |name: String| {
        let untemplated = name.split('<').next().unwrap_or_default();
        static_function(untemplated).is_some() || name.starts_with("__device_stub__")
    };
    let is_source = |file: &str| TOOLKIT_SOURCES.iter().any(|part| file.contains(part));
    frame.file.as_deref().is_some_and(is_source) || brief_name(frame).is_some_and(is_wrapper)
}

/// An unpatched static runtime lies between the call and its caller, and so may a toolkit's headers.
pub fn native_caller(stack: &Stack) -> Option<&Frame> {
    let above = stack.frames.iter().position(|frame| frame.role == FrameRole::User)?;
    let frames = &stack.frames[above..];
    let is_entry = |frame: &Frame| frame.function.as_deref().and_then(static_function).is_some();
    let callers = &frames[frames.iter().position(is_entry).map_or(0, |entry| entry + 1)..];
    callers.iter().find(|frame| !is_toolkits(frame)).or(callers.first()).or(frames.first())
}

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
