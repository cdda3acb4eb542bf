//! Tests of the table and the registry.

mod convention;
mod cuda;
mod evidence;
mod excuses;
mod graphs;
mod headers;
mod libraries;
mod model;
mod opencl;
mod process;
mod prototypes;
