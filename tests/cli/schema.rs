//! The report format's promises.

use crate::harness::{FindingChecks, Lab, ReportChecks, available};
use crate::tool::HEADER;
use gputrack_stubs::CUDA_LOSING_1200;

/// Written by the first release. It must keep opening, so never write it anew.
pub const SAMPLE: &str = include_str!("samples/schema-1.json");
pub const SCHEMA: &str = include_str!("../../docs/report.schema.json");

#[test]
fn the_sample_of_schema_1_opens_even_with_fields_added() {
    let lab = Lab::new();
    lab.write("sample", SAMPLE.replace("\"verdict\"", "\"added\": [{}], \"verdict\""));
    lab.load("sample").host("cufftPlanMany").assert_grows(1200.0, 6.0);
}

#[test]
fn real_reports_follow_the_schema_and_have_no_field_that_it_omits() {
    if !available("/usr/bin/jsonschema") {
        return;
    }
    let lab = Lab::new();
    let mut schema: serde_json::Value = serde_json::from_str(SCHEMA).unwrap();
    for (name, part) in schema["$defs"].as_object_mut().unwrap() {
        // Other parts have these ones' fields and more.
        part["unevaluatedProperties"] =
            ["key", "figures", "usage", "rise", "live_set"].contains(&name.as_str()).into();
    }
    lab.write("schema", schema.to_string());
    lab.write("sample", SAMPLE);
    lab.build_cuda(CUDA_LOSING_1200);
    let alone =
        lab.command("run ./cuda plan:50 forget_event:50 forget_device:3").native().succeeded();
    lab.gputrack("run -o many ./cuda forget_plan:50").exits(0);
    lab.gputrack("run -o many --all-stacks ./cuda everything:50").exits(0);
    lab.program("outside/between_calls.c", &format!("-rdynamic -L{CUDA_LOSING_1200} -lcudart"));
    lab.gputrack("run -o many ./between_calls small_blocks").exits(0);
    lab.program("outside/forked_workers.c", &format!("-rdynamic -L{CUDA_LOSING_1200} -lcudart"));
    lab.gputrack("run -o many ./forked_workers copies").exits(0);
    lab.program("regions/phases.c", &format!("{HEADER} -L{CUDA_LOSING_1200} -lcudart"));
    lab.gputrack("run -o many ./phases leaking").exits(0);
    lab.program("holders/globals.cpp", &format!("-L{CUDA_LOSING_1200} -lcudart"));
    lab.gputrack("run -o many ./globals vector").says("Held by");
    lab.gputrack("report many --last 1h --format json -o merged").exits(0);
    let full = crate::out_of_memory::with_runtime();
    lab.write("full", std::fs::read(&full.gputrack("run ./runtime growth").files()[0]).unwrap());
    let validate = || lab.run("/usr/bin/jsonschema").arg("schema");
    validate().args("-i sample -i merged -i full -i").arg(&alone.files()[0]).native().exits(0);

    lab.write("wrong", SAMPLE.replace("\"growing\"", "\"shrinking\""));
    validate().args("-i wrong").native().exits(1);
}
