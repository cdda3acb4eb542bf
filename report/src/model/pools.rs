//! Frameworks' memory pools: what a report says of one, and the table of those that are known.

use super::{Finding, FrameRole, Resource, Stack, Verdict};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Set to 1, it has `gputrack run` turn off the pools that can't be seen into.
pub const NO_POOLS: &str = "GPUTRACK_NO_POOLS";

/// One pool's memory on one device.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pool {
    pub name: String,
    pub process: Option<usize>,
    /// None where all devices are added up.
    pub device: Option<u32>,
    pub resource: Resource,
    /// At the end of the work.
    #[serde(flatten)]
    pub usage: Usage,
    pub timeline: Vec<Usage>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// In seconds since the start.
    pub time: f64,
    /// None for a pool that can't be seen into.
    pub in_use: Option<u64>,
    pub reserved: u64,
}

pub struct KnownPool {
    pub name: &'static str,
    /// The APIs that it takes its memory from.
    apis: &'static [&'static str],
    /// Parts of the paths of the files that call them.
    files: &'static [&'static str],
    /// Part of a function's name, where those files also allocate without a pool.
    function: Option<&'static str>,
    /// The variable that turns it off, and the value that does.
    switch: Option<(&'static str, &'static str)>,
    advice: &'static str,
    source: &'static str,
}

pub const PYTORCH: &str = "PyTorch's pool";

const DEVICE: &[&str] = &[
    "cudaMalloc",
    "cuMemAlloc",
    "cuMemCreate",
    "cuMemMap",
    "cuMemSetAccess",
    "hipMalloc",
    "hipMemCreate",
    "hipMemMap",
];
const PINNED: &[&str] = &["cudaHostAlloc", "cudaHostRegister", "hipHostMalloc"];
const TURN_IT_OFF: &str =
    "Run again with `gputrack run --no-pools`: what the program keeps then shows, with its line";

pub const POOLS: &[KnownPool] = &[
    KnownPool {
        name: PYTORCH,
        apis: DEVICE,
        files: &["/libc10_cuda", "/libc10_hip"],
        function: None,
        switch: Some(("PYTORCH_NO_CUDA_MEMORY_CACHING", "1")),
        advice: "The pool keeps freed blocks that later tensors don't fit. Set \
                 PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, pad to a few sizes, or call \
                 torch.cuda.empty_cache()",
        source: "https://docs.pytorch.org/docs/stable/notes/cuda.html#memory-management",
    },
    KnownPool {
        name: "PyTorch's pinned pool",
        apis: PINNED,
        files: &["/libtorch_cuda", "/libtorch_hip"],
        function: None,
        switch: None,
        advice: "Look for pinned tensors that are kept; the pool also keeps a block for each power \
                 of two that it has been asked for",
        source: "https://docs.pytorch.org/docs/stable/notes/cuda.html#memory-management",
    },
    KnownPool {
        name: "CuPy's pool",
        apis: DEVICE,
        files: &["/cupy_backends/"],
        function: None,
        switch: Some((NO_POOLS, "1")),
        advice: TURN_IT_OFF,
        source: "https://docs.cupy.dev/en/stable/user_guide/memory.html",
    },
    KnownPool {
        name: "CuPy's pinned pool",
        apis: PINNED,
        files: &["/cupy_backends/"],
        function: None,
        switch: Some((NO_POOLS, "1")),
        advice: TURN_IT_OFF,
        source: "https://docs.cupy.dev/en/stable/user_guide/memory.html",
    },
    KnownPool {
        name: "JAX's pool",
        apis: DEVICE,
        files: &["/xla_cuda_plugin", "/xla_rocm_plugin"],
        function: None,
        switch: Some(("XLA_PYTHON_CLIENT_ALLOCATOR", "platform")),
        advice: TURN_IT_OFF,
        source: "https://docs.jax.dev/en/latest/gpu_memory_allocation.html",
    },
    KnownPool {
        name: "TensorFlow's pool",
        apis: DEVICE,
        files: &["/libtensorflow", "/_pywrap_tensorflow"],
        function: None,
        switch: Some(("TF_GPU_ALLOCATOR", "cuda_malloc")),
        advice: TURN_IT_OFF,
        source: "https://www.tensorflow.org/guide/gpu#limiting_gpu_memory_growth",
    },
    KnownPool {
        name: "RMM's pool",
        apis: DEVICE,
        files: &["/librmm", "/rmm/"],
        function: Some("pool_memory_resource"),
        switch: None,
        advice: TURN_IT_OFF,
        source: "https://docs.rapids.ai/api/rmm/stable/",
    },
];

/// What `--no-pools` sets. CuPy and RMM have no variable, and PyTorch's pool is seen into.
/// Numba has no pool, but a queue of arrays that wait to be freed.
pub const SWITCHES: [(&str, &str); 5] = [
    (NO_POOLS, "1"),
    ("XLA_PYTHON_CLIENT_ALLOCATOR", "platform"),
    ("TF_GPU_ALLOCATOR", "cuda_malloc"),
    ("CUDF_PANDAS_RMM_MODE", "cuda"),
    ("NUMBA_CUDA_MAX_PENDING_DEALLOCS_COUNT", "0"),
];

/// Whether a variable says if a pool is on.
pub fn is_pool_switch(name: &str) -> bool {
    POOLS.iter().any(|pool| pool.switch.is_some_and(|switch| switch.0 == name))
}

impl KnownPool {
    /// The pool that calls `api` from the file `caller`, as far as that tells.
    pub fn at(api: &str, caller: &str) -> Option<&'static Self> {
        POOLS.iter().find(|pool| pool.function.is_none() && pool.calls(api, caller))
    }

    fn calls(&self, api: &str, caller: &str) -> bool {
        self.apis.contains(&api) && self.files.iter().any(|file| caller.contains(file))
    }

    /// The pool that all of a finding's growth is in.
    pub fn of(finding: &Finding) -> Option<&'static Self> {
        let is_on = |pool: &Self, stack: &Stack| {
            let mut above = stack.frames.iter().filter(|frame| frame.role == FrameRole::User);
            let caller = above.clone().find_map(|frame| frame.module.as_deref());
            caller.is_some_and(|caller| pool.calls(&finding.key.api, caller))
                && pool.function.is_none_or(|part| {
                    above.any(|frame| {
                        frame.function.as_ref().is_some_and(|name| name.contains(part))
                    })
                })
        };
        let growing = || finding.stacks.iter().filter(|stack| stack.verdict == Verdict::Growing);
        growing().next()?;
        POOLS.iter().find(|pool| growing().all(|stack| is_on(pool, stack)))
    }

    pub fn is_on(&self, environment: &BTreeMap<String, String>) -> bool {
        self.switch.is_none_or(|(name, off)| environment.get(name).is_none_or(|value| value != off))
    }

    pub fn remedy(&self) -> String {
        format!("{}. See {}", self.advice, self.source)
    }
}
