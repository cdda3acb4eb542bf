//! C's spelling: strings, comments, numbers and line breaks.

use crate::repro::table::{Kind, Type};

pub const WIDTH: usize = 100;

/// Whatever the bytes, they stay inside the quotes.
pub fn string(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for (at, &byte) in bytes.iter().enumerate() {
        match byte {
            b'\n' => text += "\\n",
            b'\t' => text += "\\t",
            b'"' | b'\\' => text.extend(['\\', byte.into()]),
            // Two of them could begin a trigraph.
            b'?' if bytes.get(at + 1) == Some(&b'?') || text.ends_with('?') => text += "\\?",
            b' '..=b'~' => text.push(byte.into()),
            _ => text += &format!("\\{byte:03o}"),
        }
    }
    text + "\""
}

/// Whatever the text, it stays inside the comment.
pub fn comment(paragraphs: &[String]) -> String {
    let is_safe = |c: &char| c.is_ascii_graphic() && !"*\\?".contains(*c) || *c == ' ';
    let lines = paragraphs.iter().map(|paragraph| {
        let safe = String::from_iter(paragraph.chars().filter(is_safe));
        fill(" *", " *", safe.split(' '), WIDTH - " */".len())
    });
    format!("/{} */\n", &Vec::from_iter(lines).join("\n")[1..])
}

/// One statement or declaration, broken after commas. Those within strings stay as they are.
pub fn line(indent: &str, code: &str) -> String {
    let (mut pieces, mut start, mut in_string, mut is_escaped) = (Vec::new(), 0, false, false);
    for (at, c) in code.char_indices() {
        in_string ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        if !in_string && code[at..].starts_with(", ") {
            pieces.push(&code[start..=at]);
            start = at + 2;
        }
    }
    pieces.push(&code[start..]);
    let first = format!("{indent}{}", pieces.remove(0));
    fill(&first, &format!("{indent}       "), pieces.into_iter(), WIDTH) + "\n"
}

fn fill<'a>(first: &str, next: &str, words: impl Iterator<Item = &'a str>, width: usize) -> String {
    let mut lines = vec![first.to_owned()];
    for word in words {
        match lines.last_mut() {
            Some(line) if line.len() + 1 + word.len() <= width => *line += &format!(" {word}"),
            _ => lines.push(format!("{next} {word}")),
        }
    }
    lines.join("\n")
}

/// By name, as far as the type has names for it.
pub fn number(of: &Type, value: i64) -> String {
    if of.is_float() {
        return float(of.size, value as u64);
    }
    let plain = |value: i64| match value {
        ..0 if !of.is_signed() => format!("{value:#x}"),
        _ => value.to_string(),
    };
    let Kind::Number { constants, are_flags } = &of.kind else { return plain(value) };
    if let Some((name, _)) = constants.iter().find(|(_, known)| *known == value) {
        return (*name).to_owned();
    }
    let is_set = |(_, bit): &&(&str, i64)| *are_flags && bit.count_ones() == 1 && value & bit != 0;
    let rest = constants.iter().filter(is_set).fold(value, |rest, (_, bit)| rest & !bit);
    let mut parts =
        Vec::from_iter(constants.iter().filter(is_set).map(|(name, _)| (*name).to_owned()));
    parts.extend((rest != 0 || parts.is_empty()).then(|| plain(rest)));
    parts.join(" | ")
}

fn float(size: usize, bits: u64) -> String {
    let (text, suffix) = match size {
        4 => (format!("{:?}", f32::from_bits(bits as u32)), "f"),
        _ => (format!("{:?}", f64::from_bits(bits)), ""),
    };
    match &*text {
        "NaN" => "0.0 / 0.0".to_owned(),
        "inf" | "-inf" => text.replace("inf", "1.0 / 0.0"),
        _ => text + suffix,
    }
}

/// The names in some code, leaving out its strings.
pub fn identifiers(code: &str) -> Vec<String> {
    let without_escapes = code.replace("\\\\", "").replace("\\\"", "");
    let outside = without_escapes.split('"').step_by(2);
    let words =
        outside.flat_map(|code| code.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_its_quotes_or_its_comment() {
        assert_eq!(string(b"a\"); exit(1); ??/\n\xff1"), r#""a\"); exit(1); \?\?/\n\3771""#);
        assert_eq!(comment(&["1.0 */ x\n#error \\".to_owned()]), "/* 1.0 / x#error  */\n");
    }

    #[test]
    fn a_float_is_written_exactly() {
        let singles = [0.1, -1e-30, f32::NEG_INFINITY].map(|it| float(4, it.to_bits().into()));
        assert_eq!(singles, ["0.1f", "-1e-30f", "-1.0 / 0.0"]);
        assert_eq!([2.0, f64::NAN].map(|it| float(8, it.to_bits())), ["2.0", "0.0 / 0.0"]);
    }

    #[test]
    fn a_line_is_never_broken_inside_a_string() {
        let quoted = format!("\"{}\"", "\\\", ".repeat(40));
        assert_eq!(line("", &format!("f({quoted}, 1);")), format!("f({quoted},\n        1);\n"));
    }
}
