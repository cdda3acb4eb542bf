//! What the names of functions, objects and files say about how they are used.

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

/// Words in the names of the APIs that set the GPU to compute, as opposed to moving memory.
const COMPUTATIONS: [&str; 9] =
    ["Launch", "NDRange", "Exec", "Dispatch", "Submit", "gemm", "Gemm", "Matmul", "axpy"];

/// Parts of the file names of bindings and frameworks, which make objects for the code above them.
#[rustfmt::skip]
const GO_BETWEENS: &[&str] = &[
    ".cpython-", ".abi3.", ".pypy", "libffi", "libc10", "libtorch", "xla_", "libjax",
    "libtensorflow", "libjvm", "libjnidispatch", "libJCuda", "liblwjgl", ".node", "libsycl",
];

/// Mistakes that the start of an API's name and a type of handle give away, and what to do.
const MISTAKES: &[(&str, &str, &str)] = &[
    ("clEnqueue", "event", "Call clReleaseEvent on each event, or pass NULL where none is needed."),
    (
        "cufftCreate",
        "plan",
        "cufftPlanMany and its kin make a plan of their own: after cufftCreate, use cufftMakePlanMany.",
    ),
];

pub fn fills(api: &str, object_type: &str) -> bool {
    let mut words = CONTAINERS.iter().filter(|row| row.0 == object_type).flat_map(|row| row.1);
    words.any(|word| api.contains(word))
}

pub fn computes(api: &str) -> bool {
    COMPUTATIONS.iter().any(|word| api.contains(word))
}

pub fn is_wait(api: &str) -> bool {
    WAITS.iter().any(|word| api.contains(word))
}

pub fn is_go_between(file_name: &str) -> bool {
    GO_BETWEENS.iter().any(|part| file_name.contains(part))
}

/// What to do about handles that the application forgot.
pub fn advice(api: &str, handle_type: &str) -> Option<&'static str> {
    MISTAKES.iter().find(|row| api.starts_with(row.0) && handle_type == row.1).map(|row| row.2)
}
