//! Frameworks' memory pools. A pool takes memory from a GPU API in large pieces, and hands out blocks.

use crate::Resource;
use crate::files::Files::{self, Libraries, Library, Package};
use std::collections::BTreeMap;

/// Set to 1, it has `gputrack run` turn off the pools that programs can do without.
pub const NO_POOLS: &str = "GPUTRACK_NO_POOLS";

/// What the blocks of a pool are called.
#[derive(PartialEq)]
pub struct Blocks {
    /// A finding's `api` and `library`. No GPU library's name has a space.
    pub api: &'static str,
    pub library: &'static str,
    pub noun: &'static str,
}

/// One way to keep a pool's reserve from growing.
#[derive(PartialEq)]
pub struct Cure {
    /// Starts of the names of the APIs with which it applies, and is not in use yet.
    apis: &'static [&'static str],
    /// Whether it has the pool give memory back, and so is no help where that happens already.
    empties: bool,
    text: &'static str,
}

#[derive(PartialEq)]
pub struct KnownPool {
    pub name: &'static str,
    pub blocks: Blocks,
    pub resource: Resource,
    /// The APIs that it takes its memory from.
    apis: &'static [&'static str],
    /// The code that calls them.
    files: &'static [Files],
    /// The variable that turns it off, and the start of the values that do.
    switch: Option<(&'static str, &'static str)>,
    /// What to do when its reserve grows, and what else may help.
    advice: &'static str,
    cures: &'static [Cure],
    pub link: &'static str,
    /// What bounds it below the size of its device.
    pub limit: Option<&'static str>,
    /// Whether its framework compiles a function, and then makes all of its outputs at once.
    pub runs_compiled_programs: bool,
    /// Whether its code also allocates for the program with no pool in between.
    pub can_be_bypassed: bool,
    /// The API whose objects its own code makes for its blocks.
    makes: Option<&'static str>,
}

/// What a row need not repeat.
const ON_DEVICE: KnownPool = KnownPool {
    name: "",
    blocks: Blocks { api: "", library: "", noun: "" },
    resource: Resource::Device,
    apis: DEVICE,
    files: &[],
    switch: None,
    advice: "",
    cures: &[],
    link: "",
    limit: None,
    runs_compiled_programs: false,
    can_be_bypassed: false,
    makes: None,
};
const ON_HOST: KnownPool =
    KnownPool { resource: Resource::Pinned, apis: PINNED, advice: ONE_FOR_EACH_SIZE, ..ON_DEVICE };

const DEVICE: &[&str] = &[
    "cudaMalloc",
    "cuMemAlloc",
    "cuMemCreate",
    "cuMemMap",
    "cuMemSetAccess",
    "hipMalloc",
    "hipMemCreate",
    "hipMemMap",
    "urUSMDeviceAlloc",
    "urPhysicalMemCreate",
    "urVirtualMemMap",
    "zeMemAllocDevice",
    "zePhysicalMemCreate",
    "zeVirtualMemMap",
];
const PINNED: &[&str] =
    &["cudaHostAlloc", "cudaHostRegister", "cudaMallocHost", "cuMemHostAlloc", "hipHostMalloc"];
/// SYCL's layers, which lie between a pool and the API.
const RELAYS: [Files; 3] = [Libraries("libsycl"), Libraries("libur_"), Library("libumf")];
const ONE_FOR_EACH_SIZE: &str = "The pool keeps each freed block for a later one of its size, once its \
    copies are done. Use fewer sizes, and queue fewer copies at a time";
const TURN_IT_OFF: &str =
    "Run again with `gputrack run --no-pools`: what the program keeps then shows, with its line";

/// A framework's pinned pool follows its pool for the device.
pub const POOLS: &[KnownPool] = &[
    KnownPool {
        name: "PyTorch's pool",
        blocks: Blocks { api: "torch.Tensor", library: "PyTorch pool", noun: "tensor" },
        files: &[Library("libc10_cuda"), Library("libc10_hip"), Library("libc10_xpu")],
        switch: Some(("PYTORCH_NO_CUDA_MEMORY_CACHING", "1")),
        advice: "The pool keeps freed blocks that later tensors don't fit. Pad them to a few sizes",
        cures: &[
            Cure {
                apis: &["cudaMalloc", "hipMalloc"],
                empties: false,
                text: "set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True",
            },
            Cure { apis: &["cu", "hip"], empties: true, text: "call torch.cuda.empty_cache()" },
        ],
        link: "https://docs.pytorch.org/docs/stable/notes/cuda.html#memory-management",
        limit: Some("torch.cuda.set_per_process_memory_fraction"),
        ..ON_DEVICE
    },
    KnownPool {
        name: "PyTorch's pinned pool",
        blocks: Blocks {
            api: "torch.Tensor",
            library: "PyTorch pinned pool",
            noun: "pinned tensor",
        },
        files: &[Library("libtorch_cuda"), Library("libtorch_hip")],
        link: "https://docs.pytorch.org/docs/stable/notes/cuda.html#memory-management",
        ..ON_HOST
    },
    KnownPool {
        name: "CuPy's pool",
        blocks: Blocks { api: "cupy.ndarray", library: "CuPy pool", noun: "array" },
        files: &[Package("cupy_backends")],
        switch: Some((NO_POOLS, "1")),
        advice: "The pool keeps freed blocks that later arrays don't fit, and keeps them apart for \
                 each stream. Pad arrays to a few sizes and reuse streams",
        cures: &[Cure {
            apis: &["cu", "hip"],
            empties: true,
            text: "call cupy.get_default_memory_pool().free_all_blocks()",
        }],
        link: "https://docs.cupy.dev/en/stable/user_guide/memory.html",
        ..ON_DEVICE
    },
    KnownPool {
        name: "CuPy's pinned pool",
        blocks: Blocks { api: "cupy.ndarray", library: "CuPy pinned pool", noun: "pinned array" },
        files: &[Package("cupy_backends")],
        switch: Some((NO_POOLS, "1")),
        link: "https://docs.cupy.dev/en/stable/user_guide/memory.html",
        ..ON_HOST
    },
    JAX,
    JAX.for_pinned("JAX's pinned pool", "JAX pinned pool", "pinned array"),
    TENSORFLOW,
    TENSORFLOW.for_pinned("TensorFlow's pinned pool", "TensorFlow pinned pool", "pinned tensor"),
    ONNX_RUNTIME,
    ONNX_RUNTIME.for_pinned(
        "ONNX Runtime's pinned pool",
        "ONNX Runtime pinned pool",
        "pinned tensor",
    ),
    RMM,
    RMM.for_pinned("RMM's pinned pool", "RMM pinned pool", "pinned buffer"),
];

const JAX: KnownPool = KnownPool {
    name: "JAX's pool",
    blocks: Blocks { api: "jax.Array", library: "JAX pool", noun: "array" },
    files: &[Library("xla_cuda_plugin"), Library("xla_rocm_plugin")],
    switch: Some(("XLA_PYTHON_CLIENT_ALLOCATOR", "platform")),
    advice: "The pool keeps freed blocks that later arrays don't fit. Pad them to a few sizes",
    link: "https://docs.jax.dev/en/latest/gpu_memory_allocation.html",
    limit: Some("XLA_PYTHON_CLIENT_MEM_FRACTION, which is 0.75 by default"),
    runs_compiled_programs: true,
    makes: Some("cuEventCreate"),
    ..ON_DEVICE
};

const TENSORFLOW: KnownPool = KnownPool {
    name: "TensorFlow's pool",
    blocks: Blocks { api: "tf.Tensor", library: "TensorFlow pool", noun: "tensor" },
    files: &[
        Library("libtensorflow"),
        Library("libtensorflow_cc"),
        Library("libtensorflow_framework"),
        Library("_pywrap_tensorflow_internal"),
    ],
    switch: Some(("TF_GPU_ALLOCATOR", "cuda_malloc")),
    advice: "The pool keeps freed blocks that later tensors don't fit. Pad them to a few sizes",
    link: "https://www.tensorflow.org/guide/gpu#limiting_gpu_memory_growth",
    limit: Some("the logical device's memory_limit, or by what was free at its start"),
    runs_compiled_programs: true,
    ..ON_DEVICE
};

const ONNX_RUNTIME: KnownPool = KnownPool {
    name: "ONNX Runtime's pool",
    blocks: Blocks { api: "onnxruntime.OrtValue", library: "ONNX Runtime pool", noun: "tensor" },
    files: &[
        Library("libonnxruntime_providers_cuda"),
        Library("libonnxruntime_providers_tensorrt"),
        Library("libonnxruntime_providers_rocm"),
        Library("libonnxruntime_providers_migraphx"),
    ],
    advice: "The pool keeps freed blocks that later tensors don't fit. Pad inputs to a few sizes",
    cures: &[Cure {
        apis: &["cu", "hip"],
        empties: true,
        text: "give runs the option memory.enable_memory_arena_shrinkage",
    }],
    link: "https://onnxruntime.ai/docs/get-started/with-c.html",
    runs_compiled_programs: true,
    can_be_bypassed: true,
    ..ON_DEVICE
};

const RMM: KnownPool = KnownPool {
    name: "RMM's pool",
    blocks: Blocks { api: "rmm.DeviceBuffer", library: "RMM pool", noun: "buffer" },
    files: &[Library("librmm"), Package("rmm")],
    advice: "The pool keeps freed blocks that later buffers don't fit. Give it a larger initial \
                 size, or use CudaAsyncMemoryResource",
    link: "https://docs.rapids.ai/api/rmm/stable/",
    can_be_bypassed: true,
    ..ON_DEVICE
};

/// What `--no-pools` sets. CuPy has no variable. PyTorch's pool stays on, and so does TensorFlow's,
/// since each of its other allocators stops some programs.
/// Numba has no pool, but a queue of arrays that wait to be freed.
pub const SWITCHES: [(&str, &str); 3] = [
    (NO_POOLS, "1"),
    ("XLA_PYTHON_CLIENT_ALLOCATOR", "platform"),
    ("NUMBA_CUDA_MAX_PENDING_DEALLOCS_COUNT", "0"),
];

/// For a hook's constant, so that a wrong name does not compile.
pub const fn place_of(name: &str) -> usize {
    const fn is_same(one: &[u8], other: &[u8]) -> bool {
        match (one, other) {
            ([a, one @ ..], [b, other @ ..]) => *a == *b && is_same(one, other),
            _ => one.is_empty() && other.is_empty(),
        }
    }
    let mut place = 0;
    while !is_same(POOLS[place].name.as_bytes(), name.as_bytes()) {
        place += 1;
    }
    place
}

/// Whether a variable says if a pool is on.
pub fn is_pool_switch(name: &str) -> bool {
    POOLS.iter().any(|pool| pool.switch.is_some_and(|switch| switch.0 == name))
}

impl KnownPool {
    /// The same code, where it is given pinned memory.
    const fn for_pinned(
        self,
        name: &'static str,
        library: &'static str,
        noun: &'static str,
    ) -> Self {
        let blocks = Blocks { library, noun, ..self.blocks };
        let advice = "The pool keeps freed blocks that later ones don't fit. Copy in fewer sizes";
        let Self { files, link, can_be_bypassed, .. } = self;
        Self { name, blocks, files, advice, link, can_be_bypassed, ..ON_HOST }
    }

    /// The pool whose blocks are reported under this library's name.
    pub fn with_blocks(library: &str) -> Option<(&'static Self, &'static Blocks)> {
        POOLS.iter().map(|pool| (pool, &pool.blocks)).find(|it| it.1.library == library)
    }

    /// The pool that calls `api` by way of these files, innermost first.
    pub fn behind<'a>(
        api: &str,
        mut files: impl Iterator<Item = &'a str>,
    ) -> Option<&'static Self> {
        let caller = files.find(|file| !RELAYS.iter().any(|relay| relay.has(file)))?;
        POOLS.iter().find(|pool| pool.apis.contains(&api) && pool.is_in(caller))
    }

    /// The pool whose own code makes this API's objects for its blocks.
    pub fn making(api: &str) -> Option<&'static Self> {
        POOLS.iter().find(|pool| pool.makes == Some(api))
    }

    /// Whether this file has the code that takes its memory.
    pub fn is_in(&self, path: &str) -> bool {
        self.files.iter().any(|files| files.has(path))
    }

    /// For a reserve that grows while its blocks are not seen, though they usually are.
    pub fn advice_if_unseen(&self) -> Option<&'static str> {
        self.switch.filter(|switch| SWITCHES.contains(switch)).map(|_| TURN_IT_OFF)
    }

    /// For a reserve that grows by calls of `api`.
    pub fn advice(&self, api: &str, is_emptied: bool) -> String {
        let applies = |cure: &&Cure| {
            cure.apis.iter().any(|start| api.starts_with(start)) && !(cure.empties && is_emptied)
        };
        let cures = self.cures.iter().filter(applies);
        cures.fold(self.advice.to_owned(), |all, cure| format!("{all}, or {}", cure.text))
    }

    pub fn is_on(&self, environment: &BTreeMap<String, String>) -> bool {
        self.is_on_with(|name| environment.get(name).cloned())
    }

    pub fn is_on_with(&self, variable: impl Fn(&str) -> Option<String>) -> bool {
        self.switch.is_none_or(|(name, off)| variable(name).is_none_or(|it| !it.starts_with(off)))
    }
}
