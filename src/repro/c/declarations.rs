//! Declares what some code uses of the vendors' APIs, so that it builds without their headers.

use super::text::{self, line};
use crate::repro::table::{Function, Kind, TABLE, Type};
use std::collections::BTreeSet;

pub fn write(called: &[(String, &'static Function)], code: &str) -> String {
    let prototypes = prototypes(called);
    let mut names = BTreeSet::from_iter(text::identifiers(&format!("{code}{prototypes}")));
    let used = || TABLE.types.iter().copied();
    let structures =
        String::from_iter(used().filter(|t| names.contains(t.name)).filter_map(structure));
    names.extend(text::identifiers(&structures));

    // Types that are the same underneath share a line.
    let mut aliases: Vec<(&str, Vec<String>)> = Vec::new();
    for known in used().filter(|known| names.contains(known.name)) {
        let (underlying, name) = match (&known.kind, known.underlying) {
            (_, Some(underlying)) => (underlying, known.name.to_owned()),
            (Kind::Handle { .. }, None) => ("struct opaque", format!("*{}", known.name)),
            _ => continue,
        };
        match aliases.iter_mut().find(|(known, _)| *known == underlying) {
            Some((_, names)) => names.push(name),
            None => aliases.push((underlying, vec![name])),
        }
    }
    let aliases = aliases.iter().map(|(underlying, names)| {
        line("", &format!("typedef {underlying} {};", names.join(", ")))
    });
    let constants = TABLE.constants().filter(|(name, _)| names.contains(*name)).map(
        |(name, value)| match value {
            ..16 => format!("{name} = {value}"),
            _ => format!("{name} = {value:#x}"),
        },
    );
    let constants = Vec::from_iter(constants).join(", ");
    let constants = if constants.is_empty() {
        constants
    } else {
        line("", &format!("enum {{ {constants} }};"))
    };
    String::from_iter(aliases) + &structures + &constants + &prototypes
}

/// Short ones with the same result share a line.
fn prototypes(called: &[(String, &'static Function)]) -> String {
    let mut lines: Vec<(String, String)> = Vec::new();
    for (symbol, function) in called {
        let types = Vec::from_iter(function.parameters.iter().map(|p| p.c_type.declare("")));
        let list = if types.is_empty() { "void".to_owned() } else { types.join(", ") };
        let (returns, declarator) = (function.returns.declare(""), format!("{symbol}({list})"));
        match lines.last_mut() {
            Some((same, line))
                if *same == returns
                    && function.returns.stars == 0
                    && line.len() + declarator.len() + 3 <= text::WIDTH =>
            {
                *line += &format!(", {declarator}");
            }
            _ => lines.push((returns, function.returns.declare(&declarator))),
        }
    }
    lines.iter().map(|(_, code)| line("", &format!("{code};"))).collect()
}

fn structure(known: &Type) -> Option<String> {
    let members = match &known.kind {
        Kind::Token { .. } => vec![format!("char internal[{}];", known.size)],
        Kind::Struct { fields, rest } => {
            let fields = fields.iter().map(|field| field.c_type.declare(field.name) + ";");
            fields.chain((*rest > 0).then(|| format!("char rest[{rest}];"))).collect()
        }
        _ => return None,
    };
    let rows = Vec::from_iter(members.chunks(3).map(|row| row.join(" ")));
    Some(match &rows[..] {
        [row] => format!("typedef struct {{ {row} }} {};\n", known.name),
        _ => format!("typedef struct {{\n    {}\n}} {};\n", rows.join("\n    "), known.name),
    })
}
