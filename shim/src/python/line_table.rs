//! Decodes the table in which a code object has the line of each instruction.

#[derive(Clone, Copy)]
pub enum Format {
    /// 3.9: pairs of steps, in bytecode and in lines, to where the next line starts.
    Starts,
    /// 3.10: pairs of a range's length and the step to its line.
    Ranges,
    /// From 3.11: entries of several forms, which have columns too.
    Locations,
}

/// A range's step where it belongs to no line.
const NO_LINE: i8 = -128;

/// Set in the first byte of a location, and in no other.
const ENTRY_START: u8 = 0x80;
/// An instruction's size, in which a location counts its length.
pub const CODE_UNIT: usize = 2;

/// The line of the instruction at `offset` bytes. None if it has none, or is not in the table.
pub fn line_at(
    format: Format,
    mut table: impl Iterator<Item = u8>,
    first_line: i32,
    offset: usize,
) -> Option<u32> {
    let (mut line, mut end) = (i64::from(first_line), 0);
    match format {
        Format::Starts => {
            while let Some((length, step)) = table.next().zip(table.next()) {
                end += usize::from(length);
                if end > offset {
                    break;
                }
                line += i64::from(step as i8);
            }
        }
        Format::Ranges | Format::Locations => {
            let mut step = None;
            while end <= offset {
                let range = match format {
                    Format::Ranges => next_range(&mut table)?,
                    _ => next_location(&mut table)?,
                };
                (end, step) = (end + range.bytes, range.step);
                line += step.unwrap_or(0);
            }
            step?;
        }
    }
    u32::try_from(line).ok().filter(|&line| line > 0)
}

/// Instructions that share a line.
struct Range {
    bytes: usize,
    /// From the last line. None where they have no line.
    step: Option<i64>,
}

fn next_range(table: &mut impl Iterator<Item = u8>) -> Option<Range> {
    let (bytes, step) = (table.next()?.into(), table.next()? as i8);
    Some(Range { bytes, step: (step != NO_LINE).then_some(step.into()) })
}

/// It leaves the entry's columns unread, and skips those of the one before.
fn next_location(table: &mut impl Iterator<Item = u8>) -> Option<Range> {
    let first = table.find(|byte| byte & ENTRY_START != 0)?;
    let step = match first >> 3 & 15 {
        0..10 => Some(0),
        form @ 10..13 => Some(i64::from(form - 10)),
        13 | 14 => Some(signed_number(table)?),
        _ => None,
    };
    Some(Range { bytes: CODE_UNIT * (usize::from(first & 7) + 1), step })
}

/// Six bits to a byte, the lowest first, with the seventh set where more follow. Bit 0 is the sign.
fn signed_number(table: &mut impl Iterator<Item = u8>) -> Option<i64> {
    let mut bits = 0;
    for (shift, byte) in (0..36).step_by(6).zip(table) {
        bits |= i64::from(byte & 63) << shift;
        if byte & 64 == 0 {
            return Some(if bits & 1 == 0 { bits >> 1 } else { -(bits >> 1) });
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The lines of the first five instructions, in code that starts at line 10; 0 for none.
    fn lines(format: Format, table: &[u8]) -> [u32; 5] {
        [0, 2, 4, 6, 8].map(|at| line_at(format, table.iter().copied(), 10, at).unwrap_or(0))
    }

    #[test]
    fn the_last_line_that_starts_goes_on_to_the_end() {
        let table = [0, 1, 4, 127, 0, 73, 2, -5i8 as u8];
        assert_eq!(lines(Format::Starts, &table), [11, 11, 211, 206, 206]);
    }

    #[test]
    fn a_range_can_be_empty_or_have_no_line() {
        let table = [2, 1, 2, NO_LINE as u8, 0, 127, 4, -2i8 as u8];
        assert_eq!(lines(Format::Ranges, &table), [11, 0, 136, 136, 0]);
    }

    #[test]
    fn locations_of_every_form() {
        let (short, two_on, none) = ([0x80, 0x12], [0xe0, 4, 9], [0xf8]);
        let (hundred_on, three_back) = ([0xf0, 64 | 8, 3, 0, 1, 1], [0xe8, 7]);
        let table = [&short[..], &two_on, &none, &hundred_on, &three_back].concat();
        assert_eq!(lines(Format::Locations, &table), [10, 12, 0, 112, 109]);
    }

    #[test]
    fn a_damaged_table_gives_no_line() {
        for table in [&[][..], &[0xe8], &[0xe8, 127, 127, 127, 127, 127, 127, 127], &[0xe8, 63]] {
            assert_eq!(lines(Format::Locations, table), [0; 5]);
        }
    }
}
