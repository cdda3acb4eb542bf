//! A program that compiles again and again has one finding, and all that this keeps is listed under it.
//!
//! That finding is the code that piles up on the GPU, or else the heap that the compiler fills.

use crate::analysis::facts::Facts;
use crate::judge::thresholds::TOLERANCE;
use crate::model::callers::source_line;
use crate::model::{Blame, Finding, Frame, Kind, Stack, Verdict};
use gputrack_apis::Family;
use gputrack_apis::compilers::{COMPILERS, Compiler, SeenBy};
use gputrack_apis::files::Files;
use gputrack_ledger::Origin;
use std::cmp::Reverse;

/// The findings have their owners already.
pub fn gather(facts: &Facts, findings: &mut [Finding]) {
    let mut order = Vec::from_iter(0..findings.len());
    order.sort_by_key(|&it| {
        (!findings[it].key.is_code(), findings[it].key.resource, Reverse(findings[it].total()))
    });
    for index in order {
        let Some(compiler) = compiler_of(facts, &findings[index]) else { continue };
        let cause = &mut findings[index];
        cause.compiler = Some(compiler.name.to_owned());
        if cause.key.kind == Kind::Heap {
            (cause.owner, cause.blame) = (Blame::Compiled.owner(), Some(Blame::Compiled));
        }
        let cause = cause.clone();
        let is_part = |other: &&Finding| {
            other.compiler.is_none()
                && other.caused_by.is_none()
                && (is_kept_for(compiler, &cause, other)
                    || compiler_of(facts, other) == Some(compiler))
        };
        let parts = Vec::from_iter(findings.iter().filter(is_part).map(|part| part.key.clone()));
        for finding in &mut *findings {
            // A pool's reserve stays with its blocks, or it would be counted beside them.
            let holder = finding.caused_by.as_ref().filter(|holder| holder.kind != Kind::Pool);
            if parts.contains(holder.unwrap_or(&finding.key)) {
                finding.caused_by = Some(cause.key.clone());
                if matches!(finding.blame, Some(Blame::BetweenCalls | Blame::PileUp { .. })) {
                    (finding.owner, finding.blame) = (cause.owner, Some(Blame::Compiled));
                }
            }
        }
    }
}

fn compiler_of(facts: &Facts, finding: &Finding) -> Option<&'static Compiler> {
    let blame = finding.blame.as_ref().filter(|_| finding.caused_by.is_none())?;
    let ecosystem = |family| Family::by_name(family).map(|family| family.ecosystem);
    COMPILERS.iter().find(|compiler| match (&compiler.seen_by, blame) {
        (SeenBy::Frames { compiling, .. }, Blame::BetweenCalls) => {
            is_nearly_all(finding, |stack| passes(stack, compiling))
        }
        (SeenBy::Frames { loading, .. }, Blame::Forgotten(_, None)) => {
            finding.key.is_code() && is_nearly_all(finding, |stack| passes(stack, loading))
        }
        (SeenBy::Call(api), Blame::Forgotten(..)) => {
            finding.key.is_code()
                && facts.sources.iter().any(|source| {
                    source.name == *api
                        && source.calls > finding.total() / 2
                        && ecosystem(&source.family) == ecosystem(&finding.key.library)
                })
        }
        _ => false,
    })
}

/// Whether other growth comes with the compilations that `cause` shows.
fn is_kept_for(compiler: &Compiler, cause: &Finding, other: &Finding) -> bool {
    let lines = Vec::from_iter(growing(cause).filter_map(source_line));
    let is_at_line = |stack: &Stack| source_line(stack).map(|line| lines.contains(&line));
    match (&compiler.seen_by, &other.blame) {
        // The line's results are a pool's blocks too, and are no part of it.
        (SeenBy::Frames { compiling, .. }, Some(Blame::Held { .. })) => {
            is_nearly_all(other, |stack| passes(stack, compiling))
        }
        (seen_by, Some(Blame::BetweenCalls | Blame::Forgotten(..) | Blame::PileUp { .. })) => {
            is_nearly_all(other, |stack| match *seen_by {
                // A compiler's own threads have no line.
                SeenBy::Frames { loading, compiling } => {
                    passes(stack, compiling)
                        || (passes(stack, loading) && is_at_line(stack) != Some(false))
                }
                SeenBy::Call(api) => other.key.api == api || is_at_line(stack) == Some(true),
            })
        }
        _ => false,
    }
}

fn growing(finding: &Finding) -> impl Iterator<Item = &Stack> {
    finding.stacks.iter().filter(|stack| stack.verdict == Verdict::Growing)
}

/// Whether some of the growth has such stacks, and hardly any has others. A call path that kept too
/// little to be given a stack says nothing.
fn is_nearly_all(finding: &Finding, is_such: impl Fn(&Stack) -> bool) -> bool {
    let others = growing(finding).filter(|stack| !stack.partial && !is_such(stack));
    growing(finding).any(&is_such)
        && others.map(|stack| stack.per_call).sum::<f64>() <= TOLERANCE * finding.per_call
}

/// Only the frames beneath the user's own count, since compilers call the user's functions too.
fn passes(stack: &Stack, files: &[Files]) -> bool {
    let is_users = |frame: &Frame| {
        frame.python().is_some_and(|at| Origin::of(&at.file, &at.function) == Origin::Own)
    };
    let beneath = stack.frames.iter().take_while(|frame| !is_users(frame));
    let mut paths = beneath.filter_map(|frame| frame.module.as_deref().or(frame.file.as_deref()));
    paths.any(|path| files.iter().any(|files| files.has(path)))
}
