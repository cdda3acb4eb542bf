//! Every route from a program to a GPU function is seen, once.

use crate::harness::{FindingChecks, Lab, ReportChecks, available, source};
use crate::subjects::PLAN_LOOP;
use gputrack_ledger::options;
use gputrack_report::{Owner, Report, Warning};
use gputrack_stubs::{CUDA_LOSING_1152, CUDA_LOSING_1200, CUDA_LOSING_ONCE, DRIVER};

#[track_caller]
fn assert_sees_200_plans(report: &Report) {
    assert_eq!((report.calls("cufftPlanMany"), report.calls("cufftDestroy")), (200, 200));
    report.host("cufftPlanMany").assert_grows(1200.0, 6.0);
}

#[track_caller]
fn built_with(flags: &str) {
    let lab = Lab::new();
    let program = lab.program(PLAN_LOOP, &format!("-L{CUDA_LOSING_1200} {flags}"));
    assert_sees_200_plans(&lab.run(program).report());
}

#[test]
fn lazy_binding() {
    built_with("-lcufft -Wl,-z,lazy");
}

#[test]
fn immediate_binding() {
    built_with("-lcufft -Wl,-z,now,-z,relro");
}

#[test]
fn without_a_plt() {
    built_with("-lcufft -fno-plt");
}

#[test]
fn not_position_independent() {
    built_with("-lcufft -fno-pie -no-pie");
}

#[test]
fn address_taken_in_a_program_that_is_not_position_independent() {
    built_with("-lcufft -fno-pie -no-pie -DADDRESS_TAKEN");
}

#[test]
fn pointer_in_initialised_data() {
    built_with("-lcufft -DPOINTER_IN_DATA");
}

#[test]
fn linked_by_lld() {
    if available("/usr/bin/ld.lld") {
        built_with("-lcufft -fuse-ld=lld");
    }
}

#[test]
fn dlopen_and_dlsym() {
    built_with("-DLOOK_UP=dlsym(CUFFT,name)");
}

#[test]
fn dlvsym() {
    built_with(r#"-DLOOK_UP=dlvsym(CUFFT,name,"libcufft.so.7.0")"#);
}

#[test]
fn dlsym_in_the_global_scope() {
    built_with("-Wl,--no-as-needed -lcufft -DLOOK_UP=dlsym(RTLD_DEFAULT,name)");
    built_with("-Wl,--no-as-needed -lcufft -DLOOK_UP=dlsym(RTLD_NEXT,name)");
}

#[track_caller]
fn in_a_plugin(mode: &str, sources: &str, steps: &str) {
    let lab = Lab::new();
    let plugin = lab.library("libplugin.so", sources, &format!("-L{CUDA_LOSING_1200} -lcufft"));
    let host = lab.program("binding/plugin_host.c", &format!("-DMODE={mode}"));
    let report = lab.run(host).arg(steps).arg(plugin).report();
    assert_sees_200_plans(&report);
}

#[test]
fn local_plugin() {
    in_a_plugin("RTLD_LOCAL|RTLD_LAZY", "binding/plan_step.c", "200");
    in_a_plugin("RTLD_LOCAL|RTLD_NOW", "binding/plan_step.c", "200");
}

#[test]
fn deepbind_plugin() {
    in_a_plugin("RTLD_DEEPBIND|RTLD_LAZY", "binding/plan_step.c", "200");
    in_a_plugin("RTLD_DEEPBIND|RTLD_NOW", "binding/plan_step.c", "200");
}

#[test]
fn constructor_of_a_plugin() {
    in_a_plugin("RTLD_NOW", "binding/steps_at_load.c binding/plan_step.c", "0");
}

#[test]
fn constructor_of_a_linked_library() {
    let lab = Lab::new();
    let sources = "binding/steps_at_load.c binding/plan_step.c";
    lab.library("libearly.so", sources, &format!("-L{CUDA_LOSING_1200} -lcufft"));
    let host = lab.program("binding/plugin_host.c", "-DMODE=0 -Wl,--no-as-needed -learly");
    assert_sees_200_plans(&lab.run(host).arg("0").report());
}

#[test]
fn two_versions_in_one_process_each_keep_their_callers() {
    for mode in ["RTLD_LOCAL", "RTLD_GLOBAL"] {
        let lab = Lab::new();
        for (name, toolkit) in [("libold.so", CUDA_LOSING_1200), ("libnew.so", CUDA_LOSING_1152)] {
            lab.library(name, "binding/plan_step.c", &format!("-L{toolkit} -lcufft"));
        }
        let host = lab.program("binding/plugin_host.c", &format!("-DMODE={mode}|RTLD_LAZY"));
        let outcome = lab.run(host).args("100 libold.so libnew.so").watched().succeeded();
        assert_eq!(outcome.stdout, "7000\n7050\n");

        let report = outcome.report();
        assert_eq!(report.calls("cufftPlanMany"), 200);
        report.host("cufftPlanMany").assert_grows_about((1200.0 + 1152.0) / 2.0, 0.01);
        assert_eq!(report.libraries.iter().filter(|row| row.library == "cufft").count(), 2);
    }
}

#[test]
fn python_ctypes() {
    if available("/usr/bin/python3") {
        let lab = Lab::new();
        let script = lab.run("/usr/bin/python3").arg(source("binding/plan_loop.py"));
        assert_sees_200_plans(&script.arg(lab.path(CUDA_LOSING_1200).join("libcufft.so")).report());
    }
}

#[test]
fn pointers_from_the_driver() {
    let lab = Lab::new();
    let program =
        lab.program("binding/driver_lookups.c", &format!("-L{CUDA_LOSING_ONCE} -lcudart"));
    for route in ["first_version", "second_version", "asked_for_itself", "through_the_runtime"] {
        let report = lab.run(&program).args(&format!("start:1 {route}:200")).report();
        assert_eq!(report.calls("cuEventCreate"), 200, "{route}");
        report.host("cuEventCreate").assert_grows(552.0, 3.0).assert_owner(Owner::Application);
    }
}

#[test]
fn versioned_names_are_listed_without_their_suffix() {
    let report = crate::subjects::driver_report("use_context:20");
    let api = report.apis.iter().find(|api| api.name == "cuMemAlloc").expect("cuMemAlloc");
    assert_eq!((&*api.library, api.calls), ("cuda", 20));
    assert_eq!(api.symbols, ["cuMemAlloc_v2"]);
}

#[test]
fn api_pointers_stay_equal_and_dladdr_names_their_library() {
    let lab = Lab::new();
    let program = lab.program("binding/pointer_identity.c", &format!("-L{DRIVER} -lcuda"));
    let outcome = lab.run(program).same_as_native().succeeded();
    assert!(outcome.stdout.starts_with("cuInit in "), "{}", outcome.stdout);
}

#[test]
fn a_library_that_is_unloaded_and_reloaded() {
    let lab = Lab::new();
    let report = lab.with_foo("foo/allocators.c", "binding/reload.c", "").report();
    assert_eq!(report.calls("foo_malloc"), 200);
    report.host("foo_malloc").assert_grows(24.0, 1.0);
    assert!(report.library("foo").path.ends_with("libfoo.so"));
}

#[test]
fn a_program_without_gpu_calls_sees_no_gpu_and_leaves_nothing() {
    let lab = Lab::new();
    let outcome = lab.run(lab.program("binding/no_gpu.c", "")).watched().succeeded();
    assert_eq!((&*outcome.stderr, outcome.files()), ("", vec![]));
}

#[test]
fn a_family_that_the_user_adds() {
    let lab = Lab::new();
    let run = lab.repeat("foo/allocators.c").args("1 200 nests");
    let report = run.report();
    let finding = report.host("foo_nests").assert_grows(48.0, 2.0).assert_owner(Owner::Unknown);
    assert_eq!(finding.key.library, "foo");
    assert_eq!(report.apis.len(), 1, "only outermost calls with the prefix: {:?}", report.apis);

    let without = run.clone().env(options::LIBRARY, "").watched().succeeded();
    assert!(without.files().is_empty());

    let report = run.env(options::LIBRARY, "nonsense,libfoo:foo").report();
    assert_eq!(report.calls("foo_nests"), 200);
    assert!(
        report.warning(Warning::BAD_OPTION).is_some_and(|row| row.message.contains("nonsense"))
    );
}
