//! What gputrack's own crates share. It is not offered: any release may change it.

pub use crate::analysis::live::Description;
pub use crate::analysis::{host_sites_to_search, report};
pub use crate::api::first_time::Work;
pub use crate::api::listing::only_listed_gpus;
pub use crate::api::lookup::function_table;
pub use crate::format::cohorts::Lives;
pub use crate::format::history::History;
pub use crate::format::layout::{Directory, Header, MAX_EXTENTS, MAX_STRIPES, PLANS, Plan, Stored};
pub use crate::format::losses::Event;
pub use crate::format::marks::{ClockMarks, MARK_PERIOD, Mark};
pub use crate::format::moment::{Amount, Moment, Releaser, Tick};
pub use crate::format::python_line::PythonLine;
pub use crate::format::read::parse;
pub use crate::format::regions::{
    DEEPEST_REGION, MAX_REGION_NAMES, OTHER_REGIONS, RegionId, RegionName, SiteInRegion,
};
pub use crate::format::site::{Backtrace, HistoryId, RowId, Site, SiteId};
pub use crate::format::snapshot::Snapshot;
pub use crate::format::tally::Tally;
pub use crate::format::timeline::{OUTSIDE, Point, PoolLevel, TENSORS, place_of, spacing};
pub use crate::handles::book::{Concerns, without_new_graph};
pub use crate::handles::live::applications_objects;
pub use crate::handles::pairs::{Step, pairs};
pub use crate::ledger_file::{read_document, read_last};
pub use crate::python::Origin;
pub use crate::report::account::{Account, Memory, Reading, Rise, Source};
pub use crate::report::document::{Document, Outside, Timing};
pub use crate::report::outside_finding::SAMPLE_INTERVAL;
pub use crate::report::pools::{NO_POOLS, Pool, SWITCHES, Usage, is_pool_switch};
pub use crate::report::region::Region;

/// The text view of a whole document, and the wording that the other views share with it.
pub mod text {
    use crate::report::Finding;
    pub use crate::text::account::{account_lines, part_name, pool_line};
    pub use crate::text::clock::{duration, timing_of, timing_of_outside, watched};
    pub use crate::text::full::of_document as full;
    pub use crate::text::location::source_line;
    pub use crate::text::outside::{
        amount as outside_amount, answer, observation as outside_observation, place, warnings,
    };
    pub use crate::text::regions::{region_lines, region_lines_outside};
    pub fn observation_in_all(finding: &Finding, findings: &[Finding]) -> String {
        crate::text::phrases::observation_in_all(finding, findings)
    }
    pub use crate::text::summary::of_document as summary;
}

/// Names a folder for the files of a process that cannot write to the usual one.
pub const SPARE_OUT: &str = "GPUTRACK_SPARE_OUT";

/// Set by the pytest plugin, which reads the ledger in memory and wants no report.
pub const NO_FILES: &str = "GPUTRACK_NO_FILES";

/// For keeping young objects outside the handle book.
pub mod objects {
    pub use crate::handles::entry::Entry;
    pub use crate::handles::key::Key;
    pub use crate::handles::parent::ParentId;
    pub use crate::handles::plain::*;
}

pub mod trace {
    pub use crate::trace::*;
}
