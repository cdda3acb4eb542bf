//! The OpenCL kernel that stands in for the program's own.

use crate::repro::history::{History, Value};
use crate::repro::plan::Plan;
use crate::repro::table::Role;
use std::collections::BTreeMap;

/// Any higher is an index that the program's kernel did not have either.
const MOST_PARAMETERS: i64 = 128;

/// It does nothing, and takes the arguments that the plan sets.
pub fn empty(history: &History, plan: &Plan) -> String {
    let mut types = BTreeMap::new();
    for call in plan.calls().map(|call| &history.calls[call]) {
        if let Some(&Value::Number(slot @ ..MOST_PARAMETERS)) =
            call.value_as(|role| matches!(role, Role::Slot))
        {
            types.insert(slot, call.values.last().map_or("int ", |value| type_of(history, value)));
        }
    }
    let Some(&last) = types.keys().last() else { return "kernel void empty(void) {}".to_owned() };
    let parameters =
        (0..=last).map(|slot| format!("{}a{slot}", types.get(&slot).unwrap_or(&"int ")));
    format!("kernel void empty({}) {{}}", Vec::from_iter(parameters).join(", "))
}

fn type_of(history: &History, argument: &Value) -> &'static str {
    match argument {
        Value::Address(id) => match history.calls[history.objects[*id].maker].function.name {
            maker if maker.contains("Sampler") => "sampler_t ",
            maker if maker.contains("Image") => "image2d_t ",
            _ => "global char *",
        },
        Value::Null => "local char *",
        Value::Bytes(bytes) => match bytes.len() {
            1 => "char ",
            2 => "short ",
            4 => "int ",
            8 => "long ",
            16 => "int4 ",
            32 => "int8 ",
            _ => "int16 ",
        },
        _ => "global char *",
    }
}
