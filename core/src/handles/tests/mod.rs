//! Tests of the table and the book.

mod cuda;
mod evidence;
mod headers;
mod libraries;
mod model;
mod opencl;
mod process;
mod prototypes;
