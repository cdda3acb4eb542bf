//! Runs the command in a lab, and records the real programs that several topics need.

use crate::harness::{Lab, Outcome, Run, available, source};
use gputrack_report::Report;
use serde_json::Value;
use std::fs;
use std::path::Path;

pub const GPUTRACK: &str = env!("CARGO_BIN_EXE_gputrack");
pub const HEADER: &str = concat!("-I", env!("CARGO_MANIFEST_DIR"), "/include");
pub const POCL: &str = "/etc/OpenCL/vendors/pocl.icd";

impl Lab {
    pub fn command(&self, arguments: &str) -> Run {
        self.run(GPUTRACK).args(arguments).env("XDG_CACHE_HOME", self.path("cache"))
    }

    pub fn gputrack(&self, arguments: &str) -> Outcome {
        self.command(arguments).native()
    }

    pub fn save(&self, name: &str, report: &Report) {
        self.write(name, serde_json::to_vec(report).unwrap());
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// What the command makes of a file or folder.
    pub fn load(&self, path: &str) -> Report {
        let json = self.gputrack(&format!("report --format json {path}")).succeeded().stdout;
        serde_json::from_str(&json).unwrap()
    }

    /// The summary of a report whose growth took ten minutes, since a brief rise gets no forecast.
    pub fn summary_of_slow(&self, mut report: Value) -> Outcome {
        for list in ["findings", "outside"] {
            for finding in report[list].as_array_mut().into_iter().flatten() {
                finding["last_rose"] = finding["since"].as_f64().map(|since| since + 600.0).into();
                finding["per_hour"] = 1e10.into();
            }
        }
        self.write("slow", report.to_string());
        self.gputrack("report --summary slow")
    }

    /// Builds `./cuda`, which takes the cycles of stand_ins/cuda.c, on a toolkit's stand-ins.
    pub fn build_cuda(&self, toolkit: &str) {
        self.program("stand_ins/cuda.c", &format!("-L{toolkit} -lcufft -lcudart"));
    }

    /// Builds the real clFFT's plan loop, and gives the words that run it. None if it is missing.
    pub fn build_clfft(&self, flags: &str) -> Option<String> {
        (available("/usr/include/clFFT.h") && available(POCL)).then(|| {
            self.program("real/clfft.c", &format!("{flags} -lclFFT -lOpenCL"));
            "./clfft start:1 set_up:1 plan:20 tear_down:1 stop:1".to_owned()
        })
    }

    pub fn on_pocl(&self, run: Run) -> Outcome {
        run.env("OCL_ICD_VENDORS", POCL).env("POCL_CACHE_DIR", self.path("pocl")).native()
    }
}

impl Outcome {
    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.status.code(), Some(code), "{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(&self, text: &str) -> &Self {
        assert_has(&self.stdout, text);
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert_has(&self.stderr, text);
        self
    }
}

/// Takes any run of white space for one space, so that tests don't depend on columns or line breaks.
pub fn has(whole: &str, part: &str) -> bool {
    Vec::from_iter(whole.split_whitespace()).join(" ").contains(part)
}

#[track_caller]
pub fn assert_has(whole: &str, part: &str) {
    assert!(has(whole, part), "no {part:?} in:\n{whole}");
}

#[track_caller]
pub fn assert_lacks(whole: &str, part: &str) {
    assert!(!whole.contains(part) && !has(whole, part), "{part:?} in:\n{whole}");
}

/// A report with all of its fields.
pub fn json_of(file: &Path) -> Value {
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}

/// The number of a test program's line that ends with this comment.
pub fn line_marked(program: &str, mark: &str) -> usize {
    let text = fs::read_to_string(source(program)).unwrap();
    let comments = [format!("# {mark}"), format!("/* {mark} */")];
    text.lines().position(|line| comments.iter().any(|it| line.ends_with(it))).unwrap() + 1
}

pub fn near(number: &Value, expected: f64, tolerance: f64) -> bool {
    (number.as_f64().unwrap() / expected - 1.0).abs() <= tolerance
}
