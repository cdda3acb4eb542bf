//! What the table can vouch for when a verdict names an owner.

use super::brackets::BRACKETS;
use super::rule::{GraphOp, Op, VirtualOp};
use super::table::{self, rule};
use crate::Resource;
use crate::families::{Ecosystem, Family};

/// A function with one of these in its name may give its caller something to undo.
#[rustfmt::skip]
const DUTY_WORDS: &[&str] = &[
    "Create", "create", "Alloc", "alloc", "Import", "Export", "Register", "Retain", "Clone",
    "Instantiate", "Reserve", "Open", "Map", "Acquire", "Attach", "Bind", "Lock", "Begin", "Start",
    "Push", "Enable", "Init", "ModuleLoad", "LibraryLoad", "GraphAdd", "Enqueue", "ProgramLink",
    "Partition", "FindSolutions", "LoadSolution",
];

/// Whether the table knows every duty that `api` could involve.
pub fn covers(family: &Family, api: &str) -> bool {
    table::of(family).is_some_and(|table| table.is_complete) && !has_unknown_duty(family, api)
}

pub(super) fn has_unknown_duty(family: &Family, api: &str) -> bool {
    mentions(api, DUTY_WORDS) && !is_covered(family, api)
}

/// Whether a function has a rule, or a stated reason to have none.
pub(super) fn is_covered(family: &Family, api: &str) -> bool {
    let reasons = table::of(family).into_iter().flat_map(|table| table.no_duty);
    rule(family, api).is_some()
        || BRACKETS.iter().any(|bracket| bracket.has(api))
        || reasons.flat_map(|(names, _)| names.split(' ')).any(|part| api.contains(part))
}

/// Whether the memory that `api` hands out is a graph's, and so keeps the graph's records alive.
pub fn launches_graph(family: &Family, api: &str) -> bool {
    rule(family, api).is_some_and(|rule| matches!(rule.op, Op::Graph(_, GraphOp::Launch)))
}

/// Whether memory that `api` allocated is expected to stay while a handle of that type lives,
/// which a call of `holder`'s family made. For plain memory, the type is the resource's name.
pub fn pins(holder: &Family, handle_type: &str, family: &Family, api: &str) -> bool {
    let same_family = holder.name == family.name || (is_runtime(holder) && is_runtime(family));
    if holder.ecosystem != family.ecosystem
        || (holder.ecosystem == Ecosystem::Other && !same_family)
    {
        return false;
    }
    // Whatever was made in a context may be kept for as long as the context is.
    if matches!(handle_type, "context" | "UR context" | "instance" | "logical device") {
        return true;
    }
    if same_family && creates(family, api, handle_type) {
        return true;
    }
    match holder.ecosystem {
        Ecosystem::OpenCl => pins_in_opencl(holder, handle_type, family, api),
        _ if !same_family => false,
        Ecosystem::Cuda | Ecosystem::Hip if is_runtime(family) => {
            mentions(api, cuda_words(handle_type))
        }
        Ecosystem::LevelZero | Ecosystem::Vulkan => is_named_after(api, handle_type),
        Ecosystem::Other if table::of(family).is_some() => mentions(api, other_words(handle_type)),
        // A library's main handle is in nearly all its calls; the lesser ones only in their own.
        _ => match handle_type {
            "descriptor" => mentions(api, &["Desc", "desc", "Backend", "Set", "set_", "analysis"]),
            "info object" => mentions(api, &["Info", "info", "nalysis", "Factor", "IRS"]),
            _ => true,
        },
    }
}

fn is_runtime(family: &Family) -> bool {
    matches!(
        (family.ecosystem, family.name),
        (Ecosystem::Cuda, "cudart" | "cuda") | (Ecosystem::Hip, "hip")
    )
}

fn mentions(api: &str, words: &[&str]) -> bool {
    words.iter().any(|word| api.contains(word))
}

/// By the first word, so that a `command pool` also pins what `vkAllocateCommandBuffers` takes.
fn is_named_after(api: &str, handle_type: &str) -> bool {
    let noun = if resource_named(handle_type).is_some() { "mem" } else { handle_type };
    api.to_ascii_lowercase().contains(noun.split(' ').next().unwrap_or(noun))
}

fn resource_named(name: &str) -> Option<Resource> {
    match name {
        "device" => Some(Resource::Device),
        "pinned" => Some(Resource::Pinned),
        "managed" => Some(Resource::Managed),
        _ => None,
    }
}

fn creates(family: &Family, api: &str, handle_type: &str) -> bool {
    let Some(rule) = rule(family, api) else { return false };
    let resource = resource_named(handle_type);
    match rule.creation() {
        Some(create) => {
            create.kind.handle.as_ref().is_some_and(|handle| handle.name == handle_type)
                || create.bytes.is_some_and(|(made, _)| Some(made) == resource)
        }
        None => {
            matches!(rule.op, Op::Virtual(VirtualOp::Create | VirtualOp::Import | VirtualOp::Map))
                && matches!(handle_type, "device" | "pinned" | "allocation")
        }
    }
}

/// Words in the names of the runtime and driver functions that add to an object of this type.
fn cuda_words(handle_type: &str) -> &'static [&'static str] {
    match handle_type {
        "stream" => &["Stream"],
        "event" => &["Event"],
        "node" => &["Graph"],
        // Launches and copies under capture become a graph's nodes.
        "graph" | "capture" => &["Graph", "Capture", "Launch", "Async"],
        "executable graph" => &["Graph"],
        "module" | "library" => &["Module", "Library", "Kernel", "Func"],
        "link state" => &["Link"],
        "array" => &["Array"],
        "graphics resource" | "graphics mapping" => &["Graphics"],
        "pool" => &["Pool"],
        "external memory" => &["ExternalMemory"],
        "device" | "allocation" => &["MemSetAccess", "MemAddress", "Multicast", "IpcGetMem"],
        "pinned" => &["MemSetAccess", "HostGet"],
        "managed" => &["Prefetch", "Advise", "AttachMem"],
        _ => &[],
    }
}

/// The same for OpenGL and the Unified Runtime. Drivers finish making an object at its first use.
fn other_words(handle_type: &str) -> &'static [&'static str] {
    match handle_type {
        "texture" => &["Tex", "Mipmap", "Draw"],
        "buffer" => &["Buffer", "Draw"],
        "framebuffer" | "renderbuffer" => &["Framebuffer", "Renderbuffer"],
        "vertex array" => &["Vertex"],
        "shader" | "program" => &["Shader", "Program", "Draw", "Dispatch"],
        "query object" => &["Query"],
        "surface" => &["MakeCurrent"],
        "UR event" | "UR queue" => &["Enqueue", "Queue"],
        "UR buffer" | "UR mapping" => &["Mem"],
        "USM allocation" => &["USM"],
        "UR program" | "UR kernel" => &["Program", "Kernel"],
        _ => &[],
    }
}

fn pins_in_opencl(holder: &Family, handle_type: &str, family: &Family, api: &str) -> bool {
    // Runtimes set a buffer or queue up at its first command, and compile at a kernel's first.
    let is_command = api.contains("Enqueue") || family.name == "clblast";
    if is_command && family.name != "clblast" && mentions(api, &["Kernel", "Task"]) {
        return handle_type != "sampler";
    }
    if is_command && !matches!(handle_type, "kernel" | "program" | "plan" | "sampler") {
        return true;
    }
    if family.name != "opencl" {
        return holder.name == family.name && handle_type != "event";
    }
    // The type itself, then what it keeps alive. All keep their context.
    let words: &[&str] = match handle_type {
        "event" => &["Event", "Queue", "Flush", "Finish", "Buffer", "Image", "MemObject"],
        "queue" => &["Queue", "Flush", "Finish"],
        "buffer" | "image" | "pipe" | "device" | "mapping" => &["Buffer", "Image", "MemObject"],
        "kernel" => &["Kernel", "Program"],
        "program" => &["Program"],
        "plan" => &["Queue", "Program"],
        "command buffer" => &["Command", "Kernel", "Program", "Buffer"],
        _ => &[],
    };
    api.contains("Context") || (!is_command && mentions(api, words))
}
