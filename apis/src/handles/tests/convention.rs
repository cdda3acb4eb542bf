//! Where the calling convention puts a function's parameters.

use super::prototypes::{Headers, Parameter, Prototype, compile};
use std::collections::{BTreeMap, BTreeSet};
use std::iter::repeat_n;

pub const REGISTERS: usize = if cfg!(target_arch = "x86_64") { 6 } else { 8 };
const FLOAT_REGISTERS: usize = 8;
/// What `__builtin_classify_type` answers for a floating-point number.
const REAL: usize = 8;

#[derive(Clone, Copy)]
struct Layout {
    size: usize,
    is_float: bool,
}

const POINTER: Layout = Layout { size: 8, is_float: false };

/// Puts each function's parameters in the order of the words that `Call::arg` counts.
pub fn arrange(functions: &mut [Prototype]) {
    for headers in [Headers::Amd, Headers::Others] {
        let is_declared = |function: &&mut Prototype| headers.has(&function.symbol);
        let functions = Vec::from_iter(functions.iter_mut().filter(is_declared));
        let types = functions.iter().flat_map(|f| &f.parameters).filter_map(|p| p.by_value.clone());
        let layouts = layouts(headers, types.collect());
        for function in functions {
            function.parameters = by_word(&function.parameters, &layouts);
        }
    }
}

/// Has the compiler write each type's size and class into its assembly.
fn layouts(headers: Headers, types: BTreeSet<String>) -> BTreeMap<String, Layout> {
    let questions = types.iter().map(|name| {
        let class = format!("__builtin_classify_type(*({name} *)0)");
        format!(r#"__asm__("layout %c0 %c1" :: "i"(sizeof({name})), "i"({class}));"#)
    });
    let source = format!("void ask(void) {{ {} }}", String::from_iter(questions));
    let assembly = compile("-S", headers, &source);
    let answers = assembly.lines().filter_map(|line| {
        let (size, class) = line.trim().strip_prefix("layout ")?.split_once(' ')?;
        Some(Layout { size: size.parse().ok()?, is_float: class.parse() == Ok(REAL) })
    });
    types.into_iter().zip(answers).collect()
}

/// The integer registers and then the stack. A structure is listed once for each of its words.
fn by_word(parameters: &[Parameter], layouts: &BTreeMap<String, Layout>) -> Vec<Parameter> {
    let (mut registers, mut stack, mut floats) = (Vec::new(), Vec::new(), 0);
    for parameter in parameters {
        let layout = parameter.by_value.as_ref().map_or(POINTER, |name| layouts[name]);
        let is_by_address = layout.size > 16 && cfg!(target_arch = "aarch64");
        let words = if is_by_address { 1 } else { layout.size.div_ceil(8) };
        floats += usize::from(layout.is_float);
        let place = match layout.is_float {
            true if floats <= FLOAT_REGISTERS => continue,
            false if words <= 2 && registers.len() + words <= REGISTERS => &mut registers,
            _ => &mut stack,
        };
        place.extend(repeat_n(parameter.clone(), words));
    }
    if !stack.is_empty() {
        registers.resize(REGISTERS, Parameter::default());
    }
    [registers, stack].concat()
}
