//! The Python package, with the command under test in it.

use crate::harness::{Lab, available, wheels};
use crate::pytest::packages;
use crate::tool::GPUTRACK;
use gputrack_ledger::options;
use std::fs;

#[test]
fn a_fresh_environment_gets_the_command_the_header_the_module_and_the_plugin() {
    let hatchling = wheels("pytest").join("bin/hatchling");
    let Some(pytests) = packages("pytest").filter(|_| available(&hatchling)) else { return };
    let lab = Lab::new();
    lab.write("prefix/bin/gputrack", "");
    lab.run("strip").arg(GPUTRACK).args("-o prefix/bin/gputrack").native().succeeded();
    lab.gputrack("generate prefix/share").exits(0);
    let build = lab.run("env").args("-C").arg(env!("CARGO_MANIFEST_DIR")).arg(hatchling);
    let build = build.args("build -t wheel -d").arg(lab.path("dist"));
    let build = build.env("PYTHONDONTWRITEBYTECODE", "1");
    build.env("GPUTRACK_WHEEL_PREFIX", lab.path("prefix")).native().succeeded();
    let wheel = fs::read_dir(lab.path("dist")).unwrap().next().unwrap().unwrap().path();

    let python = || lab.run("/usr/bin/python3");
    python().args("-m venv --without-pip env").native().succeeded();
    let install = python().args("-m pip --python env/bin/python install --no-index");
    install.arg(wheel).native().succeeded();
    for file in ["include/gputrack.h", "share/man/man1/gputrack.1"] {
        assert!(lab.path("env").join(file).exists(), "{file}");
    }

    // The environment is not activated, so the plugin must find its own command.
    lab.library("libfoo.so", "pytest/libfoo.c", "");
    lab.write("pytest.ini", "[pytest]\naddopts = --gputrack");
    lab.write(
        "test_it.py",
        "import ctypes, gputrack, pathlib\n\
         assert pathlib.Path(gputrack.__file__).with_name('py.typed').exists()\n\
         def test_it():\n    \
             with gputrack.region('step'): ctypes.CDLL('./libfoo.so').foo_keep()\n",
    );
    let run = lab.run(lab.path("env/bin/python")).args("-m pytest test_it.py");
    let run = run.env("PYTHONPATH", pytests).env("XDG_CACHE_HOME", lab.path("cache"));
    let outcome = run.env(options::LIBRARY, "libfoo:foo").native();
    outcome.exits(1).prints("keeps 600 B of host memory on each of 40 repeats at test_it.py:4");
}
