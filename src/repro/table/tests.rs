//! Holds the tables against the vendors' headers, which a reproducer does without.

use super::{CType, Kind, TABLE};
use std::fmt::Write as _;
use std::io::Write as _;
use std::path::Path;
use std::process::Command;

const NVIDIA_HEADERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/vendor-headers");
/// The runtime's header gives these no typedef.
const PRELUDE: &str = "\
    #include <cufftXt.h>
    typedef enum cudaMemcpyKind cudaMemcpyKind;
    typedef enum cudaStreamCaptureMode cudaStreamCaptureMode;
    typedef enum cudaChannelFormatKind cudaChannelFormatKind;
    typedef enum cudaResourceType cudaResourceType;
    typedef enum cudaTextureAddressMode cudaTextureAddressMode;
    typedef enum cudaTextureFilterMode cudaTextureFilterMode;
    typedef enum cudaTextureReadMode cudaTextureReadMode;
    typedef enum cudaMemAllocationType cudaMemAllocationType;
    typedef enum cudaMemLocationType cudaMemLocationType;
    typedef struct cudaExtent cudaExtent;
    typedef struct cudaMemsetParams cudaMemsetParams;
    typedef struct cudaChannelFormatDesc cudaChannelFormatDesc;
    typedef struct cudaMemPoolProps cudaMemPoolProps;
    typedef struct cudaResourceDesc cudaResourceDesc;
    typedef struct cudaTextureDesc cudaTextureDesc;\n";
/// CUDA 12's, which CUDA 13 no longer declares.
const UNDECLARED: [&str; 3] = ["cuCtxCreate_v2", "cuCtxCreate_v3", "cudaGetDeviceProperties_v2"];

#[test]
fn every_releaser_is_listed() {
    for function in TABLE.functions.values() {
        for releaser in &function.releasers {
            assert!(TABLE.function(releaser).is_some(), "{releaser} of {}", function.name);
        }
    }
    let recipes = TABLE.recipes();
    assert!(recipes.values().all(|recipe| recipe.floats <= gputrack_ledger::trace::MAX_FLOATS));
    assert!(TABLE.functions.keys().all(|&name| recipes.contains_key(name)));
}

fn assertions() -> Result<String, std::fmt::Error> {
    let mut c =
        String::from_iter(TABLE.libraries.iter().map(|l| format!("#include <{}>\n", l.header)));
    c += PRELUDE;
    for (name, value) in TABLE.constants() {
        writeln!(c, "_Static_assert({name} == {value}, \"{name}\");")?;
    }
    for known in &TABLE.types {
        let (name, size) = (known.c_name(), known.size);
        match &known.kind {
            Kind::Struct { fields, rest: rest @ 1.. } => {
                let end = fields.last().map_or(0, |last| last.offset + last.c_type.size());
                writeln!(c, "_Static_assert(sizeof({name}) <= {end} + {rest}, \"{name}\");")
            }
            _ => writeln!(c, "_Static_assert(sizeof({name}) == {size}, \"{name}\");"),
        }?;
    }
    let zero = |c_type: CType| format!("({}){{0}}", c_type.declare(""));
    for function in TABLE.functions.values().filter(|function| !UNDECLARED.contains(&function.name))
    {
        let (name, size) = (function.name, function.returns.size());
        let arguments =
            Vec::from_iter(function.parameters.iter().map(|p| zero(p.c_type))).join(", ");
        writeln!(c, "void call_{name}(void) {{ {name}({arguments}); }}")?;
        writeln!(c, "_Static_assert(sizeof({name}({arguments})) == {size}, \"{name}\");")?;
    }
    Ok(c)
}

#[test]
fn constants_sizes_and_prototypes_are_the_vendors() {
    let needed = [&format!("{NVIDIA_HEADERS}/nccl.h"), "/usr/include/clFFT.h"];
    if let Some(missing) = needed.iter().find(|header| !Path::new(header).exists()) {
        let message = format!("{missing} is missing: see scripts/install-test-deps");
        assert!(!std::env::var("CI").is_ok_and(|ci| ci == "true"), "{message}");
        return writeln!(std::io::stderr(), "skipped: {message}").unwrap();
    }
    let source = tempfile::NamedTempFile::with_suffix(".c").unwrap();
    std::fs::write(&source, assertions().unwrap()).unwrap();
    let output = Command::new("cc")
        .args(["-fsyntax-only", "-DCL_TARGET_OPENCL_VERSION=300", "-isystem", NVIDIA_HEADERS])
        .args([
            "-Werror=incompatible-pointer-types",
            "-Werror=int-conversion",
            "-Wtraditional-conversion",
        ])
        .args(["-Werror=implicit-function-declaration", "-Wno-deprecated-declarations"])
        .arg(source.path())
        .env("LC_ALL", "C")
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stderr);
    // A char is always passed with another width than its own.
    let is_wrong = |line: &&str| {
        let has_other_class = line.contains("than floating") || line.contains("than integer");
        let has_other_width = line.contains("different width") && !line.contains("MemsetD8");
        line.contains(": error") || has_other_class || has_other_width
    };
    assert_eq!(Vec::from_iter(printed.lines().filter(is_wrong)), [""; 0]);
    assert!(output.status.success(), "{printed}");
}
