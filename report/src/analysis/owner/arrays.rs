//! Arrays on the heap that growing handles hold, as a copy's event in pyopencl holds what it copies.

use super::case::Case;
use crate::analysis::site_verdict::SiteVerdict;
use crate::judge::Growth;
use crate::judge::thresholds::TOLERANCE;
use crate::model::{Finding, Resource};

impl Case<'_> {
    /// The objects that hold most of the growth between calls. Its blocks were given to calls that
    /// make objects, there is an object for each, and the package is known to tie the two together.
    pub fn keeper_of_arrays(&self, index: usize) -> Option<usize> {
        let group = &self.groups[index];
        let given = || {
            let sites = group.culprits().filter(|site| site.record.is_given_to_calls());
            sites.filter_map(SiteVerdict::growth)
        };
        let bytes = given().fold(0, |sum, growth| growth.total.saturating_add(sum));
        (bytes > group.grown_bytes() / 2).then_some(())?;
        let blocks = |it: &Growth| it.total as f64 * it.blocks_per_call / it.per_call;
        let arrays: f64 = given().map(blocks).sum();
        let keeps_them = |&other: &usize| {
            let finding @ Finding { key, .. } = &self.findings[other];
            key.resource == Resource::Handle
                && Self::is_forgotten(&self.groups[other])
                && finding.total() as f64 >= (1.0 - TOLERANCE) * arrays
                && finding.manager().is_some_and(|manager| manager.keeps_array(&key.api))
        };
        (0..self.findings.len()).filter(keeps_them).min_by_key(|&it| self.findings[it].total())
    }
}
