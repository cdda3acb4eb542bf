//! What the names of functions, objects and files say about how they are used.

use crate::files::Files::{self, Libraries, Library, Package};
use crate::files::is_extension_module;

/// Objects that calls of other APIs fill, and that can be used for long after the last of those;
/// and words in those APIs' names. Launches and copies under capture become a graph's nodes.
const CONTAINERS: [(&str, &[&str]); 5] = [
    ("graph", &["GraphAdd", "Launch", "Async"]),
    ("kernel", &["SetKernel", "KernelSet"]),
    ("descriptor", &["Set"]),
    ("command buffer", &["Cmd", "Command"]),
    ("command list", &["Append"]),
];

/// Objects that keep all sorts of others alive, but have no record in those others' APIs.
pub const PARENTS: [&str; 5] = ["event", "queue", "context", "instance", "logical device"];

/// Words in the names of the APIs that wait for queued work.
const WAITS: [&str; 4] = ["Finish", "Synchronize", "Wait", "Flush"];

/// These wait for it too.
const BLOCKING_COPIES: [&str; 4] = ["cudaMemcpy", "cuMemcpyDtoH", "hipMemcpy", "hipMemcpyDtoH"];

/// Words in the names of the APIs that set the GPU to compute, as opposed to moving memory.
const COMPUTATIONS: [&str; 10] = [
    "Launch", "NDRange", "fftExec", "Execute", "Dispatch", "Submit", "gemm", "Gemm", "Matmul",
    "axpy",
];

/// Ends of the names of the APIs that wrappers call around any other, a release included.
const GUARDS: [&str; 4] = ["Current", "SetDevice", "GetDevice", "GetLastError"];

/// Bindings and frameworks, which make objects for the code above them.
#[rustfmt::skip]
const GO_BETWEENS: &[Files] = &[
    Library("libffi"), Libraries("libc10"), Libraries("libtorch"), Libraries("xla_"),
    Libraries("libxla_"), Libraries("libjax"), Libraries("libtensorflow"), Library("libjvm"),
    Library("libjnidispatch"), Libraries("libJCuda"), Libraries("liblwjgl"), Libraries("libsycl"),
    Library("cuda_utils"), Library("hip_utils"),
];

/// A Python package that releases each object when its user drops it, even as Python shuts down.
#[derive(Debug, PartialEq)]
pub struct Manager {
    pub package: &'static str,
    /// Starts of the names of the APIs whose objects keep the array that they were given.
    keeps_arrays: &'static [&'static str],
}

const MANAGERS: &[Manager] = &[
    Manager { package: "cuda.core", keeps_arrays: &[] },
    Manager {
        package: "pyopencl",
        keeps_arrays: &["clEnqueueRead", "clEnqueueWrite", "clEnqueueSVMMem", "clCreateBuffer"],
    },
];

impl Manager {
    /// The one that has this module, native or not.
    pub fn of(path: &str) -> Option<&'static Self> {
        MANAGERS.iter().find(|manager| Package(manager.package).has(path))
    }

    pub fn keeps_array(&self, api: &str) -> bool {
        self.keeps_arrays.iter().any(|start| api.starts_with(start))
    }
}

/// Frameworks whose NVTX ranges are all their own.
pub const MARK_THEIR_OWN_WORK: [Files; 1] = [Library("xla_cuda_plugin")];

/// The NVTX domains in which libraries mark their own work. Thrust and CUB have the first, in whichever
/// file uses their templates, and TensorFlow has the second.
pub const LIBRARIES_DOMAINS: [&str; 8] =
    ["CCCL", "TSL", "NCCL", "DALI", "libcudf", "cudf_python", "librmm", "libkvikio"];

/// A mistake that a forgotten handle gives away.
struct Mistake {
    /// The start of the name of the API that made the handle.
    api: &'static str,
    handle_type: &'static str,
    /// The start of the name of an API that the program calls too, if it makes this mistake.
    along_with: &'static str,
    advice: &'static str,
}

const MISTAKES: &[Mistake] = &[
    Mistake {
        api: "clEnqueue",
        handle_type: "event",
        along_with: "clEnqueue",
        advice: "Call clReleaseEvent on each event, or pass NULL where none is needed.",
    },
    Mistake {
        api: "cufftCreate",
        handle_type: "plan",
        along_with: "cufftPlan",
        advice: "cufftPlanMany and its kin make a plan of their own: after cufftCreate, use \
                 cufftMakePlanMany.",
    },
];

pub fn fills(api: &str, object_type: &str) -> bool {
    let mut words = CONTAINERS.iter().filter(|row| row.0 == object_type).flat_map(|row| row.1);
    words.any(|word| api.contains(word))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Other,
    Compute,
    Wait,
    /// It only chooses or asks for the current device, context or error.
    Guard,
}

pub fn purpose(api: &str) -> Purpose {
    let has = |words: &[&str]| words.iter().any(|word| api.contains(word));
    match (has(&WAITS) || BLOCKING_COPIES.contains(&api), has(&COMPUTATIONS)) {
        (true, _) => Purpose::Wait,
        (_, true) => Purpose::Compute,
        _ if GUARDS.iter().any(|end| api.ends_with(end)) => Purpose::Guard,
        _ => Purpose::Other,
    }
}

/// Whether NVIDIA's driver may enlarge the memory that it keeps for every thread's stack and local
/// arrays. See "Local Memory" in the CUDA C++ Programming Guide.
pub fn sizes_local_memory(api: &str) -> bool {
    api.starts_with("cu") && (api.contains("Launch") || api.ends_with("SetLimit"))
}

pub fn is_go_between(file_name: &str) -> bool {
    is_extension_module(file_name)
        || file_name.ends_with(".node")
        || GO_BETWEENS.iter().any(|files| files.has(file_name))
}

/// What to do about handles that the application forgot. `called` has all the APIs that it called.
pub fn advice(api: &str, handle_type: &str, called: &[&str]) -> Option<&'static str> {
    let is_made = |mistake: &&Mistake| {
        api.starts_with(mistake.api)
            && handle_type == mistake.handle_type
            && called.iter().any(|other| other.starts_with(mistake.along_with))
    };
    MISTAKES.iter().find(is_made).map(|mistake| mistake.advice)
}
