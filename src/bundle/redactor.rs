//! The forms in which a name or a path may go into a bundle.

use super::identity::Identity;
use super::paths::{Folders, without_folders};
use super::secrets::mask_known_forms;
use gputrack_report::names::file_name;

/// One serves all the reports of a bundle, so that they agree on the folders' numbers.
pub struct Redactor {
    identity: Identity,
    folders: Folders,
}

impl Redactor {
    pub fn new(identity: Identity) -> Self {
        Self { identity, folders: Folders::default() }
    }

    /// Takes out only what is recognised: known names, and tokens of well-known forms.
    pub fn scrub(&self, text: &str) -> String {
        self.identity.remove_from(&mask_known_forms(text))
    }

    /// The name of a function or a release, or a sentence of gputrack's that has such names.
    pub fn name(&self, text: &str) -> String {
        self.scrub(&without_folders(text))
    }

    pub fn file_name(&self, path: &str) -> String {
        self.scrub(file_name(path))
    }

    pub fn folder(&mut self, path: &str) -> String {
        self.folders.shorten(path)
    }

    pub fn file(&mut self, path: &str) -> String {
        match path.rsplit_once('/') {
            Some((folder, name)) => format!("{}/{}", self.folder(folder), self.scrub(name)),
            None => self.scrub(path),
        }
    }
}
