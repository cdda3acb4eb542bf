//! The HTML views: one file that needs no network. Its only script draws the flame graphs.
//!
//! maud escapes all that it is given; only the style sheets and that script go in as they are.

mod chart;
mod comparison;
mod flame;
mod single;
mod timeline;

pub use comparison::diff;
pub use single::report;

use base64::prelude::{BASE64_STANDARD, Engine};
use gputrack_report::text::{Style, frames, phrases, printable};
use gputrack_report::{Finding, FrameRole, Stack, Warning, numbers};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

fn page(about: &str, (style, answer): (Style, String), body: &Markup, has_graphs: bool) -> String {
    let hash = BASE64_STANDARD.encode(Sha256::digest(flame::SCRIPT));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content={
                    "default-src 'none'; style-src 'unsafe-inline'"
                    @if has_graphs { "; script-src 'sha256-" (hash) "'" }
                };
                title { "gputrack: " (answer) ", " (about) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body { main {
                header {
                    p.about { strong { "gputrack" } " " (about) }
                    h1 class=(class(style)) { (answer) }
                }
                (body)
                @if has_graphs {
                    style { (PreEscaped(flame::STYLE)) }
                    script { (PreEscaped(flame::SCRIPT)) }
                }
            } }
        }
    };
    // Line breaks are the only control characters of our own.
    page.into_string().split('\n').map(|line| printable(line).into_owned() + "\n").collect()
}

fn class(style: Style) -> &'static str {
    match style {
        Style::Bad => "bad",
        Style::Doubtful => "doubtful",
        Style::Good => "good",
        Style::Plain | Style::Strong | Style::Faint => "plain",
    }
}

/// The word carries the meaning; the colour only repeats it.
fn badge(style: Style, word: &str) -> Markup {
    html! { span class={ "badge " (class(style)) } { (word) } }
}

fn warnings(warnings: &[Warning]) -> Markup {
    html! {
        @for warning in warnings {
            p.warning { (badge(Style::Doubtful, &warning.code)) " " (warning.message) }
        }
    }
}

/// A line that unfolds.
fn entry(badge: &Markup, subject: &str, figures: &str, inside: &Markup) -> Markup {
    html! {
        details.entry {
            summary { span { (badge) } code { (subject) } span { (figures) } }
            div { (inside) }
        }
    }
}

/// With all stacks a finding can have thousands.
fn stacks(finding: &Finding) -> Markup {
    const SHOWN: usize = 12;
    let mut stacks: Vec<&Stack> = finding.stacks.iter().collect();
    stacks.sort_by_key(|stack| stack.verdict);
    html! {
        @for stack in stacks.iter().take(SHOWN) {
            (folded_stack(finding, stack))
        }
        @if stacks.len() > SHOWN {
            p.faint { "The JSON has " (numbers::count(stacks.len() - SHOWN, "more stack")) "." }
        }
    }
}

fn folded_stack(finding: &Finding, stack: &Stack) -> Markup {
    html! {
        details.stack {
            summary { (phrases::share(finding, stack)) " " code { (frames::outline(stack)) } }
            ol start="0" {
                @for (frame, role) in frames::shown(stack) {
                    li.api[role == FrameRole::Api].user[role == FrameRole::User]
                        title=[frame.build_id.as_ref().map(|id| format!("build ID {id}"))] {
                        (frames::long(frame))
                        @if role == FrameRole::Api { " ← the API call" }
                    }
                }
            }
            @if stack.partial { p.faint { "Frames may be missing." } }
        }
    }
}
