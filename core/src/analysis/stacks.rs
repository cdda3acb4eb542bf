//! Picks the stacks that a finding shows.

use super::facts::Facts;
use super::groups::Group;
use super::member::Member;
use crate::format::python_line::PythonLine;
use crate::format::records::Address;
use crate::format::site::Backtrace;
use crate::report::python_frames::{self, Line};
use crate::report::{Frame, FrameRole, Kind, Stack, Verdict};
use crate::symbols::{Module, ReturnAddress, Symbols};

/// With these limits a report stays well under 1 MB, unless all stacks were asked for.
const STACKS_PER_FINDING: usize = 8;
const FRAMES_PER_REPORT: usize = 1600;

struct Path<'a> {
    member: &'a Member,
    inner: Vec<Address>,
    outer: Vec<Address>,
    partial: bool,
}

/// The stacks of each group, in the groups' order.
pub fn for_groups(facts: &Facts, groups: &[Group], all: bool) -> Vec<Vec<Stack>> {
    let mut paths: Vec<Vec<Path>> = groups
        .iter()
        .map(|group| {
            let shown: Vec<&Member> = if all {
                group.members.iter().collect()
            } else {
                group.suspects().take(STACKS_PER_FINDING).collect()
            };
            shown.into_iter().map(|member| Path::of(facts, member)).collect()
        })
        .collect();
    if !all {
        keep_within_budget(&mut paths);
    }
    let symbols = resolve(facts, paths.iter().flatten());
    let stacks = |(group, paths): (&Group, Vec<Path>)| {
        let stack = |path: &Path| {
            let stack = path.stack(facts, api_frame(facts, group), &symbols);
            // A site that is only growing in sum with others shares the finding's verdict.
            let is_culprit = group.culprits().any(|culprit| culprit.id == path.member.id);
            Stack { verdict: if is_culprit { Verdict::Growing } else { stack.verdict }, ..stack }
        };
        paths.iter().map(stack).collect()
    };
    groups.iter().zip(paths).map(stacks).collect()
}

/// Outside GPU calls, all frames are the user's.
pub fn outside_calls(facts: &Facts, members: &[&Member]) -> Vec<Stack> {
    let mut paths: Vec<Path> = members.iter().map(|member| Path::of(facts, member)).collect();
    for path in &mut paths {
        path.outer.splice(..0, std::mem::take(&mut path.inner));
    }
    let symbols = resolve(facts, paths.iter());
    paths.iter().map(|path| path.stack(facts, None, &symbols)).collect()
}

fn resolve<'a, 'b>(facts: &'a Facts, paths: impl Iterator<Item = &'b Path<'b>>) -> Symbols<'a> {
    let addresses = paths.flat_map(|path| path.inner.iter().chain(&path.outer));
    Symbols::resolve(addresses.map(|&at| locate(facts, at)))
}

fn api_frame(facts: &Facts, group: &Group) -> Option<Frame> {
    let file = facts.rows[group.row].module.and_then(|module| facts.files.get(module));
    (group.key.kind == Kind::Call).then(|| Frame {
        role: FrameRole::Api,
        module: file.map(|file| file.path.clone()),
        build_id: file.and_then(|file| file.build_id.clone()),
        function: Some(group.key.api.clone()),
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
fn keep_within_budget(paths: &mut [Vec<Path>]) {
    let mut room = FRAMES_PER_REPORT;
    for rank in 0..STACKS_PER_FINDING {
        for paths in paths.iter_mut() {
            let Some(path) = paths.get(rank) else { continue };
            match room.checked_sub(path.inner.len() + path.outer.len() + 1) {
                Some(left) => room = left,
                None => paths.truncate(rank),
            }
        }
    }
}

impl<'a> Path<'a> {
    fn of(facts: &Facts, member: &'a Member) -> Self {
        let record = member.site.stack;
        if record.taken == 0 {
            let known = |frames: &[Address]| {
                frames.iter().copied().filter(|&a| a != Address::NONE).collect()
            };
            let (inner, outer) = member.site.frames.split_at(2);
            return Self { member, inner: known(inner), outer: known(outer), partial: true };
        }
        let mut frames =
            (record.first as usize..).map_while(|index| facts.ledger.frames.get(index));
        Self {
            member,
            inner: frames.by_ref().take(record.inner.into()).collect(),
            outer: frames.take(record.outer.into()).collect(),
            partial: record.flags & Backtrace::PARTIAL != 0,
        }
    }

    fn stack(&self, facts: &Facts, api: Option<Frame>, symbols: &Symbols) -> Stack {
        let mut frames: Vec<Frame> = self
            .inner
            .iter()
            .flat_map(|&at| symbols.frames(locate(facts, at), FrameRole::Vendor))
            .collect();
        frames.extend(api);
        let native = self.outer.iter().filter(|&&at| PythonLine::index_of(at).is_none());
        frames.extend(native.flat_map(|&at| symbols.frames(locate(facts, at), FrameRole::User)));
        python_frames::join(&mut frames, self.outer.iter().filter_map(|&at| python(facts, at)));
        Stack {
            frames,
            verdict: self.member.verdict(),
            per_call: self.member.growth().map_or(0.0, |growth| growth.per_call),
            kept: self.member.ruling.kept,
            partial: self.partial,
        }
    }
}
