//! Lists the stand-ins, and builds them with the target's C compiler.

mod tree;

use std::path::PathBuf;
use tree::{Library, Tree};

const LOSES_1200: &[&str] = &["VERSION=7000", "LOST_BLOCKS=6", "LOST_SIZE=200"];
const LOSES_1152: &[&str] = &["VERSION=7050", "LOST_BLOCKS=4", "LOST_SIZE=288"];
const LOSES_ONCE: &[&str] = &["VERSION=8000", "LOST_BLOCKS=6", "LOST_SIZE=200", "LOST_ONCE=1"];

fn main() {
    for folder in ["cuda", "demo", "hip", "include", "level_zero", "opencl"] {
        println!("cargo::rerun-if-changed={folder}");
    }
    let mut tree = Tree::new(PathBuf::from(std::env::var_os("OUT_DIR").unwrap()));
    demo(&mut tree);
    tree.embed("demo.rs");

    cuda_toolkits(&mut tree);
    opencl(&mut tree);
    hip_and_level_zero(&mut tree);
    for header in std::fs::read_dir("include").unwrap() {
        let header = header.unwrap().path();
        tree.add_file(header.to_str().unwrap(), &header.canonicalize().unwrap());
    }
    tree.embed("others.rs");
}

fn cudart<'a>(folder: &'a str, soname: &'a str, release: &'a str) -> Library<'a> {
    Library {
        folder,
        soname,
        release,
        exports: "cu*; __cuda*",
        sources: &["cuda/runtime.c"],
        searches: Some("driver"),
        ..Library::default()
    }
}

fn cufft<'a>(folder: &'a str, soname: &'a str, release: &'a str) -> Library<'a> {
    Library { exports: "cufft*", sources: &["cuda/cufft.c"], ..cudart(folder, soname, release) }
}

/// Plain C throughout, so that the demo runs where there is no libstdc++.
fn demo(tree: &mut Tree) {
    tree.library(Library {
        folder: "driver",
        soname: "libcuda.so.1",
        exports: "cu*",
        sources: &[
            "cuda/driver_contexts.c",
            "cuda/driver_current.c",
            "cuda/driver_objects.c",
            "cuda/driver_lookup.c",
        ],
        ..Library::default()
    });
    tree.library(cudart("demo", "libcudart.so.7.0", ".28"));
    tree.library(Library { defines: LOSES_1200, ..cufft("demo", "libcufft.so.7.0", ".28") });
    tree.program("demo", "fft_loop", &["demo/libcufft.so.7.0.28", "demo/libcudart.so.7.0.28"]);
    tree.program("demo", "event_loop", &["demo/libcudart.so.7.0.28"]);
    for source in ["fft_loop.c", "event_loop.c", "train_loop.py", "site-packages/toy.py"] {
        let path = format!("demo/{source}");
        tree.add_file(&path, &std::fs::canonicalize(&path).unwrap());
    }
}

fn cuda_toolkits(tree: &mut Tree) {
    tree.placeholder("libstdc++.so.6", "cuda/operator_new.c");
    for (version, release, loses) in
        [("7.0", ".28", LOSES_1200), ("7.5", ".18", LOSES_1152), ("8.0", ".44", LOSES_ONCE)]
    {
        let folder = format!("cuda-{version}/lib64");
        tree.library(cudart(&folder, &format!("libcudart.so.{version}"), release));
        tree.library(Library {
            defines: &[loses, &["USE_OPERATOR_NEW"]].concat(),
            needs: &["libstdc++.so.6"],
            ..cufft(&folder, &format!("libcufft.so.{version}"), release)
        });
    }
    tree.archive("cuda-8.0/lib64/libcudart_static.a", "cuda/runtime.c");
}

fn opencl(tree: &mut Tree) {
    let loader = Library {
        soname: "libOpenCL.so.1",
        release: ".0.0",
        exports: "cl*",
        sources: &["opencl/loader.c"],
        ..Library::default()
    };
    let runtime = Library { exports: "clIcd*", ..Library::default() };

    let folder = "fpga/lib";
    tree.library(Library { folder, defines: &["RUNTIME=\"libalteracl.so\""], ..loader });
    let sources = &["opencl/runtime.c", "opencl/needs_signals.c"];
    tree.library(Library { folder, soname: "libalteracl.so", sources, ..runtime });

    let (system, sdk) = ("amd-system/lib", "amd-sdk/lib");
    for folder in [system, sdk] {
        tree.library(Library { folder, defines: &["RUNTIME=\"libamdocl64.so\""], ..loader });
        tree.library(Library {
            folder,
            soname: "libamdocl64.so",
            sources: &["opencl/runtime.c", "opencl/needs_compiler.c"],
            searches: Some(system),
            ..runtime
        });
    }
    tree.library(Library {
        folder: system,
        soname: "libamdocl12cl64.so",
        exports: "acl*",
        sources: &["opencl/compiler.c"],
        ..Library::default()
    });
}

fn hip_and_level_zero(tree: &mut Tree) {
    let mut add = |folder, soname, release, exports, source, needs: &[&str]| {
        let sources = &[source];
        let plain = Library::default();
        tree.library(Library { folder, soname, release, exports, sources, needs, ..plain });
    };
    let (hip, rocfft) = ("rocm/lib/libamdhip64.so.6.2.60204", "rocm/lib/librocfft.so.0.1.60204");
    add("rocm/lib", "libamdhip64.so.6", ".2.60204", "hip*", "hip/runtime.c", &[]);
    add("rocm/lib", "librocfft.so.0", ".1.60204", "rocfft_*", "hip/rocfft.c", &[hip]);
    add("rocm/lib", "libhipfft.so.0", ".1.60204", "hipfft*", "hip/hipfft.c", &[rocfft]);
    add("level-zero/lib", "libze_loader.so.1", ".17.6", "ze*", "level_zero/loader.c", &[]);
}
