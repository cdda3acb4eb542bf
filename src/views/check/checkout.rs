//! Source lines, as a CI server wants them: from the top of the repository.

use crate::outcome::Item;
use anyhow::{Context, Result};
use gputrack_report::callers::source_line;
use std::env;
use std::path::{Component, Path, PathBuf};

pub struct Checkout {
    pub root: PathBuf,
}

impl Checkout {
    /// The git checkout that the current folder is in, or else that folder.
    pub fn around_here() -> Result<Self> {
        let here = env::current_dir().context("cannot find the current folder")?;
        let root = here.ancestors().find(|folder| folder.join(".git").exists());
        Ok(Self { root: root.unwrap_or(&here).to_owned() })
    }

    pub fn line_of(&self, item: &Item) -> Option<(String, u32)> {
        // Python names code that has no file `<string>`, `<stdin>` and the like.
        let is_made_up = |file: &str| file.starts_with('<') && file.ends_with('>');
        let (file, line) = source_line(item.stack?).filter(|(file, _)| !is_made_up(file))?;
        Some((self.shorten(file), line))
    }

    /// A path outside the root stays absolute. Compilers write such paths as `build/../src/a.c`.
    pub fn shorten(&self, file: &str) -> String {
        let mut path = PathBuf::new();
        for part in Path::new(file).components().filter(|&part| part != Component::CurDir) {
            if part == Component::ParentDir && path.file_name().is_some() {
                path.pop();
            } else {
                path.push(part);
            }
        }
        path.strip_prefix(&self.root).unwrap_or(&path).to_string_lossy().into_owned()
    }
}
