//! The reproducer's Makefile.

use super::stage::Stage;
use super::table::Name;
use crate::shared_object::stem;

pub const FILE: &str = "Makefile";
pub const PROGRAM: &str = "repro";
const FOLDERS: &str = "LIBDIRS ?=";

pub fn write(stage: &Stage, families: &[Name]) -> String {
    let libraries = || families.iter().map(|family| stage.library(family));
    let mut folders = Vec::new();
    for folder in libraries().flat_map(|library| &library.folder).filter_map(|f| f.to_str()) {
        // Neither make nor a search path has a way to say these.
        let can_be_said = !folder.contains(|c: char| c.is_control() || ":\\".contains(c));
        let escaped = folder.replace('$', "$$").replace('#', "\\#");
        if can_be_said && !folders.contains(&escaped) {
            folders.push(escaped);
        }
    }
    let (folders, flags) =
        (folders.join(":"), Vec::from_iter(libraries().map(|l| &*l.flag)).join(" "));
    format!(
        "\
# To try other libraries: make -B LIBDIRS=/one/folder:/another, and LIBS=... if their names differ.
{FOLDERS} {folders}
LIBS ?= {flags}
CFLAGS ?= -g -O1 -Wall -Wextra -Werror

ifneq ($(LIBDIRS),)
export LIBRARY_PATH := $(LIBDIRS)
export LD_RUN_PATH := $(LIBDIRS)
endif

{PROGRAM}: repro.c
\t$(CC) $(CFLAGS) -pthread -o $@ $< -Wl,--enable-new-dtags,--allow-shlib-undefined $(LIBS) -ldl
"
    )
}

/// The same for another machine: with none of this one's folders, and no wheel's private copies.
pub fn portable(makefile: &str) -> String {
    let flag = |word: &str| match word.strip_prefix("-l:lib") {
        Some(name) if !name.starts_with(&format!("{}.so", stem(name))) => {
            format!("-l{}", stem(name))
        }
        _ => word.to_owned(),
    };
    let line = |line: &str| match line.starts_with(FOLDERS) {
        true => format!("{FOLDERS}\n"),
        false => Vec::from_iter(line.split(' ').map(flag)).join(" ") + "\n",
    };
    makefile.lines().map(line).collect()
}
