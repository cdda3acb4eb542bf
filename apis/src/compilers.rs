//! The compilers that run inside a program, and what keeps each from compiling again and again.

use crate::files::Files::{self, Library, Module, Package};

/// The types of the handles that hold compiled code.
pub const CODE: [&str; 4] = ["module", "library", "program", "kernel"];

#[derive(Debug, PartialEq)]
pub struct Compiler {
    pub name: &'static str,
    pub seen_by: SeenBy,
    pub advice: &'static str,
    pub link: &'static str,
}

#[derive(Debug, PartialEq)]
pub enum SeenBy {
    /// The files that load its code onto the GPU, and those that run only while it compiles.
    Frames { loading: &'static [Files], compiling: &'static [Files] },
    /// The GPU call that compiles.
    Call(&'static str),
}

/// One that is built on another comes before it.
pub const COMPILERS: &[Compiler] = &[
    Compiler {
        name: "torch.compile",
        seen_by: SeenBy::Frames {
            loading: &[Package("torch._inductor")],
            compiling: &[
                Module("torch._dynamo", "convert_frame"),
                Module("torch._dynamo", "symbolic_convert"),
                Module("torch._inductor", "compile_fx"),
                Module("torch._inductor", "graph"),
            ],
        },
        advice: "Call torch.compile once, outside the loop, with dynamic=True if shapes change. \
                 TORCH_LOGS=recompiles says why it compiles",
        link: "https://docs.pytorch.org/docs/stable/compile/programming_model.recompilation.html",
    },
    Compiler {
        name: "JAX",
        seen_by: SeenBy::Frames {
            loading: &[Package("jax"), Library("xla_cuda_plugin")],
            compiling: &[Module("jax._src", "compiler"), Module("jax._src.interpreters", "mlir")],
        },
        advice: "Pad inputs to a few shapes, keep static arguments fixed, and call jax.jit outside \
                 the loop. JAX_EXPLAIN_CACHE_MISSES=1 says why it compiles",
        link: "https://docs.jax.dev/en/latest/debugging/slow_tracing_compilation.html",
    },
    Compiler {
        name: "Triton",
        seen_by: SeenBy::Frames {
            loading: &[Package("triton")],
            compiling: &[Package("triton.compiler")],
        },
        advice: "Pass a value that changes as a plain argument, and not as a tl.constexpr",
        link: "https://triton-lang.org/main/python-api/generated/triton.jit.html",
    },
    Compiler {
        name: "Numba",
        seen_by: SeenBy::Frames {
            loading: &[Package("numba"), Package("numba_cuda")],
            compiling: &[
                Module("numba.core", "compiler_lock"),
                Module("numba_cuda.numba.cuda.core", "compiler_lock"),
            ],
        },
        advice: "Define each kernel once, outside the loop, and pass the values that it captured \
                 as arguments",
        link: "https://nvidia.github.io/numba-cuda/user/globals.html",
    },
    Compiler {
        name: "NVRTC",
        seen_by: SeenBy::Call("nvrtcCompileProgram"),
        advice: ONCE,
        link: "https://docs.nvidia.com/cuda/nvrtc/index.html",
    },
    Compiler {
        name: "OpenCL",
        seen_by: SeenBy::Call("clBuildProgram"),
        advice: ONCE,
        link: "https://registry.khronos.org/OpenCL/sdk/3.0/docs/man/html/clBuildProgram.html",
    },
];

const ONCE: &str = "Compile each source once, and pass a value that changes as a kernel's argument. \
                    Release the code that is no longer used";

impl Compiler {
    pub fn by_name(name: &str) -> Option<&'static Self> {
        COMPILERS.iter().find(|compiler| compiler.name == name)
    }
}
