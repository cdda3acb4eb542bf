//! What holds the arrays that were there before `gputrack attach`.

use super::{Page, Style, holders};
use crate::model::Report;
use crate::numbers::{count, size};

const HOLDERS_SHOWN: usize = 5;

pub fn held_at_attach(report: &Report, colour: bool) -> String {
    let mut page = Page::new(colour);
    add_to(&mut page, report);
    page.finish()
}

pub(super) fn add_to(page: &mut Page, report: &Report) {
    for arrays in &report.held_at_attach {
        let place = arrays.device.map_or("the host".to_owned(), |it| format!("device {it}"));
        let (all, number) = (size(arrays.bytes), count(arrays.count as usize, "array"));
        page.label(Style::Plain, "already held");
        page.line(Style::Strong, &format!("{} on {place}  {all} in {number}", arrays.api));
        for holder in arrays.holders.iter().take(HOLDERS_SHOWN) {
            page.under(
                Style::Plain,
                &format!("{} by {}", size(holder.bytes), holders::describe(holder)),
            );
        }
        page.gap();
    }
}
