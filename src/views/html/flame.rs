//! What was alive at a peak or a failure, as a flame graph. d3-flame-graph draws it.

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

const DEEPEST: usize = 128;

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

fn source_text(frame: &Frame) -> Option<String> {
    source_file::line(Path::new(frame.file.as_deref()?), frame.line?)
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
