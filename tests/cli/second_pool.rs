//! A pool takes one hook and one table row. This builds a copy of gputrack that has a made-up one.

use crate::harness::{Lab, available, source, wheels};
use crate::tool::{assert_has, json_of, line_marked};
use gputrack_stubs::CUDA_LOSING_ONCE;
use serde_json::json;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const ROW: &str = r#"KnownPool {
    name: "Acme's pool",
    blocks: Blocks { api: "acme.Grid", library: "Acme pool", noun: "grid" },
    files: &[Library("libacme_pool")], advice: "Trim the pool", link: "https://example.org",
    ..ON_DEVICE
},"#;

fn insert_after(file: &Path, anchor: &str, text: &str) {
    let old = fs::read_to_string(file).unwrap();
    assert!(old.contains(anchor), "{anchor}");
    fs::write(file, old.replacen(anchor, &format!("{anchor}{text}"), 1)).unwrap();
}

/// The copy stays, so that only the first run builds the dependencies.
fn build_with_the_pool() -> PathBuf {
    let copy = Path::new(env!("CARGO_TARGET_TMPDIR")).join("second-pool");
    fs::create_dir_all(&copy).unwrap();
    let succeed = |command: &mut Command| {
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    };
    let parts =
        "Cargo.toml Cargo.lock build.rs apis cuda_stubs docs include ledger report shim src";
    succeed(Command::new("rm").current_dir(&copy).arg("-rf").args(parts.split(' ')));
    let mut cp = Command::new("cp");
    succeed(cp.current_dir(env!("CARGO_MANIFEST_DIR")).arg("-a").args(parts.split(' ')).arg(&copy));

    insert_after(&copy.join("apis/src/pools.rs"), "POOLS: &[KnownPool] = &[", ROW);
    let hooks = copy.join("shim/src/hooks");
    fs::copy(source("pools/made_up_hook.rs"), hooks.join("acme.rs")).unwrap();
    insert_after(&hooks.join("mod.rs"), "mod allocator;", "mod acme;");
    insert_after(
        &hooks.join("mod.rs"),
        "pytorch::router(dynamic))",
        ".or_else(|| acme::router(dynamic))",
    );

    let cargo = |package: &str| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(&copy).args([
            "build",
            "--locked",
            "--target-dir",
            "target",
            "-p",
            package,
        ]);
        cargo
    };
    succeed(&mut cargo("gputrack-shim"));
    succeed(
        cargo("gputrack").env("GPUTRACK_PREBUILT_SHIM", copy.join("target/debug/libgputrack.so")),
    );
    copy.join("target/debug/gputrack")
}

#[test]
fn a_second_pools_leak_is_right_in_every_command() {
    let python = wheels("python-newest").join("bin/python3");
    if !available(&python) {
        return;
    }
    let (lab, built) = (Lab::new(), build_with_the_pool());
    let flags = "-DREPORT=\"acme_report\"";
    lab.library("libacme_events.so", "pools/libc10.c", flags);
    let flags = format!("{flags} -DREPORTS -lacme_events -L{CUDA_LOSING_ONCE} -lcudart");
    let pool = lab.library("libacme_pool.so", "pools/pool.c", &flags);
    lab.write("site-packages/acme/__init__.py", fs::read(source("pools/framework.py")).unwrap());
    let command =
        |words: &str| lab.run(&built).args(words).env("XDG_CACHE_HOME", lab.path("cache"));
    let gputrack = |words: &str| command(words).native();
    let packages =
        [lab.path("site-packages"), Path::new(env!("CARGO_MANIFEST_DIR")).join("python")];
    for (folder, job) in [
        ("healthy", "healthy"),
        ("leaking", "in_regions"),
        ("both", "healthy"),
        ("both", "in_regions"),
    ] {
        let run = command(&format!("run --keep-ledger -o {folder} --")).arg(&python);
        let run = run.arg(source("pools/jobs.py")).args("acme").arg(job).env("POOL", &pool);
        run.env("PYTHONPATH", std::env::join_paths(&packages).unwrap()).native().succeeded();
    }

    let line = line_marked("pools/jobs.py", "in_regions");
    for input in ["leaking", "both", "leaking --last 1h"] {
        gputrack(&format!("report {input} --format json -o report.json")).exits(0);
        let report = json_of(&lab.path("report.json"));
        let first = &report["findings"][0];
        let facts = ["api", "device", "verdict", "owner", "per_call"].map(|field| &first[field]);
        assert_eq!(json!(facts), json!(["acme.Grid", 0, "growing", "application", 1048576.0]));
        assert_eq!(
            (&first["regions"][0]["name"], &report["pools"][0]["name"]),
            (&json!("step"), &json!("Acme's pool"))
        );
    }
    for format in ["text", "markdown", "html"] {
        let page = gputrack(&format!("report leaking --format {format}"));
        page.prints("1 leak").prints(&format!("grids made at jobs.py:{line}"));
    }
    for format in ["text", "json", "junit", "sarif", "github"] {
        gputrack(&format!("check leaking --format {format}")).exits(1).prints("acme.Grid");
    }
    gputrack("check healthy --strict").exits(0);
    gputrack("check leaking --allow acme.Grid").exits(0);
    gputrack("check leaking --strict --baseline leaking").exits(0);
    gputrack("check leaking --baseline healthy").exits(1);
    gputrack("diff healthy leaking").exits(1).prints("new acme.Grid");
    gputrack("diff leaking healthy").exits(0).prints("fixed acme.Grid");
    gputrack("suppress leaking --format lsan").exits(0);
    gputrack("bundle leaking -o leak.tar.gz").exits(0);
    lab.run("tar").args("xzf leak.tar.gz").native().succeeded();
    assert_has(&lab.read("gputrack-report/report.md"), "acme.Grid keeps 1.0 MiB");
}
