//! `gputrack bundle` with a reproducer, a table of versions and attachments.

use crate::harness::Lab;
use crate::tool::{assert_has, assert_lacks};
use gputrack_report::{FrameRole, Report};

fn unpack(lab: &Lab) -> String {
    lab.run("tar").args("xzf leak.tar.gz").native().succeeded();
    lab.read("gputrack-report/report.md")
}

#[test]
fn the_vendor_gets_the_calls_the_versions_and_none_of_the_users_folders() {
    let lab = Lab::new();
    lab.program("sweep/groups.c", "");
    lab.nccl_folder("private-old", 9, 0);
    lab.nccl_folder("private-broken", 8, -1);
    let program = format!("./groups 50 {}", lab.nccl_folder("private-new", 10, 160));
    lab.gputrack(&format!("run -o run {program}")).exits(0);
    lab.gputrack(&format!("repro -o repro {program}")).exits(0);
    lab.gputrack("sweep -o sweep --with private-old private-new private-broken -- repro/repro")
        .exits(0);
    lab.write("logs/notes.txt", b"as it is \xff");
    lab.gputrack("bundle run --repro repro --sweep sweep --attach logs/notes.txt -o leak.tar.gz")
        .exits(0);

    let text = unpack(&lab);
    for part in [
        "CHECK(ncclGroupStart()); CHECK(ncclGroupEnd());",
        "It needs no new threads",
        "| NCCL 2.10 | ncclGroupEnd | +160 B per call | DIR",
        "First bad: NCCL 2.10; the last good is NCCL 2.9",
        "nothing taken out: attachments/notes.txt",
    ] {
        assert_has(&text, part);
    }
    assert_eq!(
        std::fs::read(lab.path("gputrack-report/attachments/notes.txt")).unwrap(),
        b"as it is \xff"
    );
    for file in ["report.md", "versions.json", "repro/Makefile", "repro/repro.c"] {
        assert_lacks(&lab.read(&format!("gputrack-report/{file}")), "private");
    }
    let make = lab.run("make").args("-C gputrack-report/repro");
    make.arg(format!("LIBDIRS={}", lab.path("private-new").display())).native().succeeded();
    lab.run(lab.path("gputrack-report/repro/repro"))
        .native()
        .exits(0)
        .prints("growth: +176.0 B per cycle");
}

#[test]
fn the_frameworks_wheel_is_named_unless_it_was_installed_after_the_run() {
    let lab = Lab::new();
    lab.gputrack("run -o run demo/fft_loop").exits(0);
    let mut report: Report = lab.load("run");
    let caller = report.findings[0].stacks[0].frames.iter_mut().find(|f| f.role == FrameRole::User);
    caller.unwrap().module =
        Some(lab.path("site-packages/torch/lib/libtorch.so").display().to_string());
    let record = "site-packages/torch-2.11.0+cu130.dist-info/RECORD";
    lab.write(record, "torch/lib/libtorch.so,,\n");
    lab.save("framework", &report);
    lab.gputrack("bundle framework -o leak.tar.gz").exits(0);
    assert_has(&unpack(&lab), "| torch | 2.11.0+cu130 | makes the call |");

    let earlier = std::fs::File::open(lab.path("framework")).unwrap();
    earlier.set_modified(std::time::UNIX_EPOCH).unwrap();
    lab.gputrack("bundle framework -o leak.tar.gz").exits(0);
    assert_lacks(&unpack(&lab), "2.11.0");
}

#[test]
fn what_does_not_belong_or_is_not_there_is_named() {
    let lab = Lab::new();
    lab.gputrack("repro -o repro demo/fft_loop").exits(0);
    lab.gputrack("run -o run demo/event_loop").exits(0);
    let bundle = |options: &str| lab.gputrack(&format!("bundle run -o leak.tar.gz {options}"));
    bundle("--repro repro").exits(2).says("under cufftPlanMany, which this report does not have");
    bundle("--repro demo").exits(2).says("which `gputrack repro` writes");
    bundle("--sweep demo").exits(2).says("which `gputrack sweep` writes");
    bundle("--attach nothing").exits(2).says("cannot read nothing");
    bundle("--attach repro/repro.c --attach repro/repro.c").exits(2).says("two files would be");
    assert!(!lab.path("leak.tar.gz").exists());
}
