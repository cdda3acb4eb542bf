//! What holds growing memory, in real interpreters with real arrays, and in C++.

use crate::harness::{Lab, Outcome, Run, source};
use crate::python::installs;
use crate::real_pools::{Framework, pytorch};
use crate::tool::{POCL, assert_has, assert_lacks, has, line_marked};
use gputrack_report::{Finding, Hold, Holder, Kind, Report, Resource};
use gputrack_stubs::CUDA_LOSING_ONCE;
use serde_json::json;
use std::path::{Path, PathBuf};

const CASES: &str = "holders/cases.py";
const TENSORS: &str = "holders/tensors.py";

/// Each case, its path to the pair of a buffer and an array, and the mark of the line that fills it.
#[rustfmt::skip]
const PATHS: &[(&str, &str, Option<&str>)] = &[
    ("in_global", "history[*]", Some("in_global")),
    ("local", "table[*]", Some("local")),
    ("thread", "table[*]", Some("local")),
    ("other_thread", "received[*]", Some("other_thread")),
    ("attribute", "trainer.callbacks[2].outputs[*]['logits']", Some("attribute")),
    ("with_dict", "it.outputs[*]", Some("attribute")),
    ("method", "call.func.__self__.outputs[*]['logits']", Some("attribute")),
    ("of_class", "Plain.shared[*]", Some("of_class")),
    ("slots", "it.items[*]", Some("slots")),
    ("closure", "hooks['first'].<closure>.seen[*]", Some("closure")),
    ("default", "remember.__defaults__[0][*]", None),
    ("cache", "load.<cache>[*]", None),
    ("unbounded_cache", "load.<cache>[*]", None),
    ("generator", "stream.gi_frame.f_locals['read'][*]", Some("generator")),
    ("task", "collector.<coroutine>.cr_frame.f_locals['replies'][*]", Some("task")),
    ("many_clients", "answered[*]", Some("many_clients")),
    ("traceback", "errors[*].__traceback__.tb_next.tb_frame.f_locals['batch']", Some("traceback")),
    ("handled", "<ValueError>.args[0][*]", None),
    ("chain", "head.previous[...].item", None),
    ("in_library", "os.stash.queue[*]", None),
];

fn run(lab: &Lab, python: &Path, options: &str, case: &str) -> Run {
    let _ = std::fs::remove_dir_all(lab.path("out"));
    let run = lab.command(&format!("run -o out {options} --")).arg(python.join("bin/python3"));
    run.arg(source(CASES)).arg(case).env("OCL_ICD_VENDORS", POCL)
}

fn watch(lab: &Lab, python: &Path, case: &str) -> (Outcome, Report) {
    (run(lab, python, "", case).native().succeeded(), lab.load("out"))
}

fn newest() -> Option<PathBuf> {
    installs().pop()
}

fn first(finding: Option<&Finding>) -> Holder {
    finding.and_then(|finding| finding.holders.first().cloned()).unwrap_or_default()
}

/// Those of the buffers and of the arrays.
fn holders(report: &Report) -> [Holder; 2] {
    let buffers = report.growing().find(|it| it.key.resource == Resource::Handle);
    [buffers, report.growing().find(|it| it.key.kind == Kind::Heap)].map(first)
}

#[test]
fn each_kind_of_root_and_edge_is_named() {
    let lab = Lab::new();
    for python in installs() {
        for &(case, path, mark) in PATHS {
            let (outcome, report) = watch(&lab, &python, case);
            let found = holders(&report).map(|holder| (holder.path, holder.kind, holder.line));
            let line = mark.map(|mark| line_marked(CASES, mark) as u32);
            let expected = [0, 1].map(|index| (format!("{path}[{index}]"), Hold::Reference, line));
            assert_eq!(found, expected, "{case} in {python:?}: {}", outcome.stderr);
        }
    }
}

#[test]
fn the_kinds_that_are_hard_to_see_have_their_own_advice() {
    let lab = Lab::new();
    for python in installs() {
        for (case, path, kind, advice) in [
            ("view", "corners[*]", Hold::View, "Keep a copy"),
            ("cycle", "<Plain>.item[1]", Hold::Cycle, "Break the cycle"),
            ("expression", "<list>[*][1]", Hold::Native, "No variable leads"),
        ] {
            let (outcome, report) = watch(&lab, &python, case);
            let [_, arrays] = holders(&report);
            assert_eq!((&*arrays.path, arrays.kind), (path, kind), "{python:?}");
            outcome.says(advice);
        }
        assert_eq!(holders(&watch(&lab, &python, "numbers").1)[0].path, "handles[*]");
    }
}

#[test]
fn a_holder_is_in_every_view_and_its_keys_are_cut_short_and_stay_text() {
    let (lab, Some(python)) = (Lab::new(), newest()) else { return };
    let (outcome, report) = watch(&lab, &python, "secret");
    let [_, arrays] = holders(&report);
    assert_eq!(arrays.path, "sessions['sk-liv...']['\x1b[2J<b>'][*][1]");
    assert_eq!((arrays.dtype.as_deref(), arrays.shape), (Some("float32"), Some(vec![256, 1024])));
    assert_eq!((arrays.function.as_deref(), arrays.bytes), (Some("secret"), arrays.count << 20));
    let views =
        ["report out", "report out --format markdown", "report out --format html", "check out"];
    for text in views.map(|view| lab.command(view).native().stdout).iter().chain([&outcome.stderr])
    {
        assert_has(text, "sk-liv...");
        ["0123456789", "\x1b[2J"].iter().for_each(|part| assert_lacks(text, part));
    }
    assert_lacks(&lab.command(views[2]).native().stdout, "2J<b>");
    lab.command("bundle out -o bundle.tar.gz").native().succeeded();
    let contents = lab.run("tar").args("-xzOf bundle.tar.gz").native().succeeded().stdout;
    ["sessions", "sk-liv"].iter().for_each(|part| assert_lacks(&contents, part));
}

#[test]
fn a_killed_process_has_its_holders() {
    let (lab, Some(python)) = (Lab::new(), newest()) else { return };
    assert!(!run(&lab, &python, "", "killed").native().status.success());
    assert_eq!(holders(&lab.load("out"))[0].path, "local_list[*][0]");
}

#[test]
fn the_program_cannot_tell() {
    let lab = Lab::new();
    for python in installs() {
        let without = run(&lab, &python, "--no-holders", "spied_on").native().succeeded();
        assert!(lab.load("out").findings.iter().all(|finding| finding.holders.is_empty()));
        let (with, report) = watch(&lab, &python, "spied_on");
        assert_eq!(holders(&report)[0].path, "kept[*][<Spy>][0]");
        assert_has(&with.stdout, "'pending'");
        assert_eq!(with.stdout, without.stdout);
    }
}

#[test]
fn nothing_is_searched_for_while_nothing_grows() {
    let (lab, Some(python)) = (Lab::new(), newest()) else { return };
    for (case, is_searched) in [("healthy", false), ("local", true)] {
        run(&lab, &python, "--keep-ledger", case).native().succeeded();
        let mut files = lab.path("out").read_dir().unwrap().map(|entry| entry.unwrap().path());
        let ledger = std::fs::read(files.find(|it| it.extension().unwrap() == "ledger").unwrap());
        let ledger = ledger.unwrap();
        assert_eq!(gputrack_ledger::parse(&ledger).unwrap().holders.get(0).is_some(), is_searched);
    }
}

/// The case's first finding has this holder, which is filled at the line with the mark.
/// A path that begins with a dot may follow any variable.
fn assert_held(framework: &Framework, case: &str, path: &str, kind: &str, mark: &str) -> Outcome {
    let (outcome, report) = framework.run("", TENSORS, case);
    let holder = ["path", "kind", "line"].map(|field| &report["findings"][0]["holders"][0][field]);
    let whole = holder[0].as_str().filter(|it| path.starts_with('.') && it.ends_with(path));
    let path = whole.unwrap_or(path);
    let line = (!mark.is_empty()).then(|| line_marked(TENSORS, mark));
    assert_eq!(json!(holder), json!([path, kind, line]), "{}", outcome.stderr);
    assert_eq!(has(&outcome.stderr, ".item()"), ["numbers", "graph"].contains(&case));
    outcome
}

#[test]
fn pytorchs_tensors_are_found_through_hooks_views_graphs_and_servers() {
    let Some(torch) = pytorch() else { return };
    for (case, path, kind, mark, words) in [
        ("hook", "seen[*]", "reference", "hook", "each bfloat16 [64, 4096]"),
        ("workspace", "outputs[*]", "reference", "workspace", "Held by outputs[*]"),
        ("view", "corners[*]", "view", "view", "each float32 [2, 2]"),
        ("numbers", "losses[*]", "reference", "numbers", "keep its .item()"),
        ("graph", "total.grad_fn", "graph", "graph", "Keep its .detach()"),
        ("beside_a_graph", "results['train']['outputs'][*]", "reference", "beside", "+1.0 MiB"),
        ("native", "<Tensor>", "native", "", "No variable leads"),
        // Which variable leads to the server depends on what its threads were doing at the search.
        ("threaded_server", ".replies[*]", "reference", "server", "+1.0 MiB"),
        ("asyncio_server", ".replies[*]", "reference", "server", "+1.0 MiB"),
    ] {
        assert_held(&torch, case, path, kind, mark).says(words);
    }
    torch.run("", TENSORS, "cache").0.says("trainable.<cache>[*][...].grad").says("cache_clear()");
}

#[test]
fn cupys_views_and_jaxs_arrays_are_found() {
    if let Some(cupy) = Framework::new("cupy-oldest", "cupy*/**/*.so") {
        let outcome = assert_held(&cupy, "cupy_view", "crops[*]", "view", "cupy_view");
        outcome.says("each float32 [16, 16]");
        assert_held(&cupy, "cupy_lookalike", "kept[*]", "reference", "cupy_lookalike");
    }
    for jax in ["jax-0.10.2", "jax-0.12.1"].iter().filter_map(|it| Framework::new(it, "")) {
        let outcome = assert_held(&jax, "jax_results", "results[*]", "reference", "jax_results");
        outcome.says("each float32 [262144]");
    }
}

#[test]
fn searches_at_any_moment_change_nothing() {
    let lab = Lab::new();
    for python in installs() {
        let run = lab.run(python.join("bin/python3")).arg(source("holders/searched.py"));
        let run = run.arg(source(CASES)).arg("spied_on").env("OCL_ICD_VENDORS", POCL);
        assert!(!holders(&run.same_as_native().report())[0].path.is_empty());
    }
}

#[test]
fn a_global_of_cpp_is_named_and_what_is_lost_has_none() {
    let lab = Lab::new();
    let program = lab.program("holders/globals.cpp", &format!("-L{CUDA_LOSING_ONCE} -lcudart"));
    for (way, name) in [("vector", "cache::buffers"), ("map", "cache::by_step"), ("array", "table")]
    {
        let outcome = lab.run(&program).arg(way).watched().succeeded();
        outcome.says(&format!("Held by the global {name} of globals."));
    }
    let outcome = lab.run(&program).arg("nowhere").watched().succeeded();
    assert_lacks(&outcome.says("1 leak").stderr, "Held by");
}
