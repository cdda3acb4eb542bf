//! One step of a path from a root, such as `.outputs` or `[*]`.

use crate::python::Locals;
use gputrack_ledger::Origin;
use std::rc::Rc;

/// The part of the user's own code that a name belongs to. Its file is empty for any other code.
#[derive(Clone, Default)]
pub struct Scope {
    pub file: Rc<str>,
    /// The line that its function begins on, or 0 for the whole file.
    pub line: u32,
}

#[derive(Clone, Default)]
pub struct Step {
    pub text: String,
    /// If it is a variable or an attribute: its name, with a dot for the latter, and its scope.
    pub name: Option<(String, Scope)>,
    /// If it leads to a dictionary of those: what goes before each name, and their scope.
    pub names: Option<(&'static str, Scope)>,
    /// If it stands for many items: their container's length and type.
    pub container: Option<(usize, String)>,
    /// For a local variable of a running function.
    pub function: Option<String>,
}

impl Scope {
    pub fn of_function(code: &Locals) -> Self {
        let file = if code.origin() == Origin::Own { &code.file } else { "" };
        Self { file: file.into(), line: code.line }
    }
}

impl Step {
    pub fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn many(text: &str, container: String, length: usize) -> Self {
        Self { container: Some((length, container)), ..Self::plain(text) }
    }

    /// `name` is as the code has it.
    pub fn variable(text: String, name: &str, scope: &Scope) -> Self {
        Self { name: Some((name.to_owned(), scope.clone())), ..Self::plain(text) }
    }

    pub fn namespace(text: impl Into<String>, before_names: &'static str, scope: Scope) -> Self {
        Self { names: Some((before_names, scope)), ..Self::plain(text) }
    }
}
