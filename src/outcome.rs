//! What the gate has decided, for each of its formats to show. Its texts are not escaped yet.

use gputrack_report::text::{Style, explanation, frames, phrases};
use gputrack_report::{Finding, FindingKey, Report, Stack, Warning};
use std::iter;

pub struct Outcome<'a> {
    pub report: &'a Report,
    pub code: u8,
    pub style: Style,
    /// Such as `FAILED, 2 growing findings`.
    pub answer: String,
    /// Why growth may have gone unseen.
    pub gap: Option<&'static str>,
    pub items: Vec<Item<'a>>,
    pub notes: Vec<String>,
    pub warnings: Vec<Warning>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    Growing,
    Inconclusive,
    Outside,
    Lost,
    OutOfMemory,
    Peak,
}

impl Rule {
    pub const ALL: [Self; 6] = [
        Self::Growing,
        Self::Inconclusive,
        Self::Outside,
        Self::Lost,
        Self::OutOfMemory,
        Self::Peak,
    ];

    pub fn id(self) -> &'static str {
        match self {
            Self::Growing => "growing",
            Self::Inconclusive => "inconclusive",
            Self::Outside => "outside-growth",
            Self::Lost => "lost",
            Self::OutOfMemory => "out-of-memory",
            Self::Peak => "peak",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Growing => "A GPU call keeps more and more",
            Self::Inconclusive => "The run was too short to tell whether a GPU call's memory grows",
            Self::Outside => "The process grows between its GPU calls",
            Self::Lost => "Nothing points to a GPU object that was never released",
            Self::OutOfMemory => "An allocation failed for lack of memory",
            Self::Peak => "More device memory was in use at once than the limit allows",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Fails,
    /// It passes, with no option needed.
    Listed,
    Excused(&'static str),
}

/// One thing that the gate looked at.
pub struct Item<'a> {
    pub rule: Rule,
    pub standing: Standing,
    /// None for what is no finding.
    pub key: Option<&'a FindingKey>,
    pub subject: String,
    pub observation: String,
    pub sentences: Vec<String>,
    /// Its call paths, a line each.
    pub paths: Vec<String>,
    /// The one to blame.
    pub stack: Option<&'a Stack>,
}

impl<'a> Item<'a> {
    pub fn of(report: &Report, finding: &'a Finding, rule: Rule, standing: Standing) -> Self {
        let sentences = match rule {
            Rule::Growing | Rule::Outside => explanation::sentences(report, finding),
            _ => finding.remedy.iter().cloned().collect(),
        };
        let is_to_blame = |stack: &&Stack| stack.verdict == finding.verdict;
        let stack = finding.stacks.iter().find(is_to_blame).or(finding.stacks.first());
        Self {
            rule,
            standing,
            key: Some(&finding.key),
            subject: phrases::subject(&finding.key),
            observation: phrases::observation(finding),
            sentences,
            paths: stack.map(frames::outline).into_iter().collect(),
            stack,
        }
    }

    /// For what is no finding.
    pub fn plain(rule: Rule, standing: Standing, subject: String, observation: String) -> Self {
        let (sentences, paths) = (Vec::new(), Vec::new());
        Self { rule, standing, key: None, subject, observation, sentences, paths, stack: None }
    }

    pub fn label(&self) -> (Style, &'static str) {
        match (self.rule, self.standing) {
            (_, Standing::Excused(why)) => (Style::Plain, why),
            (Rule::Growing | Rule::Outside, _) => (Style::Bad, "GROWING"),
            (Rule::Inconclusive, Standing::Fails) => (Style::Bad, "INCONCLUSIVE"),
            (Rule::Inconclusive, Standing::Listed) => (Style::Doubtful, "inconclusive"),
            (Rule::Lost, _) => (Style::Bad, "LOST"),
            (Rule::OutOfMemory, Standing::Fails) => (Style::Bad, "OUT OF MEMORY"),
            (Rule::OutOfMemory, Standing::Listed) => (Style::Doubtful, "survived"),
            (Rule::Peak, _) => (Style::Bad, "PEAK"),
        }
    }

    /// It stays the same from run to run, so that a server can follow the item.
    pub fn name(&self) -> String {
        let kind = self.key.map(|key| key.handle_type.clone().unwrap_or(key.resource.to_string()));
        kind.map_or_else(|| self.subject.clone(), |kind| format!("{} ({kind})", self.subject))
    }

    pub fn headline(&self) -> String {
        format!("{} {}: {}", self.label().1, self.subject, self.observation)
    }

    /// All that there is to say, starting with the headline.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        iter::once(self.headline()).chain(self.sentences.iter().chain(&self.paths).cloned())
    }
}
