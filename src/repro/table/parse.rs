//! Reads the tables. They are built in and a test reads them all, so a mistake in one panics.

use super::model::*;
use std::collections::BTreeMap;

const PLAIN: [(Name, usize); 11] = [
    ("void", 1),
    ("char", 1),
    ("unsigned char", 1),
    ("int", 4),
    ("unsigned", 4),
    ("float", 4),
    ("double", 8),
    ("long long", 8),
    ("size_t", 8),
    ("intptr_t", 8),
    ("uint64_t", 8),
];

const REGISTERS: usize = if cfg!(target_arch = "x86_64") { 6 } else { 8 };

#[derive(Default)]
struct Parser {
    table: Table,
    /// Parameters that many functions share.
    defines: BTreeMap<Name, Name>,
}

pub fn parse(texts: &[&'static str]) -> Table {
    let mut parser = Parser::default();
    PLAIN.into_iter().for_each(|(name, size)| parser.add_type(name, None, size, Kind::Plain));
    texts.iter().flat_map(|text| rows(text)).for_each(|row| parser.row(row));
    parser.table
}

/// An indented line continues the row above it.
fn rows(text: &'static str) -> Vec<Name> {
    let ends = text.match_indices('\n').map(|(at, _)| at + 1);
    let starts =
        Vec::from_iter([0].into_iter().chain(ends.filter(|&at| !text[at..].starts_with(' '))));
    let rows = starts.windows(2).map(|row| text[row[0]..row[1]].trim());
    rows.filter(|row| !row.is_empty() && !row.starts_with('#')).collect()
}

fn number(text: &str) -> i64 {
    let hexadecimal = text.strip_prefix("0x").map(|digits| i64::from_str_radix(digits, 16));
    hexadecimal.unwrap_or_else(|| text.parse()).unwrap_or_else(|_| panic!("{text} is no number"))
}

impl Parser {
    fn row(&mut self, row: Name) {
        let words = Vec::from_iter(row.split_whitespace());
        let after_name = || row.splitn(3, ' ').nth(2).expect(row);
        match words[..] {
            ["library", family, header, linker_name] => {
                let library = Library { family, header, linker_name, ..Library::default() };
                self.table.libraries.push(library);
            }
            ["pending", status] => self.library().pending = Some(number(status) as i32),
            ["version", function, ..] => {
                let lines = row.lines().skip(1).map(str::trim).collect();
                self.library().version = Some((function, lines));
            }
            [sort @ ("number" | "flags"), name, underlying, ref constants @ ..] => {
                let pairs = constants.iter().map(|pair| pair.split_once('=').expect(row));
                let constants = pairs.map(|(name, value)| (name, number(value))).collect();
                let kind = Kind::Number { constants, are_flags: sort == "flags" };
                self.add_type(name, Some(underlying), self.named(underlying).size, kind);
            }
            ["handle", name, noun, ref underlying @ ..] => {
                let underlying = underlying.first().copied();
                let size = underlying.map_or(size_of::<usize>(), |plain| self.named(plain).size);
                self.add_type(name, underlying, size, Kind::Handle { noun });
            }
            ["token", name, noun, size] => {
                self.add_type(name, None, number(size) as usize, Kind::Token { noun });
            }
            ["struct", name, ..] => self.structure(name, after_name()),
            ["define", name, ..] => drop(self.defines.insert(name, after_name())),
            ["before", major, ..] => {
                let function = self.function(after_name());
                self.table.older.insert(function.name, (number(major) as u32, function));
            }
            _ => {
                let function = self.function(row);
                self.table.functions.insert(function.name, function);
            }
        }
    }

    fn library(&mut self) -> &mut Library {
        self.table.libraries.last_mut().expect("a table starts with its library")
    }

    fn add_type(&mut self, name: Name, underlying: Option<Name>, size: usize, kind: Kind) {
        self.table.types.push(Box::leak(Box::new(Type { name, underlying, size, kind })));
    }

    fn named(&self, name: &str) -> &'static Type {
        let found = self.table.types.iter().find(|known| known.name == name);
        found.unwrap_or_else(|| panic!("no type is named {name}"))
    }

    /// `const size_t *lengths`.
    fn declaration(&self, text: Name) -> (CType, Name) {
        let text = text.trim();
        let (spelling, name) = text.split_at(text.rfind([' ', '*']).expect(text) + 1);
        let base = self.named(spelling.trim_start_matches("const ").trim_end_matches([' ', '*']));
        let stars = spelling.matches('*').count();
        (CType { is_const: spelling.starts_with("const "), base, stars }, name)
    }

    fn structure(&mut self, name: Name, list: Name) {
        let (list, rest) = list.split_once(", rest ").unwrap_or((list, "0"));
        let (mut fields, mut end) = (Vec::new(), 0usize);
        for text in list.split(',') {
            let dropped = text.strip_suffix(": = 0");
            let (c_type, name) = self.declaration(dropped.unwrap_or(text));
            let offset = end.next_multiple_of(c_type.size());
            end = offset + c_type.size();
            fields.push(Field { c_type, name, offset, is_dropped: dropped.is_some() });
        }
        let alignment = fields.iter().map(|field| field.c_type.size()).max().unwrap_or(1);
        self.add_type(
            name,
            None,
            end.next_multiple_of(alignment),
            Kind::Struct { fields, rest: number(rest) as usize },
        );
    }

    fn function(&mut self, row: Name) -> Function {
        let (head, rest) = row.split_once('(').expect(row);
        let (list, tail) = rest.rsplit_once(')').expect(row);
        let (habit, releasers) = tail.split_once("->").unwrap_or((tail, ""));
        let habit = match habit.trim() {
            "" => Habit::None,
            "starts" => Habit::Starts,
            "ambient" => Habit::Ambient,
            "closes" => Habit::Closes,
            "completes" => Habit::Completes,
            "waits" => Habit::Waits,
            other => panic!("{other} is no habit"),
        };
        let (returns, name) = self.declaration(head);
        let (family, releasers) = (self.library().family, releasers.split_whitespace().collect());
        let parameters = self.parameters(list);
        Function { name, family, returns, parameters, habit, releasers }
    }

    fn parameters(&self, list: Name) -> Vec<Parameter> {
        let expand = |text: Name| self.defines.get(text.trim()).copied().unwrap_or(text).split(',');
        let texts = list.split_terminator(',').flat_map(expand);
        let texts = texts.map(|text| text.split_once(':').unwrap_or((text, "")));
        let declared = Vec::from_iter(texts.map(|(text, role)| (self.declaration(text), role)));
        let names = Vec::from_iter(declared.iter().map(|((_, name), _)| *name));
        let (mut registers, mut stack, mut floats) = (0, REGISTERS, 0);
        let parameter = |((c_type, name), role): ((CType, Name), Name)| {
            let (next, length) = match c_type.words() {
                0 => (&mut floats, 1),
                words @ ..=2 if registers + words <= REGISTERS => (&mut registers, words),
                words => (&mut stack, words),
            };
            let word = std::mem::replace(next, *next + length);
            Parameter { c_type, name, role: self.role(c_type, role.trim(), &names), word }
        };
        declared.into_iter().map(parameter).collect()
    }

    fn role(&self, c_type: CType, text: Name, names: &[Name]) -> Role {
        let at = |name| names.iter().position(|known| *known == name).expect(name);
        let count = |text: Name| text.parse().map_or_else(|_| Count::Given(at(text)), Count::Fixed);
        let one = Count::Fixed(1);
        match Vec::from_iter(text.split_whitespace())[..] {
            [] if c_type.stars == 0 => Role::Value,
            [] if c_type.is_const => Role::In(one),
            [] if c_type.pointee().noun().is_some() => Role::Out { count: one, is_optional: false },
            [] => Role::Output,
            ["slot"] => Role::Slot,
            ["changes"] => Role::Changes,
            ["retains"] => Role::Retains,
            ["ends"] => Role::Ends,
            ["=", _, ..] => Role::Fixed(text[1..].trim_start()),
            ["status"] => Role::Status,
            ["found"] => Role::Found,
            ["in", length] => Role::In(count(length)),
            ["out", length] => Role::Out { count: count(length), is_optional: false },
            ["optional"] => Role::Out { count: one, is_optional: true },
            ["after", length] => Role::After(at(length)),
            ["answer", size, question, asked, element] => Role::Answer {
                size: at(size),
                question: at(question),
                asked: self.table.constant(asked).expect(asked),
                element: self.named(element),
            },
            ["properties"] => Role::Properties,
            ["data", ref size @ ..] => Role::Data(size.first().map(|size| at(size))),
            ["device"] => Role::Device,
            ["source", count, lengths] => Role::Source { count: at(count), lengths: at(lengths) },
            ["kernel"] => Role::Kernel,
            ["options"] => Role::Options,
            ["argument", size] => Role::Argument(at(size)),
            ["ptx"] => Role::Ptx,
            ["code", stand_in] => Role::Code(stand_in),
            ["callback"] => Role::Callback,
            ["from", function] => Role::From(function),
            ["or", function] => Role::Or(function),
            ["factor"] => Role::Factor,
            _ => panic!("{text} is no role"),
        }
    }
}
