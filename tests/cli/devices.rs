//! Two devices' findings stay apart.

use crate::harness::Lab;
use gputrack_report::{Report, Resource};
use gputrack_stubs::CUDA_LOSING_ONCE;

fn growth(report: &Report) -> Vec<(Option<u32>, u64)> {
    let on_devices = report.growing().filter(|finding| finding.key.resource == Resource::Device);
    on_devices.map(|finding| (finding.key.device, finding.total())).collect()
}

#[test]
fn each_device_has_a_finding_of_its_own() {
    let lab = Lab::new();
    lab.program("pools/devices.c", &format!("-L{CUDA_LOSING_ONCE} -lcudart"));
    for (folder, sizes) in [("first", "5000 0"), ("second", "0 5000"), ("both", "5000 9000")] {
        lab.gputrack(&format!("run -o {folder} ./devices {sizes}")).exits(0);
        lab.gputrack(&format!("run -o all ./devices {sizes}")).exits(0);
    }
    assert_eq!(growth(&lab.load("second")), [(Some(1), 500_000)]);
    for folder in ["both", "all"] {
        assert_eq!(growth(&lab.load(folder)), [(Some(1), 900_000), (Some(0), 500_000)]);
    }
    lab.gputrack("diff first second").exits(1).prints("new cudaMalloc on device 1");
    lab.gputrack("check second --baseline first").exits(1);

    // A baseline that knows no devices is compared with their sum.
    let mut whole = lab.load("both");
    whole.findings.retain(|finding| finding.key.device != Some(0));
    for finding in whole.findings.iter_mut().filter(|finding| finding.key.device.is_some()) {
        (finding.key.device, finding.per_call) = (None, 7000.0);
    }
    lab.save("whole", &whole);
    lab.gputrack("check both --baseline whole").exits(0);
}

#[test]
fn a_teardown_that_chooses_the_device_for_each_release_hides_no_growth() {
    let lab = Lab::new();
    lab.program("pools/guarded_teardown.c", &format!("-L{CUDA_LOSING_ONCE} -lcudart"));
    for (way, expected) in [("keep", &[(Some(0), 200 * 4096)][..]), ("drop", &[])] {
        lab.gputrack(&format!("run -o {way} ./guarded_teardown {way}")).exits(0);
        assert_eq!(growth(&lab.load(way)), expected);
    }
}
