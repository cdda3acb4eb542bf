//! The memory in which the program can have a pointer.

use crate::bind::landmarks;
use crate::sys::{own_mappings, pages, proc_file};
use std::ops::Range;

/// Reading a device's mapping can hang, or move memory off the GPU.
pub fn roots() -> Option<Vec<Range<usize>>> {
    let maps = std::fs::read(proc_file("maps")).ok()?;
    let root = |line: &str| {
        let mut fields = line.split_whitespace();
        let ((start, end), permissions, path) =
            (fields.next()?.split_once('-')?, fields.next()?, fields.nth(3).unwrap_or_default());
        let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        let is_device = ["/dev/", "/sys/", "anon_inode:", "/dmabuf"]
            .iter()
            .any(|start| path.starts_with(start));
        (permissions.starts_with("rw") && permissions.ends_with('p') && !is_device).then_some(range)
    };
    let all: Vec<_> = String::from_utf8_lossy(&maps).lines().filter_map(root).collect();
    let mut own: Vec<_> = own_mappings::all().chain([landmarks()?.shim.clone()]).collect();
    own.sort_unstable_by_key(|range| range.start);
    Some(all.into_iter().flat_map(|range| without(range, &own)).collect())
}

/// The whole pages of a range, less those that only `holes` have. These are in order and apart.
fn without(range: Range<usize>, holes: &[Range<usize>]) -> Vec<Range<usize>> {
    let (mut parts, mut start) = (Vec::new(), range.start);
    let later = &holes[holes.partition_point(|hole| hole.end <= range.start)..];
    for hole in later.iter().take_while(|hole| hole.start < range.end) {
        parts.push(start..hole.start.next_multiple_of(pages::size()));
        start = start.max(hole.end - hole.end % pages::size());
    }
    parts.push(start..range.end);
    parts.retain(|part| !part.is_empty());
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_is_left_out_only_if_a_hole_has_all_of_it() {
        let page = pages::size();
        let holes = [
            0..2 * page,
            4 * page + 8..7 * page + 8,
            8 * page + 8..8 * page + 16,
            9 * page..12 * page,
        ];
        let parts = without(page..10 * page, &holes);
        let mut kept = Vec::from_iter(parts.into_iter().flat_map(|part| part.step_by(page)));
        kept.dedup();
        assert_eq!(kept, [2, 3, 4, 7, 8].map(|number| number * page));
    }
}
