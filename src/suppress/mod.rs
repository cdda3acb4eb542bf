//! Suppression rules for valgrind and LeakSanitizer that hide start-up and never growth.
//!
//! Rules are proposed for what is kept once, and each is tried against the stacks that grow.

mod growing;
mod plan;
mod rule;
mod syntax;
mod tool;

pub use tool::Tool;

use anyhow::Result;
use gputrack_report::Report;

pub fn write(report: &Report, tool: Tool) -> Result<String> {
    Ok(syntax::file(tool, report, &plan::plan(report, tool)?))
}
