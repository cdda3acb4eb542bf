//! What was read of programs' and libraries' files, for whoever makes many reports.

use crate::model::Library;
use crate::platform::{self, LoadedFile};
use crate::symbols::Symbols;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

/// A framework's symbols and its wheel's list of files take far longer to read than a ledger.
#[derive(Default)]
pub struct FileCache {
    pub(crate) symbols: Arc<Symbols>,
    libraries: Mutex<BTreeMap<Vec<LoadedFile>, Vec<Library>>>,
}

impl FileCache {
    pub(crate) fn libraries(&self, files: &[LoadedFile]) -> Vec<Library> {
        let mut known = self.libraries.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(files.to_vec()).or_insert_with(|| platform::libraries(files)).clone()
    }
}
