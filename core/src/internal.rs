//! What gputrack's own crates share. It is not offered: any release may change it.

pub use crate::analysis::{host_sites_to_search, report};
pub use crate::api::first_time::Work;
pub use crate::api::lookup::function_table;
pub use crate::format::history::History;
pub use crate::format::layout::{Directory, Header, MAX_EXTENTS, MAX_STRIPES, PLANS, Plan, Stored};
pub use crate::format::losses::Event;
pub use crate::format::moment::{Amount, Moment, Releaser, Tick};
pub use crate::format::python_line::PythonLine;
pub use crate::format::read::parse;
pub use crate::format::site::{Backtrace, HistoryId, RowId, Site, SiteId};
pub use crate::format::snapshot::Snapshot;
pub use crate::format::tally::Tally;
pub use crate::handles::book::is_capturing;
pub use crate::handles::live::applications_objects;
pub use crate::handles::pairs::{Step, pairs};
pub use crate::handles::rule::only_matters_in_capture;
pub use crate::python::Origin;

/// Names a folder for the files of a process that cannot write to the usual one.
pub const SPARE_OUT: &str = "GPUTRACK_SPARE_OUT";
