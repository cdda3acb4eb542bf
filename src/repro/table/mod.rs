//! The prototypes of the functions that a reproducer can call. Another library is more rows in
//! the text files here, whose notation docs/repro.md explains.

mod model;
mod parse;
mod recipes;
#[cfg(test)]
mod tests;

pub use model::*;

use gputrack_core::internal::trace::listed_name;
use std::collections::BTreeMap;
use std::sync::LazyLock;

#[derive(Default)]
pub struct Table {
    pub libraries: Vec<Library>,
    /// Each comes after those that it is made of.
    pub types: Vec<&'static Type>,
    pub functions: BTreeMap<Name, Function>,
}

pub static TABLE: LazyLock<Table> = LazyLock::new(|| {
    parse::parse(&[
        include_str!("opencl.txt"),
        include_str!("cuda.txt"),
        include_str!("nvidia_libraries.txt"),
    ])
});

impl Table {
    pub fn function(&self, symbol: &str) -> Option<&Function> {
        self.functions.get(listed_name(symbol))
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

    fn constant(&self, name: &str) -> Option<i64> {
        self.constants().find(|(known, _)| *known == name).map(|(_, value)| value)
    }
}
