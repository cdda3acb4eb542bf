//! Releases of a stand-in NCCL, as folders and as wheels that pip finds without an index.

use crate::harness::{Lab, Run, source};
use std::fs;

impl Lab {
    /// Makes `folder/libnccl.so.2.MINOR`, whose groups lose so many bytes, or fail if that is below 0.
    pub fn nccl_folder(&self, folder: &str, minor: u32, lost: i32) -> String {
        let built = self.library("libnccl.so.2", "sweep/nccl.c", &format!("-DLOST={lost}"));
        let file = format!("libnccl.so.2.{minor}");
        fs::create_dir_all(self.path(folder)).unwrap();
        fs::rename(built, self.path(folder).join(&file)).unwrap();
        std::os::unix::fs::symlink(&file, self.path(folder).join("libnccl.so.2")).unwrap();
        self.path(folder).join("libnccl.so.2").to_str().unwrap().to_owned()
    }

    pub fn nccl_wheels(&self, versions: &str, lost: i32) {
        let built = self.library("libnccl.so.2", "sweep/nccl.c", &format!("-DLOST={lost}"));
        self.run("python3")
            .arg(source("sweep/wheel.py"))
            .arg(&built)
            .args(versions)
            .native()
            .succeeded();
        fs::remove_file(built).unwrap();
    }

    pub fn with_only_its_wheels(&self, run: Run) -> Run {
        run.env("PIP_NO_INDEX", "1").env("PIP_FIND_LINKS", self.path("wheels"))
    }
}
