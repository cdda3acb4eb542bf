//! What the table can vouch for when a verdict names an owner.

use super::rule::{Op, VirtualOp};
use super::table::{self, rule};
use crate::api::{Ecosystem, Family};
use crate::report::Resource;

/// A function with one of these in its name may make something for its caller to release.
#[rustfmt::skip]
const CREATING_WORDS: &[&str] = &[
    "Create", "create", "Alloc", "alloc", "Import", "Register", "Retain", "Clone", "Instantiate",
    "AddressReserve", "IpcOpen", "ModuleLoad", "LibraryLoad", "CommInit", "clEnqueue",
];

/// Whether the table knows every handle that `api` could involve.
pub fn covers(family: &Family, api: &str) -> bool {
    table::of(family).is_some_and(|table| table.is_complete) && !is_unknown_creator(family, api)
}

pub(super) fn is_unknown_creator(family: &Family, api: &str) -> bool {
    mentions(api, CREATING_WORDS)
        && rule(family, api).is_none()
        && !table::of(family).is_some_and(|table| table::lists(table.creates_nothing, api))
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
    if matches!(handle_type, "context" | "instance" | "logical device") {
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
        // Launches and copies under capture become a graph's nodes.
        "graph" => &["Graph", "Capture", "Launch", "Async"],
        "executable graph" => &["Graph"],
        "module" | "library" => &["Module", "Library", "Kernel", "Func"],
        "link state" => &["Link"],
        "array" => &["Array"],
        "pool" => &["Pool"],
        "external memory" => &["ExternalMemory"],
        "device" | "allocation" => &["MemSetAccess", "MemAddress", "Multicast", "IpcGetMem"],
        "pinned" => &["MemSetAccess", "HostGet"],
        "managed" => &["Prefetch", "Advise", "AttachMem"],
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
        "buffer" | "image" | "pipe" | "device" => &["Buffer", "Image", "MemObject"],
        "kernel" => &["Kernel", "Program"],
        "program" => &["Program"],
        "plan" => &["Queue", "Program"],
        "command buffer" => &["Command", "Kernel", "Program", "Buffer"],
        _ => &[],
    };
    api.contains("Context") || (!is_command && mentions(api, words))
}
