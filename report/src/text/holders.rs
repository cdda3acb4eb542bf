//! Says what holds a finding's memory, and what to change about that.

use crate::model::names::file_name;
use crate::model::{Hold, Holder};
use crate::numbers::{grouped, with_noun};

const SHOWN: usize = 3;
/// A holder of less than one part in so many is left out: a loop's variables hold its latest blocks.
const SMALLEST: u64 = 5;

/// A line for each of the main ones.
pub fn lines(holders: &[Holder]) -> Vec<String> {
    let all = holders.iter().fold(0, |sum, holder| holder.size().saturating_add(sum));
    let is_main =
        |it: &&Holder| it.size() >= all.div_ceil(SMALLEST) || it.size() == holders[0].size();
    let main: Vec<_> = holders.iter().filter(is_main).take(SHOWN).collect();
    let line = |holder: &&Holder| match main.len() {
        1 => format!("Held by {}.", describe(holder)),
        _ => {
            let share = 100.0 * holder.size() as f64 / all as f64;
            format!("{share:.0} % is held by {}.", describe(holder))
        }
    };
    main.iter().map(line).collect()
}

pub(super) fn describe(holder: &Holder) -> String {
    let Holder { path, function, container, length, dtype, shape, file, line, .. } = holder;
    let mut text = match (&holder.module, holder.kind) {
        (Some(module), _) if path.is_empty() => format!("the data of {module}"),
        (Some(module), _) => format!("the global {path} of {module}"),
        (_, Hold::Native) if path.is_empty() => "no Python object".to_owned(),
        (_, Hold::Native) => format!("native code, through {path}"),
        (_, Hold::Cycle) => format!("garbage, through {path}"),
        _ => path.clone(),
    };
    text.extend(function.iter().map(|function| format!(" in {function}()")));
    let container = container.as_ref().map(|container| {
        let article = if container.starts_with(|c| "aeiouAEIOU".contains(c)) { "an" } else { "a" };
        let length =
            length.map(|it| format!(" that had reached {}", with_noun(&grouped(it), "item")));
        format!("{article} {container}{}", length.unwrap_or_default())
    });
    let arrays = dtype.as_ref().map(|dtype| match shape {
        Some(shape) => format!("each {dtype} {shape:?}"),
        None => format!("each {dtype}"),
    });
    let facts = Vec::from_iter(container.into_iter().chain(arrays.filter(|_| holder.count > 1)));
    text.extend((!facts.is_empty()).then(|| format!(" ({})", facts.join(", "))));
    let name = file.as_deref().map(file_name);
    text.extend(name.zip(*line).map(|(name, line)| format!(", filled at {name}:{line}")));
    text
}

/// For the largest.
pub fn advice(holders: &[Holder]) -> Option<&'static str> {
    let holder = holders.first().filter(|holder| holder.module.is_none())?;
    unintended(holders).or(Some(match holder.kind {
        Hold::Graph => {
            "A tensor that needs a gradient keeps the graph of all that it was computed from. Keep \
             its .detach(), or its .item() if it is a number."
        }
        Hold::Native => {
            "No variable leads to this memory. Look at what it is handed to: an extension, another \
             process, or an expression that has not ended, such as a comprehension."
        }
        _ if holder.shape.as_ref().is_some_and(Vec::is_empty) => {
            "Each of these is one number, so keep its .item() instead."
        }
        _ if holder.path.contains('*') => {
            "Empty that container once its items have been used, or keep only the latest of them."
        }
        _ => "Have that variable let go of what is no longer needed.",
    }))
}

/// The same, for the ways of holding memory that are a mistake even where nothing grows.
pub fn unintended(holders: &[Holder]) -> Option<&'static str> {
    let holder = holders.first()?;
    Some(match holder.kind {
        Hold::View => {
            "Each of these is a view, which keeps the whole array that it is a part of. Keep a copy, \
             from .clone() or .copy()."
        }
        Hold::Cycle => {
            "Only Python's collector frees objects that refer to each other, and it does not count \
             their memory. Break the cycle, or call gc.collect()."
        }
        _ if holder.path.contains(".<cache>") => {
            "A cache keeps its arguments, self among them, and its results. Give it a small maxsize, \
             or call its cache_clear()."
        }
        _ if holder.path.contains(".tb_frame") => {
            "An exception keeps the variables of every function that it came through. Keep its text \
             instead, and try again only after the except block."
        }
        _ => return None,
    })
}
