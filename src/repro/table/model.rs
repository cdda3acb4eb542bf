//! What the tables say of a library, a type and a function.

use gputrack_ledger::trace::listed_name;
use std::collections::BTreeMap;

pub type Name = &'static str;

/// The noun of objects that have an extent, and that a pointer may point into.
pub const MEMORY: Name = "memory";
/// A function that `cuGetProcAddress` hands out is mostly known without this ending.
pub const SECOND: Name = "_v2";

/// By family, where it is known.
pub type Majors = BTreeMap<Name, u32>;

#[derive(Default)]
pub struct Table {
    pub libraries: Vec<Library>,
    /// Each comes after those that it is made of.
    pub types: Vec<&'static Type>,
    pub functions: BTreeMap<Name, Function>,
    /// The prototype that a function had before this major version of its library.
    pub older: BTreeMap<Name, (u32, Function)>,
}

#[derive(Debug, Default)]
pub struct Library {
    pub family: Name,
    pub header: Name,
    /// As after `-l`.
    pub linker_name: Name,
    /// A status that, like 0, is no failure.
    pub pending: Option<i32>,
    /// The function that tells the version, and the C that prints it.
    pub version: Option<(Name, Vec<Name>)>,
}

#[derive(Debug)]
pub struct Type {
    /// One that starts with `@` only lends names to the values of a plain C type.
    pub name: Name,
    /// The C type that it is declared as, if it is a number.
    pub underlying: Option<Name>,
    pub size: usize,
    pub kind: Kind,
}

#[derive(Debug)]
pub enum Kind {
    Plain,
    Number {
        constants: Vec<(Name, i64)>,
        are_flags: bool,
    },
    /// Handles with one noun are interchangeable.
    Handle {
        noun: Name,
    },
    /// Bytes that only the library understands.
    Token {
        noun: Name,
    },
    /// `rest` is room for the fields that follow, which are left zero.
    Struct {
        fields: Vec<Field>,
        rest: usize,
    },
}

#[derive(Debug)]
pub struct Field {
    pub c_type: CType,
    pub name: Name,
    pub offset: usize,
    /// Whether it is left zero, whatever the program had in it.
    pub is_dropped: bool,
}

/// A type as a declaration spells it.
#[derive(Clone, Copy, Debug)]
pub struct CType {
    pub is_const: bool,
    pub base: &'static Type,
    pub stars: usize,
}

#[derive(Debug)]
pub struct Function {
    pub name: Name,
    pub family: Name,
    pub returns: CType,
    pub parameters: Vec<Parameter>,
    pub habit: Habit,
    /// What releases each thing that it makes, the result first.
    pub releasers: Vec<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Habit {
    None,
    /// Must come before its library's other functions.
    Starts,
    /// Sets what later calls use without naming it, such as the current context.
    Ambient,
    /// Ends what its thread began last, such as a group.
    Closes,
    /// Ends the waiting for an object, so it is never left out by itself.
    Completes,
    /// Waits for the device.
    Waits,
}

#[derive(Debug)]
pub struct Parameter {
    pub c_type: CType,
    pub name: Name,
    pub role: Role,
    /// Its first word among the integer arguments, or its place among the floating-point ones.
    pub word: usize,
}

/// How many elements: a constant, or the value of the parameter at this position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    Fixed(usize),
    Given(usize),
}

/// The module's comment lists how each is written. Numbers are positions of other parameters.
#[derive(Clone, Copy, Debug)]
pub enum Role {
    Value,
    Slot,
    Changes,
    Retains,
    Ends,
    Fixed(Name),
    Status,
    Found,
    Output,
    In(Count),
    Out { count: Count, is_optional: bool },
    After(usize),
    Answer { size: usize, question: usize, asked: i64, element: &'static Type },
    Properties,
    Data(Option<usize>),
    Device,
    Source { count: usize, lengths: usize },
    Kernel,
    Options,
    Argument(usize),
    Ptx,
    Code(Name),
    Callback,
    From(Name),
    Or(Name),
    Factor,
}

impl Table {
    pub fn function(&self, symbol: &str) -> Option<&Function> {
        let name = listed_name(symbol);
        self.functions.get(name).or_else(|| self.functions.get(&*format!("{name}{SECOND}")))
    }

    /// As [`Self::function`], for libraries with these major versions.
    pub fn function_in(&self, symbol: &str, majors: &Majors) -> Option<&Function> {
        let newest = self.function(symbol)?;
        let older = self.older.get(newest.name).zip(majors.get(newest.family));
        Some(older.filter(|((until, _), major)| *major < until).map_or(newest, |((_, it), _)| it))
    }

    pub fn library(&self, family: &str) -> &Library {
        self.libraries.iter().find(|library| library.family == family).expect("a listed family")
    }

    pub fn constants(&self) -> impl Iterator<Item = (Name, i64)> {
        let lists = self.types.iter().filter_map(|known| match &known.kind {
            Kind::Number { constants, .. } => Some(constants),
            _ => None,
        });
        lists.flatten().copied()
    }

    pub fn constant(&self, name: &str) -> Option<i64> {
        self.constants().find(|(known, _)| *known == name).map(|(_, value)| value)
    }
}

impl Type {
    pub fn c_name(&self) -> Name {
        self.underlying.filter(|_| self.name.starts_with('@')).unwrap_or(self.name)
    }

    pub fn is_float(&self) -> bool {
        ["float", "double"].contains(&self.underlying.unwrap_or(self.name))
    }

    pub fn is_signed(&self) -> bool {
        ["int", "long long", "intptr_t"].contains(&self.underlying.unwrap_or(self.name))
    }
}

impl CType {
    pub fn size(self) -> usize {
        if self.stars > 0 { size_of::<usize>() } else { self.base.size }
    }

    pub fn pointee(self) -> Self {
        Self { is_const: false, stars: self.stars.saturating_sub(1), ..self }
    }

    /// AArch64 passes the address of a large structure. x86-64 copies it to the stack.
    pub fn is_passed_by_address(self) -> bool {
        self.size() > 16 && cfg!(target_arch = "aarch64")
    }

    /// How many integer registers or words of the stack an argument of this type takes.
    pub fn words(self) -> usize {
        match self.is_passed_by_address() {
            true => 1,
            false if self.is_float() => 0,
            false => self.size().div_ceil(size_of::<u64>()),
        }
    }

    pub fn is_float(self) -> bool {
        self.stars == 0 && self.base.is_float()
    }

    pub fn is_structure(self) -> bool {
        self.stars == 0 && matches!(self.base.kind, Kind::Struct { .. })
    }

    pub fn is_void(self) -> bool {
        self.stars == 0 && self.base.name == "void"
    }

    /// What a value of this type names, if it is a handle or an address.
    pub fn noun(self) -> Option<Name> {
        match (&self.base.kind, self.stars) {
            (Kind::Handle { noun } | Kind::Token { noun }, 0) => Some(noun),
            (_, 1) if self.base.name == "void" => Some(MEMORY),
            _ => None,
        }
    }

    /// A declaration of `name`, or with an empty name the type alone.
    pub fn declare(self, name: &str) -> String {
        let constness = if self.is_const { "const " } else { "" };
        let text = format!("{constness}{} {}{name}", self.base.c_name(), "*".repeat(self.stars));
        text.trim_end().to_owned()
    }
}

impl Function {
    pub fn position(&self, wanted: impl Fn(&Role) -> bool) -> Option<usize> {
        self.parameters.iter().position(|parameter| wanted(&parameter.role))
    }

    /// What it retains or releases.
    pub fn counted_noun(&self) -> Option<Name> {
        let position = self.position(|role| matches!(role, Role::Retains | Role::Ends))?;
        self.parameters[position].c_type.noun()
    }

    /// Whether it leaves work for the device, which the tables say by the parameter's name.
    pub fn enqueues(&self) -> bool {
        self.parameters.iter().any(|parameter| {
            ["queue", "stream", "launch"].contains(&parameter.name)
                && matches!(parameter.role, Role::Value | Role::In(_))
        })
    }
}
