//! Picks the stacks that a finding shows.

use super::facts::Facts;
use super::groups::Group;
use super::rates::Rates;
use super::site_verdict::SiteVerdict;
use crate::model::stack::{self, Line};
use crate::model::{Frame, FrameRole, Kind, Stack, Verdict};
use crate::symbols::{Module, ReturnAddress};
use gputrack_ledger::Address;
use gputrack_ledger::PythonLine;
use gputrack_ledger::{Backtrace, Site, Snapshot};

/// With these limits a report stays well under 1 MB, unless all stacks were asked for.
const STACKS_PER_FINDING: usize = 8;
const FRAMES_PER_REPORT: usize = 1600;

struct Path {
    inner: Vec<Address>,
    outer: Vec<Address>,
    partial: bool,
}

/// The stacks of each group, in the groups' order.
pub fn for_groups(facts: &Facts, groups: &[Group], all: bool) -> Vec<Vec<Stack>> {
    let mut paths: Vec<Vec<(&SiteVerdict, Path)>> = groups
        .iter()
        .map(|group| {
            let is_all = all && group.key.kind != Kind::Heap;
            let mut shown: Vec<&SiteVerdict> =
                if is_all { group.sites.iter().collect() } else { group.suspects().collect() };
            if !is_all {
                // Of many callers that each keep a little, the first ones have no stack.
                let is_bare = |site: &SiteVerdict| site.record.stack.taken == 0;
                let lead = Rates::of(facts, group).map(|rates| rates.lead.id);
                shown.sort_by_key(|site| {
                    (site.growth().is_none() && is_bare(site), Some(site.id) != lead)
                });
                shown.truncate(STACKS_PER_FINDING);
            }
            shown.into_iter().map(|site| (site, Path::of_stayer(facts, site))).collect()
        })
        .collect();
    if !all {
        keep_within_budget(&mut paths);
    }
    resolve(facts, paths.iter().flatten().map(|(_, path)| path));
    let stacks = |(group, paths): (&Group, Vec<(&SiteVerdict, Path)>)| {
        let rates = Rates::of(facts, group);
        let stack = |(site, path): &(&SiteVerdict, Path)| {
            let api = api_frame(facts, group.source);
            let stack = with_figures(path.stack(facts, api), group, rates.as_ref(), site);
            Stack { shared: group.is_shared(facts, site), ..stack }
        };
        paths.iter().map(stack).collect()
    };
    groups.iter().zip(paths).map(stacks).collect()
}

/// The frames alone, with no verdict.
pub fn of_sites<'a>(facts: &Facts, sites: impl Iterator<Item = &'a Site>) -> Vec<Stack> {
    let read = |site: &Site| (Path::of(facts, site), api_frame(facts, site.source.index()));
    let paths: Vec<_> = sites.map(read).collect();
    resolve(facts, paths.iter().map(|(path, _)| path));
    paths.into_iter().map(|(path, api)| path.stack(facts, api)).collect()
}

/// The frames above the GPU call or the pool, for stacks that may be a site's. A Python program gets
/// only its Python frames, which spares a healthy run the reading of its frameworks' symbols.
pub fn of_callers<'a>(
    facts: &Facts,
    stacks: impl IntoIterator<Item = (Backtrace, Option<&'a Site>)>,
) -> Vec<Stack> {
    let is_python = facts.ledger.python_lines.get(0).is_some();
    let read = |(stack, site): (_, Option<&Site>)| {
        let mut path = site.map_or_else(|| Path::taken(facts, stack), |it| Path::of(facts, it));
        path.inner.clear();
        path.outer.retain(|&at| !is_python || PythonLine::index_of(at).is_some());
        path
    };
    let paths: Vec<_> = stacks.into_iter().map(read).collect();
    resolve(facts, paths.iter());
    paths.iter().map(|path| path.stack(facts, None)).collect()
}

fn resolve<'a>(facts: &Facts, paths: impl Iterator<Item = &'a Path>) {
    let addresses = paths.flat_map(|path| path.inner.iter().chain(&path.outer));
    facts.symbols.resolve(addresses.map(|&at| locate(facts, at)));
}

pub fn api_frame(facts: &Facts, source: usize) -> Option<Frame> {
    let source = &facts.sources[source];
    let file = source.module.and_then(|module| facts.files.get(module));
    (source.kind == Kind::Call).then(|| Frame {
        role: FrameRole::Api,
        module: file.map(|file| file.path.clone()),
        build_id: file.and_then(|file| file.build_id.clone()),
        function: Some(source.name.clone()),
        ..Frame::default()
    })
}

fn locate<'a>(facts: &'a Facts, address: Address) -> ReturnAddress<'a> {
    let file = address.module().and_then(|module| facts.files.get(module));
    let module = file.map(|file| Module { path: &file.path, build_id: file.build_id.as_deref() });
    ReturnAddress { module, offset: address.offset() }
}

fn python(Facts { ledger, .. }: &Facts, frame: Address) -> Option<Line<'static>> {
    let PythonLine { file, function, line } =
        ledger.python_lines.get(PythonLine::index_of(frame)?)?;
    Some(Line { file: ledger.text(file).into(), line, function: ledger.text(function).into() })
}

/// Every finding's first stack goes before any finding's second.
fn keep_within_budget(paths: &mut [Vec<(&SiteVerdict, Path)>]) {
    let mut room = FRAMES_PER_REPORT;
    for rank in 0..STACKS_PER_FINDING {
        for paths in paths.iter_mut() {
            let Some((_, path)) = paths.get(rank) else { continue };
            match room.checked_sub(path.inner.len() + path.outer.len() + 1) {
                Some(left) => room = left,
                None => paths.truncate(rank),
            }
        }
    }
}

impl Path {
    /// Without the outer frames, where a site grows and those are not known to be its survivors'.
    fn of_stayer(facts: &Facts, site: &SiteVerdict) -> Self {
        let path = Self::of(facts, &site.record);
        let is_doubtful = site.growth().is_some() && site.record.has_doubtful_stack();
        if is_doubtful && !site.record.is_between_calls() {
            return Self { outer: Vec::new(), partial: true, ..path };
        }
        path
    }

    fn of(facts: &Facts, site: &Site) -> Self {
        let mut path = Self::recorded(facts, site);
        // Between GPU calls, all frames are the user's.
        if site.is_between_calls() {
            path.outer.splice(..0, std::mem::take(&mut path.inner));
        }
        path
    }

    fn recorded(facts: &Facts, site: &Site) -> Self {
        if site.stack.taken == 0 {
            let known = |frames: &[Address]| {
                frames.iter().copied().filter(|&a| a != Address::NONE).collect()
            };
            let (inner, outer) = site.frames.split_at(2);
            return Self { inner: known(inner), outer: known(outer), partial: true };
        }
        Self::taken(facts, site.stack)
    }

    fn taken(facts: &Facts, record: Backtrace) -> Self {
        let mut frames =
            (record.first as usize..).map_while(|index| facts.ledger.frames.get(index));
        Self {
            inner: frames.by_ref().take(record.inner.into()).collect(),
            outer: frames.take(record.outer.into()).collect(),
            partial: record.flags & Backtrace::PARTIAL != 0,
        }
    }

    fn stack(&self, facts: &Facts, api: Option<Frame>) -> Stack {
        let symbols = &facts.symbols;
        let mut frames: Vec<Frame> = self
            .inner
            .iter()
            .flat_map(|&at| symbols.frames(locate(facts, at), FrameRole::Vendor))
            .collect();
        frames.extend(api);
        let native = self.outer.iter().filter(|&&at| PythonLine::index_of(at).is_none());
        frames.extend(native.flat_map(|&at| symbols.frames(locate(facts, at), FrameRole::User)));
        stack::join(&mut frames, self.outer.iter().filter_map(|&at| python(facts, at)));
        Stack { frames, partial: self.partial, ..Stack::default() }
    }
}

/// A site that is only growing in sum with others has the finding's verdict.
fn with_figures(stack: Stack, group: &Group, rates: Option<&Rates>, site: &SiteVerdict) -> Stack {
    let is_culprit = group.culprits().any(|culprit| culprit.id == site.id);
    let verdict = if is_culprit { Verdict::Growing } else { site.verdict() };
    let per_call = rates.filter(|_| is_culprit).map_or(0.0, |rates| rates.share_of(site));
    Stack { verdict, per_call, kept: site.judgement.kept, blocks: site.kept_blocks, ..stack }
}

/// Innermost first. It reads no symbols, so it can be asked of every site.
pub fn python_lines(ledger: &Snapshot, site: &Site) -> impl Iterator<Item = PythonLine> {
    let Backtrace { first, inner, outer, .. } = site.stack;
    let frames = ledger.frames.range(first as usize + usize::from(inner), outer.into());
    frames.filter_map(|frame| ledger.python_lines.get(PythonLine::index_of(frame)?))
}
