//! GitHub Actions' workflow commands, which become annotations.
//!
//! Each line is a command of ours, since the runner searches any other line for commands.

use super::checkout::Checkout;
use super::sentences::{paragraph, remarks, summary};
use crate::outcome::{Item, Outcome, Standing};
use gputrack_report::text::printable;

pub fn commands(outcome: &Outcome, checkout: &Checkout) -> String {
    // A job shows only its first few annotations of a level, so the findings go before the summary.
    let items = outcome.items.iter().map(|item| annotation(item, checkout));
    let remarks = remarks(outcome).map(|it| command("warning", &[("title", "gputrack")], [it]));
    let level = if outcome.code == 0 { "notice" } else { "error" };
    let last = command(level, &[("title", "gputrack check")], [summary(outcome)]);
    items.chain(remarks).chain([last]).collect()
}

fn annotation(item: &Item, checkout: &Checkout) -> String {
    let level = match item.standing {
        Standing::Fails => "error",
        Standing::Listed => "warning",
        Standing::Excused(_) => "notice",
    };
    let title = format!("gputrack: {}", item.name());
    let place = checkout.line_of(item).map(|(file, line)| (file, line.to_string()));
    let mut properties = vec![("title", &*title)];
    properties.extend(place.iter().flat_map(|(file, line)| [("file", &**file), ("line", line)]));
    command(level, &properties, item.lines())
}

fn command(
    name: &str,
    properties: &[(&str, &str)],
    lines: impl IntoIterator<Item = String>,
) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\n', "%0A");
    let property = |(key, value): &(&str, &str)| {
        format!("{key}={}", data(&printable(value)).replace(':', "%3A").replace(',', "%2C"))
    };
    let properties: Vec<String> = properties.iter().map(property).collect();
    format!("::{name} {}::{}\n", properties.join(","), data(&paragraph(lines)))
}
