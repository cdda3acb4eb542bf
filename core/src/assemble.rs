//! From a ledger to its report.

use crate::analysis;
use crate::ledger::Ledger;
use crate::report::{Ended, Report};

pub fn report(ledger: &Ledger, ended: Ended) -> Report {
    analysis::report(&ledger.snapshot, ended).report
}

/// The sites whose host blocks pile up, which are the ones worth a search for pointers.
pub fn growing_host_sites(ledger: &Ledger) -> Vec<usize> {
    analysis::growing_host_sites(&ledger.snapshot).iter().map(|site| site.index()).collect()
}
