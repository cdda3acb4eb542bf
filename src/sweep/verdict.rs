//! Whether a version leaks, is clean, or leaves that open.

use super::measure::Measurement;
use crate::compare::{Change, compare};
use gputrack_apis::base_name;
use gputrack_report::text::overview;
use gputrack_report::thresholds::FEWEST_REPEATS;
use gputrack_report::{Api, Finding, FindingKey, Owner, Verdict, numbers};

impl Measurement {
    /// Whether a finding is what was asked about, or else has to do with the version's libraries.
    fn is_about(&self, finding: &Finding, api: Option<&str>) -> bool {
        let frames = || finding.stacks.iter().flat_map(|stack| &stack.frames);
        let is_involved = self.served.iter().any(|library| {
            library.library == finding.key.library
                || frames().any(|frame| frame.module.as_ref() == Some(&library.path))
        });
        api.map_or(is_involved, |api| finding.key.api == base_name(api))
    }

    /// The version's own growth, and that of the application or of other libraries.
    pub fn growth(&self, api: Option<&str>) -> (Vec<&Finding>, Vec<&Finding>) {
        let causes = overview::problems(&self.report).into_iter().map(|problem| problem.cause);
        causes.partition(|cause| cause.owner != Owner::Application && self.is_about(cause, api))
    }

    /// Why a run with no growth of its own is still not clean. `leaks` are those of other versions.
    pub fn doubt(
        &self,
        api: Option<&str>,
        leaks: &[(&Measurement, &FindingKey)],
    ) -> Option<String> {
        if let Some(failure) = &self.failure {
            return Some(format!("the program failed: {failure}"));
        }
        if let Some(gap) = self.report.warnings.iter().find(|warning| warning.leaves_a_gap()) {
            return Some(gap.message.clone());
        }
        let too_short =
            |api: &str| format!("the run was too short to tell for {api}; run it for longer");
        let against = |&(leaky, key): &(&Measurement, &FindingKey)| {
            let comparison = compare(&leaky.report, &self.report);
            let row = comparison
                .rows
                .iter()
                .find(|row| row.old.finding.is_some_and(|f| f.key == *key))?;
            match row.change {
                Change::Fixed => None,
                Change::NotExercised => Some(format!("{} was not called", key.api)),
                _ if row.new.growth().is_some() => {
                    Some(format!("{} grows, and that may be the application's doing", key.api))
                }
                _ => Some(too_short(&key.api)),
            }
        };
        if !leaks.is_empty() {
            return leaks.iter().find_map(against);
        }
        let is_open = |f: &&Finding| f.verdict == Verdict::Inconclusive && self.is_about(f, api);
        // A driver is only ever called through another library, so then any call counts.
        let is_served = |called: &Api| self.served.iter().any(|own| own.library == called.library);
        let is_called = self.report.apis.iter().any(is_served);
        let asked = self.report.apis.iter().filter(|called| match api {
            Some(api) => called.name == base_name(api),
            None => is_served(called) || !is_called,
        });
        match (self.report.findings.iter().find(is_open), asked.map(|called| called.calls).max()) {
            (Some(open), _) => Some(too_short(&open.key.api)),
            (None, None) => Some(format!("{} was not called", api.unwrap_or("it"))),
            (None, Some(calls)) if calls < FEWEST_REPEATS as u64 => Some(format!(
                "{} cannot show a leak; run it for longer",
                numbers::count(calls as usize, "call")
            )),
            _ => None,
        }
    }
}
