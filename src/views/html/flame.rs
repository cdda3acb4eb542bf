//! What was alive at a peak or a failure, as a flame graph. d3-flame-graph draws it.

use gputrack_ledger::Origin;
use gputrack_report::text::{frames, live_sets, printable};
use gputrack_report::{Frame, Live, LiveSet, numbers, source_file};
use maud::{Markup, html};
use serde::Serialize;
use std::path::Path;

pub const SCRIPT: &str = concat!(
    include_str!("vendor/d3-selection.min.js"),
    "\n",
    include_str!("vendor/d3-flamegraph.min.js"),
    "\n",
    include_str!("flame.js")
);
pub const STYLE: &str = include_str!("vendor/d3-flamegraph.css");

/// A report can name any file, so only these are read.
const SOURCES: [&str; 9] = ["py", "c", "cc", "cpp", "cu", "h", "hpp", "cuh", "rs"];
const DEEPEST: usize = 128;
const LONGEST_LINE: usize = 160;

#[derive(Default, Serialize)]
struct Node {
    name: String,
    value: u64,
    size: String,
    is_own: bool,
    children: Vec<Node>,
}

impl Node {
    fn named(name: &str) -> Self {
        Self { name: printable(name).into_owned(), ..Self::default() }
    }

    /// The path goes on from here, outermost first.
    fn add(&mut self, path: impl IntoIterator<Item = Self>, bytes: u64) {
        let mut node = self;
        for step in path.into_iter().map(Some).chain([None]) {
            node.value = node.value.saturating_add(bytes);
            node.size = numbers::size(node.value);
            let Some(step) = step else { return };
            let known = node.children.iter().position(|child| child.name == step.name);
            let place = known.unwrap_or(node.children.len());
            node.children.extend(known.is_none().then_some(step));
            node = &mut node.children[place];
        }
    }
}

/// The text of a frame's line, if it is the user's own and the file is at hand.
fn source_text(frame: &Frame) -> Option<String> {
    let name = frame.file.as_deref().filter(|&file| Origin::of(file, "") == Origin::Own)?;
    let file = Path::new(name);
    SOURCES.contains(&file.extension()?.to_str()?).then_some(())?;
    let text = source_file::read(file)?;
    let line = text.lines().nth(frame.line?.checked_sub(1)? as usize)?;
    Some(line.trim().chars().take(LONGEST_LINE).collect())
}

fn path_of(live: &Live) -> impl Iterator<Item = Node> {
    let kind = live.role.and_then(live_sets::role_name).unwrap_or(&live.api);
    let step = |frame: &Frame| match source_text(frame) {
        Some(text) => {
            Node { is_own: true, ..Node::named(&format!("{}  {text}", frames::place(frame))) }
        }
        None => Node::named(&frames::long(frame)),
    };
    let kind = Node::named(if kind.is_empty() { "other places" } else { kind });
    [kind].into_iter().chain(live.stack.frames.iter().take(DEEPEST).rev().map(step))
}

pub fn graph(memory: &LiveSet) -> Markup {
    let mut root = Node::named("all");
    memory.live.iter().for_each(|live| root.add(path_of(live), live.bytes));
    let others = live_sets::not_in_use(memory);
    others.for_each(|(bytes, name)| root.add([Node::named(name)], bytes));
    html! {
        div.flame data-graph=(serde_json::to_string(&root).unwrap_or_default()) {
            input type="search" placeholder="Search the stacks" aria-label="Search the stacks";
            div {}
            p.faint { "Click a frame to zoom, and the top one to zoom out." }
        }
    }
}
