//! `gputrack shim-path`.

use crate::{output, shim};
use anyhow::Result;
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;

pub fn execute() -> Result<ExitCode> {
    output::print(&[shim::path()?.as_os_str().as_bytes(), b"\n"].concat())?;
    Ok(ExitCode::SUCCESS)
}
