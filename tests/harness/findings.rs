//! Looks things up in a report, and fails with the findings in view.

use gputrack_report::{Finding, Kind, Library, Owner, Report, Resource, Verdict, Warning};

pub trait ReportChecks {
    /// Outermost calls of an API; 0 if it is not listed.
    fn calls(&self, api: &str) -> u64;
    fn find(&self, api: &str, kind: Kind, resource: Resource) -> Option<&Finding>;
    /// What an API's calls kept of a resource. It must be something.
    fn finding(&self, api: &str, resource: Resource) -> &Finding;
    fn host(&self, api: &str) -> &Finding;
    fn library(&self, family: &str) -> &Library;
    fn warning(&self, code: &str) -> Option<&Warning>;
    /// Nothing grows, and that is not for lack of measuring.
    fn assert_clean(&self);
    /// One line for each finding and warning.
    fn listing(&self) -> String;
}

impl ReportChecks for Report {
    fn calls(&self, api: &str) -> u64 {
        self.apis.iter().filter(|row| row.name == api).map(|row| row.calls).sum()
    }

    fn find(&self, api: &str, kind: Kind, resource: Resource) -> Option<&Finding> {
        self.findings.iter().find(|Finding { key, .. }| {
            key.api == api && key.kind == kind && key.resource == resource
        })
    }

    #[track_caller]
    fn finding(&self, api: &str, resource: Resource) -> &Finding {
        let Some(finding) = self.find(api, Kind::Call, resource) else {
            panic!("{api} has no {resource:?} finding among:\n{}", self.listing());
        };
        finding
    }

    #[track_caller]
    fn host(&self, api: &str) -> &Finding {
        self.finding(api, Resource::Host)
    }

    #[track_caller]
    fn library(&self, family: &str) -> &Library {
        let Some(library) = self.libraries.iter().find(|row| row.library == family) else {
            panic!("{family} is not among {:#?}", self.libraries);
        };
        library
    }

    fn warning(&self, code: &str) -> Option<&Warning> {
        self.warnings.iter().find(|warning| warning.code == code)
    }

    #[track_caller]
    fn assert_clean(&self) {
        let measured = !self.apis.is_empty() && !self.warnings.iter().any(Warning::leaves_a_gap);
        assert!(measured && self.growing().next().is_none(), "not clean:\n{}", self.listing());
    }

    fn listing(&self) -> String {
        let warnings = self.warnings.iter().map(|warning| format!("{warning:?}"));
        self.findings.iter().map(Finding::line).chain(warnings).collect::<Vec<_>>().join("\n")
    }
}

/// Each check returns the finding, for the next.
pub trait FindingChecks {
    fn assert_verdict(&self, verdict: Verdict) -> &Self;
    /// Growing at exactly this amount, in this many blocks, per call.
    fn assert_grows(&self, per_call: f64, blocks: f64) -> &Self;
    /// Growing at this amount per call, give or take a fraction of it.
    fn assert_grows_about(&self, per_call: f64, tolerance: f64) -> &Self;
    fn assert_one_time(&self, amount: u64) -> &Self;
    fn assert_owner(&self, owner: Owner) -> &Self;
    fn line(&self) -> String;
}

impl FindingChecks for Finding {
    #[track_caller]
    fn assert_verdict(&self, verdict: Verdict) -> &Self {
        assert!(self.verdict == verdict, "expected {verdict:?}: {}", self.line());
        self
    }

    #[track_caller]
    fn assert_grows(&self, per_call: f64, blocks: f64) -> &Self {
        let exact = (self.blocks_per_call - blocks).abs() < 1e-6;
        assert!(exact, "expected {per_call} in {blocks} blocks per call: {}", self.line());
        self.assert_grows_about(per_call, 1e-9)
    }

    #[track_caller]
    fn assert_grows_about(&self, per_call: f64, tolerance: f64) -> &Self {
        let close = (self.per_call - per_call).abs() <= per_call * tolerance;
        assert!(close, "expected {per_call} per call: {}", self.line());
        self.assert_verdict(Verdict::Growing)
    }

    #[track_caller]
    fn assert_one_time(&self, amount: u64) -> &Self {
        let exact = self.one_time == amount && self.per_call == 0.0;
        assert!(exact, "expected {amount} once: {}", self.line());
        self.assert_verdict(Verdict::OneTime)
    }

    #[track_caller]
    fn assert_owner(&self, owner: Owner) -> &Self {
        assert!(self.owner == owner, "expected owner {owner:?}: {}", self.line());
        self
    }

    fn line(&self) -> String {
        let Self { key, verdict, owner, per_call, blocks_per_call, one_time, detail, .. } = self;
        format!(
            "{} {:?} {:?}: {verdict:?}, {per_call} in {blocks_per_call} blocks per call, \
             {one_time} once, {owner:?}; {detail}",
            key.api, key.kind, key.resource,
        )
    }
}
