//! What grows comes with the path to it: the vendor's frames, the API, then the user's.

use crate::harness::{Lab, ReportChecks, source};
use crate::subjects::PLAN_LOOP;
use gputrack_ledger::options;
use gputrack_report::{Frame, FrameRole, Report, Verdict};
use gputrack_stubs::{CUDA_LOSING_1200, CUDA_LOSING_ONCE};

/// The frames of the leak's stack below the API call, and above it.
fn around_the_api(report: &Report) -> (&[Frame], &[Frame]) {
    let stacks = &report.host("cufftPlanMany").stacks;
    let stack = stacks.iter().find(|stack| stack.verdict == Verdict::Growing).expect("a stack");
    let api = stack.frames.iter().position(|frame| frame.role == FrameRole::Api).expect("the API");
    assert_eq!(stack.frames[api].function.as_deref(), Some("cufftPlanMany"));
    (&stack.frames[..api], &stack.frames[api + 1..])
}

#[track_caller]
fn assert_at(frame: &Frame, function: &str, file: &str, code: &str) {
    let text = std::fs::read_to_string(source(file)).unwrap();
    let line = text.lines().position(|line| line.contains(code)).unwrap() as u32 + 1;
    assert_eq!((frame.role, frame.function.as_deref()), (FrameRole::User, Some(function)));
    assert!(frame.file.as_ref().is_some_and(|path| path.ends_with(file)), "{frame:?}");
    assert_eq!(frame.line, Some(line));
}

#[test]
fn vendor_frames_are_library_and_offset() {
    let lab = Lab::new();
    let report = lab.plan_loop(CUDA_LOSING_1200).report();
    let is_operator_new = |frame: &&Frame| frame.module.as_ref().unwrap().contains("libstdc++");
    let first = around_the_api(&report).0.iter().find(|frame| !is_operator_new(frame)).unwrap();
    let cufft = report.library("cufft");
    assert_eq!((first.module.as_ref(), &first.build_id), (Some(&cufft.path), &cufft.build_id));
    assert_eq!(first.function, None, "a stripped function must not borrow a neighbour's name");
    let size = std::fs::metadata(&cufft.path).unwrap().len();
    assert!(first.offset.is_some_and(|offset| offset < size), "{first:?}");
}

#[test]
fn user_frames_are_function_file_and_line() {
    for flags in ["-O0", "-O2 -fomit-frame-pointer", "-fno-pie -no-pie"] {
        let lab = Lab::new();
        let program = lab.program(PLAN_LOOP, &format!("{flags} -L{CUDA_LOSING_1200} -lcufft"));
        let report = lab.run(program).report();
        let (vendor, user) = around_the_api(&report);
        assert_at(&user[0], "take_step", "binding/plan_step.c", "CALL(cufftPlanMany)");
        assert_at(&user[1], "main", "binding/step_loop.c", "take_step();");
        let modules = vendor.iter().chain(user).filter_map(|frame| frame.module.as_ref());
        assert_eq!(modules.filter(|module| module.contains("libgputrack")).count(), 0);
    }
}

#[test]
fn a_stripped_program_gets_offsets() {
    let lab = Lab::new();
    let program = lab.program(PLAN_LOOP, &format!("-s -L{CUDA_LOSING_1200} -lcufft"));
    let report = lab.run(&program).report();
    let caller = &around_the_api(&report).1[0];
    assert_eq!((caller.module.as_deref(), caller.line), (program.to_str(), None));
    assert!(caller.offset.is_some());
}

#[test]
fn an_option_takes_stacks_of_one_time_costs_too() {
    let lab = Lab::new();
    let run = lab.cuda(CUDA_LOSING_ONCE).args("free_null:20");
    let report = run.env(options::ALL_STACKS, "1").report();
    assert!(report.processes[0].all_stacks);
    let largest = report.host("cudaFree").stacks.iter().max_by_key(|stack| stack.kept).unwrap();
    assert_eq!(largest.kept, 2 << 20);
    assert_eq!(largest.frames[0].module.as_ref(), Some(&report.library("cuda").path));
}
