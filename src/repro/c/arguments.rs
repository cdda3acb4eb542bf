//! A call's arguments, in C.

use super::text;
use super::variables::Variables;
use crate::repro::history::{Call, ObjectId, Value};
use crate::repro::plan::Plan;
use crate::repro::table::{CType, Count, Kind, Role};

/// Where the size of a call's data is not among its arguments. Pages that nothing touches are free.
const AMPLE: u64 = 256 << 20;

pub struct Speller<'a> {
    pub plan: &'a Plan,
    pub variables: &'a Variables,
    pub empty_kernel: String,
    /// The kernels' sources that were met.
    pub sources: Vec<Vec<u8>>,
    /// How many zeros stand in for the program's data.
    pub zeros: u64,
    /// Whether any of the program's own text was written.
    pub quotes_program: bool,
}

pub fn source_name(index: usize) -> String {
    if index == 0 { "source".to_owned() } else { format!("source{}", index + 1) }
}

impl Speller<'_> {
    /// `clFinish(queue)`.
    pub fn call(&mut self, call: &Call) -> String {
        let parts = || call.function.parameters.iter().zip(&call.values);
        let mut arguments =
            Vec::from_iter(parts().map(|(p, value)| self.argument(p.c_type, p.role, value)));
        // A count follows its list, which may have become shorter.
        for (parameter, value) in parts() {
            let (count, length) = match (parameter.role, value) {
                (Role::After(count), Value::After(ids)) => (count, self.available(ids).len()),
                (Role::Out { count: Count::Given(count), .. }, Value::New(ids)) => {
                    (count, self.variables.holding(ids[0]).map_or(1, |held| held.objects.len()))
                }
                (Role::Out { count: Count::Given(count), .. }, Value::Output) => (count, 1),
                (Role::Source { count, .. }, _) => (count, 1),
                _ => continue,
            };
            arguments[count] = length.to_string();
        }
        format!("{}({})", call.symbol, arguments.join(", "))
    }

    fn available(&self, ids: &[ObjectId]) -> Vec<Value> {
        let held = ids.iter().filter(|&&id| self.variables.holding(id).is_some());
        held.map(|&id| Value::Object { id, offset: 0 }).collect()
    }

    fn argument(&mut self, c_type: CType, role: Role, value: &Value) -> String {
        match (role, value) {
            (Role::Ptx, _) => "ptx".to_owned(),
            (Role::Kernel, _) if self.plan.hides_source => "\"empty\"".to_owned(),
            (Role::Options, _) if self.plan.hides_options => "NULL".to_owned(),
            (Role::Source { .. }, Value::Text(own)) => {
                self.quotes_program |= !self.plan.hides_source;
                let source =
                    if self.plan.hides_source { self.empty_kernel.as_bytes() } else { own };
                let index =
                    self.sources.iter().position(|known| known == source).unwrap_or_else(|| {
                        self.sources.push(source.to_vec());
                        self.sources.len() - 1
                    });
                format!("&{}", source_name(index))
            }
            (_, Value::Struct(_)) => {
                format!("({}){}", c_type.declare(""), self.value(c_type, value))
            }
            _ => self.value(c_type, value),
        }
    }

    fn value(&mut self, c_type: CType, value: &Value) -> String {
        let element = c_type.pointee();
        let variables = self.variables;
        let name = |id| variables.expression(id).unwrap_or_default();
        match value {
            Value::Number(number)
                if c_type.noun().is_some() && c_type.base.underlying.is_none() =>
            {
                format!("({}){number}", c_type.declare(""))
            }
            Value::Number(number) => text::number(c_type.base, *number),
            Value::Null => "NULL".to_owned(),
            Value::Fixed(code) => (*code).to_owned(),
            Value::Status => "&status".to_owned(),
            Value::Output => format!("&({}){{0}}", element.declare("")),
            Value::Object { id, offset } => self.object(c_type, *id, *offset),
            Value::Address(id) => format!("&{}", name(*id)),
            Value::New(ids) => match variables.holding(ids[0]) {
                Some(array) if array.objects.len() > 1 => array.name.clone(),
                Some(single) => format!("&{}", single.name),
                None => "NULL".to_owned(),
            },
            Value::After(ids) => self.value(c_type, &Value::Array(self.available(ids))),
            Value::Array(parts) => match &parts[..] {
                [] => "NULL".to_owned(),
                [Value::Object { id, offset: 0 }] => format!("&{}", name(*id)),
                [Value::Object { id, offset }] => {
                    format!("&({}){{{}}}", c_type.declare(""), self.object(c_type, *id, *offset))
                }
                [one @ Value::Struct(_)] => {
                    format!("&({}){}", element.declare(""), self.value(element, one))
                }
                _ => self.array(element, parts),
            },
            Value::Properties(parts) => {
                self.array(element, &[&parts[..], &[Value::Number(0)]].concat())
            }
            Value::Struct(values) => self.structure(c_type, values),
            Value::Zeros(size) => {
                self.zeros = self.zeros.max(size.unwrap_or(AMPLE)).max(1);
                "zeros".to_owned()
            }
            Value::Bytes(bytes) => match **bytes {
                [a, b, c, d] => format!("&(uint32_t){{{}}}", u32::from_le_bytes([a, b, c, d])),
                _ => format!(
                    "(uint8_t[]){{{}}}",
                    Vec::from_iter(bytes.iter().map(u8::to_string)).join(", ")
                ),
            },
            Value::Text(own) => {
                self.quotes_program |= !own.is_empty();
                text::string(own)
            }
        }
    }

    fn object(&self, wanted: CType, id: ObjectId, offset: u64) -> String {
        let Some(held) = self.variables.holding(id).map(|variable| variable.c_type) else {
            return String::new();
        };
        let name = self.variables.expression(id).unwrap_or_default();
        let is_number = |c_type: CType| c_type.stars == 0 && c_type.base.underlying.is_some();
        let cast = match is_number(wanted) == is_number(held) {
            true => String::new(),
            false => format!("({})", wanted.declare("")),
        };
        match (offset, is_number(held), cast.is_empty()) {
            (0, ..) => format!("{cast}{name}"),
            (_, true, true) => format!("{name} + {offset}"),
            (_, true, false) => format!("{cast}({name} + {offset})"),
            (_, false, true) => format!("(char *){name} + {offset}"),
            (_, false, false) => format!("{cast}{name} + {offset}"),
        }
    }

    fn array(&mut self, element: CType, parts: &[Value]) -> String {
        let parts = Vec::from_iter(parts.iter().map(|part| self.value(element, part)));
        format!("({}[]){{{}}}", element.declare(""), parts.join(", "))
    }

    fn structure(&mut self, c_type: CType, values: &[Value]) -> String {
        let Kind::Struct { fields, .. } = &c_type.base.kind else { return String::new() };
        let set = fields
            .iter()
            .zip(values)
            .filter(|(_, value)| !matches!(value, Value::Null | Value::Number(0)));
        let set = Vec::from_iter(set.map(|(field, value)| {
            format!(".{} = {}", field.name, self.value(field.c_type, value))
        }));
        if set.is_empty() { "{0}".to_owned() } else { format!("{{{}}}", set.join(", ")) }
    }
}
