//! Reads function prototypes from the vendors' headers, through the C preprocessor.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::families::{FAMILIES, Family, base_name};

const FETCHED_HEADERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/vendor-headers");
const FETCHED: &str = "cuda.h cuda_runtime_api.h cufftXt.h cublas_v2.h cublasXt.h cublasLt.h \
    cusolverDn.h cusolverSp.h cusolverRf.h cusolverMg.h cusolverSp_LOWLEVEL_PREVIEW.h cusparse.h \
    curand.h cudnn.h nvrtc.h nvJitLink.h nccl.h npp.h nvjpeg.h nvml.h cutensor.h cutensorMg.h \
    ffnvcodec/dynlink_nvcuvid.h ffnvcodec/nvEncodeAPI.h ur_api.h rocsparse/rocsparse.h";
const SYSTEM: &str = "CL/cl_ext.h CL/cl_gl.h CL/cl_egl.h clFFT.h hip/hip_runtime_api.h \
    level_zero/ze_api.h vulkan/vulkan_core.h EGL/egl.h EGL/eglext.h GL/gl.h GL/glx.h";

#[derive(Clone, Debug, Default)]
pub struct Parameter {
    /// Without `const`, `struct` and spaces: `void**`.
    pub c_type: String,
    pub name: String,
    pub is_const: bool,
    /// The type as C spells it, unless it is plainly a pointer.
    pub by_value: Option<String>,
}

pub struct Prototype {
    pub family: &'static Family,
    pub symbol: String,
    pub returns: String,
    /// In the order in which they are declared, until `convention::arrange` has seen them.
    pub parameters: Vec<Parameter>,
}

/// AMD's headers clash with NVIDIA's in a few names, so only the preprocessor can take all.
#[derive(Clone, Copy)]
pub enum Headers {
    All,
    Amd,
    Others,
}

impl Headers {
    /// Whether a header or a function is among these.
    pub fn has(self, name: &str) -> bool {
        let is_amds = base_name(name).starts_with("hip") || name.starts_with("roc");
        matches!((self, is_amds), (Self::All, _) | (Self::Amd, true) | (Self::Others, false))
    }
}

/// Whether every header is here. Says so if not, which in CI is a failure.
pub fn have_headers() -> bool {
    let missing = |folder, list: &'static str| {
        list.split(' ').find(|header| !Path::new(folder).join(header).exists())
    };
    let Some(header) = missing(FETCHED_HEADERS, FETCHED).or(missing("/usr/include", SYSTEM)) else {
        return true;
    };
    let message = format!("{header} is missing: see scripts/fetch-vendor-headers");
    assert!(!std::env::var("CI").is_ok_and(|ci| ci == "true"), "{message}");
    writeln!(std::io::stderr(), "skipped: {message}").unwrap();
    false
}

/// Runs the C compiler on `source`, after the headers.
pub fn compile(action: &str, wanted: Headers, source: &str) -> String {
    let headers =
        ["stdbool.h", "omp.h"].into_iter().chain(FETCHED.split(' ')).chain(SYSTEM.split(' '));
    let headers = headers.filter(|header| wanted.has(header));
    let includes = String::from_iter(headers.map(|header| format!("#include <{header}>\n")));
    let mut cc = Command::new("cc")
        .args([
            action,
            "-P",
            "-w",
            "-xc",
            "-",
            "-o-",
            "-I",
            FETCHED_HEADERS,
            "-D__HIP_PLATFORM_AMD__",
        ])
        .args(["-DCL_TARGET_OPENCL_VERSION=300", "-DCUSPARSE_ENABLE_EXPERIMENTAL_API"])
        .args(["-DGL_GLEXT_PROTOTYPES", "-DGLX_GLXEXT_PROTOTYPES", "-DEGL_EGLEXT_PROTOTYPES"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("cc");
    cc.stdin.take().unwrap().write_all((includes + source).as_bytes()).unwrap();
    let output = cc.wait_with_output().unwrap();
    assert!(output.status.success(), "cc failed");
    String::from_utf8(output.stdout).unwrap()
}

pub fn read_all() -> Vec<Prototype> {
    let text = compile("-E", Headers::All, "");
    let code = Vec::from_iter(text.lines().filter(|line| !line.starts_with('#'))).join(" ");
    // The video codecs' functions are declared as types, or under other names than in their table.
    let code =
        code.replace("typedef CUresult tcuvid", "CUresult cuvid").replace(" NvEnc", " nvEnc");
    let code = code.replace("nvEncodeAPI", "NvEncodeAPI");
    outside(&code, '{', '}').split(';').filter_map(parse).collect()
}

/// The text without what is in brackets. A function's body leaves a `typedef` behind, so that its
/// head is skipped: an inline function is not exported.
fn outside(text: &str, open: char, close: char) -> String {
    let (mut kept, mut depth) = (String::new(), 0);
    for c in text.chars() {
        if c == open {
            depth += 1;
        } else if c == close {
            depth -= 1;
            kept += if depth == 0 && close == '}' { " typedef;" } else { "" };
        } else if depth == 0 {
            kept.push(c);
        }
    }
    kept
}

fn parse(declaration: &str) -> Option<Prototype> {
    if declaration.contains("typedef") {
        return None;
    }
    declaration.match_indices('(').find_map(|(at, _)| {
        let head = parameter(&outside(&declaration[..at], '(', ')').replace("__attribute__", ""));
        declaration[..at].trim_end().ends_with(&head.name).then_some(())?;
        let family = FAMILIES.iter().rfind(|family| family.has_function(&head.name))?;
        let list = outside(declaration[at + 1..].rsplit_once(')')?.0, '(', ')');
        let parameters = list.split(',').map(parameter).collect();
        Some(Prototype { family, symbol: head.name, returns: head.c_type, parameters })
    })
}

fn parameter(text: &str) -> Parameter {
    let spaced = text.replace('*', " * ");
    let mut words = Vec::from_iter(spaced.split_whitespace());
    let is_const = words.contains(&"const");
    words.retain(|word| !matches!(*word, "const" | "extern"));
    let name = words.pop_if(|word| *word != "*").unwrap_or_default().to_owned();
    let by_value = Some(words.join(" ")).filter(|it| !it.is_empty() && !text.contains(['*', '[']));
    words.retain(|word| !matches!(*word, "struct" | "enum"));
    Parameter { c_type: words.concat(), name, is_const, by_value }
}
