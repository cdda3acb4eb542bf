//! Finds the line of Python that adds to a container, by the text of its file.

use crate::source_file;
use std::path::Path;

const METHODS: [&str; 10] = [
    ".append(",
    ".appendleft(",
    ".extend(",
    ".insert(",
    ".add(",
    ".update(",
    ".setdefault(",
    ".put(",
    ".put_nowait(",
    " +=",
];

/// The only such line in the function that begins on line `first`, or in the whole file for 0. The
/// `name` of an attribute begins with its dot.
pub fn line(file: &Path, first: u32, name: &str) -> Option<u32> {
    in_source(&source_file::read(file)?, first, name)
}

fn in_source(source: &str, first: u32, name: &str) -> Option<u32> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let code = (1..).zip(source.lines().map(|line| line.split('#').next().unwrap_or_default()));
    let mut code = code.filter(|&(number, line)| number >= first && !line.trim().is_empty());
    // Decorators come before the header, and a long header ends with a line of its own.
    let header = (first > 0).then(|| code.find(|(_, line)| !line.trim_start().starts_with('@')));
    let is_inside = |line: &str| {
        header
            .flatten()
            .is_none_or(|it| indent(line) > indent(it.1) || line.trim().starts_with(')'))
    };
    let mut filling = code.take_while(|it| is_inside(it.1)).filter(|it| fills(it.1, name));
    filling.next().filter(|_| filling.next().is_none()).map(|(number, _)| number)
}

/// What follows each use of a name in some code.
fn after_each<'a>(code: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    code.match_indices(name).filter_map(move |(at, _)| {
        let (before, after) = (&code[..at], &code[at + name.len()..]);
        let begins = name.starts_with('.') || !before.ends_with(|c| is_word(c) || c == '.');
        (begins && !after.starts_with(is_word)).then_some(after)
    })
}

fn fills(line: &str, name: &str) -> bool {
    after_each(line, name).any(|after| {
        let rest = after_subscripts(after);
        // `total = total + loss` adds to it, and `total = 0` does not.
        let stores = |value| rest.len() < after.len() || after_each(value, name).next().is_some();
        let value = rest.trim_start().strip_prefix('=').filter(|value| !value.starts_with('='));
        METHODS.iter().any(|method| rest.starts_with(method))
            || (rest.starts_with(' ') && value.is_some_and(stores))
    })
}

fn after_subscripts(code: &str) -> &str {
    let mut depth = 0;
    code.trim_start_matches(|c| {
        depth += i32::from(c == '[');
        let is_inside = depth > 0;
        depth -= i32::from(c == ']');
        is_inside
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_fills_a_container_by_a_method_an_item_or_a_sum() {
        for (line, name) in [
            ("kept.append(x)", "kept"),
            ("self.kept[ids[0]] = x", ".kept"),
            ("hook = lambda x: kept[key].append(x)", "kept"),
            ("kept += x", "kept"),
            ("kept = 0.9 * kept + x", "kept"),
            ("self.kept = self.kept + [x]", ".kept"),
        ] {
            assert!(fills(line, name), "{line}");
        }
        for line in [
            "kept = []",
            "y = kept[i]",
            "kept[i] == x",
            "unkept.add(x)",
            "it.kept.add(x)",
            "f(kept=kept)",
        ] {
            assert!(!fills(line, "kept"), "{line}");
        }
    }

    #[test]
    fn only_the_one_place_in_the_scope_is_named() {
        let source = "@case\ndef one(\n    x,\n):\n    kept.add(x)\n\n    # kept.add(x)\ndef two():\n\tkept.add(1)\r\n";
        assert_eq!(
            [1, 8, 0].map(|first| in_source(source, first, "kept")),
            [Some(5), Some(9), None]
        );
    }
}
