//! Finds the numbers and IDs in a region's name.

/// Writes the name with `*` for each, and says whether there is any. That is never longer.
pub fn blank_out(name: &[u8], mut write: impl FnMut(&[u8])) -> bool {
    let (mut found, mut is_in_id) = (false, false);
    let mut pieces = name
        .chunk_by(|one, next| one.is_ascii_alphanumeric() && next.is_ascii_alphanumeric())
        .peekable();
    while let Some(piece) = pieces.next() {
        // The groups of a UUID are one ID, and some have no digit.
        if is_in_id && piece == b"-" && pieces.next_if(|group| is_hexadecimal(group)).is_some() {
            continue;
        }
        let stem = stem_of(piece);
        write(stem.unwrap_or(piece));
        is_in_id = stem.is_some();
        if is_in_id {
            write(b"*");
            found = true;
        }
    }
    found
}

fn is_hexadecimal(word: &[u8]) -> bool {
    word.iter().all(u8::is_ascii_hexdigit)
}

/// What comes before the ID in a word that has one: the `step` of `step12`, and nothing of `9f3c`.
fn stem_of(word: &[u8]) -> Option<&[u8]> {
    /// No English word is so long and has only these letters.
    const LONG: usize = 8;
    let Some(at) = word.iter().position(u8::is_ascii_digit) else {
        return (word.len() >= LONG && is_hexadecimal(word)).then_some(&[]);
    };
    let (stem, rest) = word.split_at(at);
    Some(if !is_hexadecimal(stem) && rest.iter().all(u8::is_ascii_digit) { stem } else { &[] })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pattern(name: &str) -> Option<String> {
        let mut text = Vec::new();
        blank_out(name.as_bytes(), |piece| text.extend(piece))
            .then(|| String::from_utf8(text).unwrap())
    }

    #[test]
    fn numbers_and_ids_become_stars() {
        for (name, expected) in [
            ("GET /feed/123/é", "GET /feed/*/é"),
            ("step12", "step*"),
            ("job abc123 of 7", "job * of *"),
            ("req-123e4567-e89b-abcd-a456-426614174000-retry", "req-*-retry"),
            ("deadbeef-1234", "*"),
        ] {
            assert_eq!(pattern(name).as_deref(), Some(expected));
        }
        assert_eq!(pattern("/feed/add-face"), None);
    }
}
