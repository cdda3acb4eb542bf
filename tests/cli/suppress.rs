//! `gputrack suppress`, with the real valgrind and LeakSanitizer.

use crate::harness::{Lab, available};
use crate::made_up::report;
use crate::schema::SAMPLE;
use crate::tool::{assert_has, assert_lacks};
use gputrack_report::{Finding, Frame, Report, Stack, Verdict};
use gputrack_stubs::{CUDA_LOSING_1200, CUDA_LOSING_ONCE};

const VALGRIND: &str = "/usr/bin/valgrind";
const LEAK_CHECK: &str = "--leak-check=full --show-leak-kinds=all --num-callers=50 \
                          --keep-debuginfo=yes --read-inline-info=no";
const LSAN: &str = "suppressions=rules:fast_unwind_on_malloc=0:malloc_context_size=50";

#[test]
fn valgrind_on_real_clfft_keeps_a_tenth_of_its_records_and_the_leak() {
    let lab = Lab::new();
    let Some(program) = lab.build_clfft("").filter(|_| available(VALGRIND)) else { return };
    lab.on_pocl(lab.command(&format!("run -o run {program}"))).exits(0);
    lab.gputrack("suppress run --format valgrind -o rules").exits(0);
    assert_has(&lab.read("rules"), "--num-callers=50");

    let [before, after] = ["", "--suppressions=rules"].map(|rules| {
        lab.on_pocl(lab.run(VALGRIND).args(LEAK_CHECK).args(rules).args(&program))
            .succeeded()
            .stderr
    });
    let records = [&before, &after].map(|log| log.matches("in loss record").count());
    assert!(records[1] * 10 < records[0], "{records:?}");
    assert_has(&after, "11,400 bytes in 19 blocks are definitely lost");
}

#[test]
fn leak_sanitizer_hides_what_is_lost_once_and_not_what_is_lost_per_call() {
    let with_rules = |toolkit| {
        let lab = Lab::new();
        lab.build_cuda(toolkit);
        lab.gputrack("run -o run ./cuda free_null:1 plan:50").exits(0);
        lab.gputrack("suppress run --format lsan -o rules").exits(0);
        let flags = format!("-fsanitize=leak -L{toolkit} -lcufft -lcudart");
        let run = lab.run(lab.program("stand_ins/cuda.c", &flags)).args("free_null:1 plan:50");
        run.env("LSAN_OPTIONS", LSAN).native()
    };
    with_rules(CUDA_LOSING_ONCE).exits(0).says("6 1200 ^cufftPlanMany$");
    with_rules(CUDA_LOSING_1200).says("60000 byte(s) leaked in 300 allocation");
}

#[test]
fn leak_sanitizer_rules_match_templates() {
    let lab = Lab::new();
    lab.library("libclblast.so", "stand_ins/clblast.cpp", "");
    lab.program("stand_ins/clblast_user.cpp", "-lclblast");
    lab.gputrack("run -o run ./clblast_user").exits(0);
    lab.gputrack("suppress run --format lsan -o rules").exits(0);
    let program = lab.program("stand_ins/clblast_user.cpp", "-fsanitize=leak -lclblast");
    let outcome = lab.run(program).env("LSAN_OPTIONS", LSAN).native();
    outcome.says("1000 ^* clblast::Gemm<").says("500 ^clblast::ClearCache(");
    outcome.says("3850 byte(s) leaked in 50 allocation");
}

/// Records a libfoo whose growing function also has a start-up, and writes the rules.
fn two_paths(lab: &Lab, library_flags: &str, tool: &str) -> String {
    lab.library("libfoo.so", "cli/two_paths.c", library_flags);
    lab.program("foo/repeat.c", "");
    lab.gputrack("run -o run --all-stacks --library libfoo:foo ./repeat 1 50 step").exits(0);
    lab.gputrack(&format!("suppress run --format {tool} -o rules")).exits(0);
    lab.read("rules")
}

#[test]
fn with_all_stacks_valgrind_tells_stripped_paths_by_their_shape() {
    if available(VALGRIND) {
        let lab = Lab::new();
        two_paths(&lab, "-s", "valgrind");
        let run =
            lab.run(VALGRIND).args(LEAK_CHECK).args("--suppressions=rules ./repeat 1 50 step");
        run.native()
            .says("definitely lost: 3,850 bytes in 50")
            .says("suppressed: 1,111 bytes in 1");
    }
}

#[test]
fn with_all_stacks_leak_sanitizer_needs_a_name_or_says_so() {
    let rules = two_paths(&Lab::new(), "-s", "lsan");
    assert_lacks(&rules, "leak:");
    assert_has(&rules, "this format cannot tell them from the growth");

    let lab = Lab::new();
    assert_has(&two_paths(&lab, "", "lsan"), "leak:^start_up$");
    lab.program("foo/repeat.c", "-fsanitize=leak");
    let run = lab.run(lab.path("repeat")).args("1 50 step").env("LSAN_OPTIONS", LSAN);
    run.native().says("3850 byte(s) leaked in 50 allocation");
}

#[test]
fn no_rule_is_written_where_growth_is_or_may_be_beneath() {
    let lab = Lab::new();
    let has_rule = |report: &Report| {
        lab.save("report", report);
        lab.gputrack("suppress report --format valgrind").succeeded().stdout.contains("fun:cuInit")
    };
    let mut sample: Report = serde_json::from_str(SAMPLE).unwrap();
    let key = report(&[("cuInit", 1, 1.0)]).findings.remove(0).key;
    sample.findings.push(Finding { key, one_time: 100, ..Finding::default() });
    assert!(has_rule(&sample));

    let mut nested = sample.clone();
    let call = Frame { function: Some("cuInit_v2".into()), ..Frame::default() };
    nested.findings[0].stacks[0].frames.insert(1, call);
    assert!(!has_rule(&nested));

    sample.findings[0].stacks[0].partial = true;
    assert!(!has_rule(&sample));
}

#[test]
fn operator_new_tells_no_stacks_apart_since_valgrind_replaces_it() {
    let mut sample: Report = serde_json::from_str(SAMPLE).unwrap();
    sample.processes[0].all_stacks = true;
    let finding = &mut sample.findings[0];
    finding.one_time = 100;
    finding.stacks.push(Stack { verdict: Verdict::OneTime, ..finding.stacks[0].clone() });
    let function = Some("operator new(unsigned long)".into());
    finding.stacks[0].frames.insert(0, Frame { function, offset: Some(1), ..Frame::default() });
    let lab = Lab::new();
    lab.save("report", &sample);
    let rules = lab.gputrack("suppress report --format valgrind");
    assert_lacks(&rules.prints("cannot tell them from the growth").stdout, "fun:cufftPlanMany");
}
