//! OpenGL and EGL, on Mesa's software driver.

use crate::harness::{FindingChecks, Lab, ReportChecks, available};
use gputrack_report::Resource::Handle;
use gputrack_report::{Owner, Report};

const MESA: &str = "/usr/share/glvnd/egl_vendor.d/50_mesa.json";

/// The run must print what it does without the shim.
fn check(cycles: &str, check: impl Fn(&Report)) {
    if available(MESA) && available("/usr/include/EGL/egl.h") {
        let lab = Lab::new();
        let run = lab.run(lab.program("real/opengl.c", "-lEGL -lGL")).args(cycles);
        let run = run.env("__EGL_VENDOR_LIBRARY_FILENAMES", MESA).env("LIBGL_ALWAYS_SOFTWARE", "1");
        check(&run.env("MESA_SHADER_CACHE_DISABLE", "true").same_as_native().succeeded().report());
    }
}

#[track_caller]
fn assert_a_texture_is_forgotten_each_time(report: &Report) {
    let textures = report.finding("glGenTextures", Handle).assert_grows_about(1.0, 1e-9);
    assert_eq!(textures.key.handle_type.as_deref(), Some("texture"));
    let pixels = report.host("glTexImage2D").assert_owner(Owner::Application);
    assert_eq!(pixels.caused_by.as_ref(), Some(&textures.key));
    assert!(pixels.per_call >= 32.0 * 32.0 * 4.0, "{}", pixels.line());
    assert!(report.growing().all(|finding| finding.owner != Owner::Library));
}

#[test]
fn a_forgotten_texture_per_frame_is_the_applications() {
    for cycles in ["forget_texture:100", "forget_texture:100 stop:1"] {
        check(&format!("start:1 {cycles}"), |report| {
            assert_a_texture_is_forgotten_each_time(report);
            for finding in report.growing() {
                finding.assert_owner(Owner::Application);
            }
        });
    }
}

#[test]
fn frames_that_delete_their_textures_are_clean() {
    check("start:1 frame:100 texture_by_address:100 stop:1", |report| {
        report.assert_clean();
        assert_eq!((report.calls("glGenTextures"), report.calls("glDrawArrays")), (201, 100));
    });
}

#[test]
fn functions_that_are_found_by_address_are_watched() {
    check("start:1 forget_texture_by_address:100", assert_a_texture_is_forgotten_each_time);
}

#[test]
fn textures_end_with_the_last_context_that_shares_them() {
    check("start:1 own_context:30", |report| {
        assert!(report.growing().all(|finding| finding.key.resource != Handle));
    });
    check("start:1 shared_context:30", assert_a_texture_is_forgotten_each_time);
}
