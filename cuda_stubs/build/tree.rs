//! Compiles stand-ins into a folder, and lists that folder's files for embedding.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A shared library, built as vendors build theirs: stripped, `-Bsymbolic`, versioned symbols.
#[derive(Clone, Copy, Default)]
pub struct Library<'a> {
    pub folder: &'a str,
    pub soname: &'a str,
    /// What the file's name has after the soname.
    pub release: &'a str,
    /// The exported names, as patterns of a version script.
    pub exports: &'a str,
    pub sources: &'a [&'a str],
    pub defines: &'a [&'a str],
    /// Libraries of the tree to link with.
    pub needs: &'a [&'a str],
    /// Another folder of the tree to search at run time.
    pub searches: Option<&'a str>,
}

pub struct Tree {
    root: PathBuf,
    compiler: cc::Tool,
    /// Rust source for the entries not yet written out by `embed`.
    entries: String,
}

impl Tree {
    pub fn new(root: PathBuf) -> Self {
        let compiler = cc::Build::new().opt_level(1).debug(false).pic(true).get_compiler();
        Self { root, compiler, entries: String::new() }
    }

    pub fn library(&mut self, library: Library) {
        let Library { folder, soname, release, exports, .. } = library;
        let file = format!("{soname}{release}");
        let path = format!("{folder}/{file}");
        let script = self.place(&format!("{path}.map"));
        fs::write(&script, format!("{soname} {{ global: {exports}; local: *; }};")).unwrap();
        run(self
            .compile(library.sources, &path)
            .args(library.defines.iter().map(|define| format!("-D{define}")))
            .args(["-shared", "-s", "-Wl,-Bsymbolic", &format!("-Wl,-soname,{soname}")])
            .arg(format!("-Wl,--version-script={}", script.display()))
            .args(self.link_flags(folder, library.needs, library.searches)));
        self.add_file(&path, &self.root.join(&path));

        let linker_name = format!("{}.so", soname.split(".so").next().unwrap());
        let mut links = vec![soname, &linker_name];
        links.dedup();
        for link in links.into_iter().filter(|link| *link != file) {
            writeln!(self.entries, "(\"{folder}/{link}\", Content::Link({file:?})),").unwrap();
        }
    }

    /// A library with no symbol versions, to link with and never to install.
    pub fn placeholder(&self, soname: &str, source: &str) {
        run(self.compile(&[source], soname).args(["-shared", &format!("-Wl,-soname,{soname}")]));
    }

    /// A static library whose functions, like NVIDIA's, are hidden and begin by making a frame.
    pub fn archive(&mut self, path: &str, source: &str) {
        let object = format!("{path}.o");
        run(self.compile(&[source], &object).args(["-c", "-O0", "-g0", "-fvisibility=hidden"]));
        let archive = self.root.join(path);
        run(cc::Build::new().get_archiver().arg("crs").arg(&archive).arg(self.root.join(object)));
        self.add_file(path, &archive);
    }

    /// A program with debug information, beside the libraries that it needs.
    pub fn program(&mut self, folder: &str, name: &str, needs: &[&str]) {
        let path = format!("{folder}/{name}");
        run(self
            .compile(&[&format!("demo/{name}.c")], &path)
            .args(["-g", "-fno-optimize-sibling-calls"])
            .arg(format!("-ffile-prefix-map={}=.", env!("CARGO_MANIFEST_DIR")))
            .args(self.link_flags(folder, needs, None)));
        self.add_file(&path, &self.root.join(&path));
    }

    pub fn add_file(&mut self, path: &str, source: &Path) {
        writeln!(self.entries, "({path:?}, Content::File(include_bytes!({source:?}))),").unwrap();
    }

    /// Writes what was added since the last call as a Rust slice, for `include!`.
    pub fn embed(&mut self, list: &str) {
        let entries = std::mem::take(&mut self.entries);
        fs::write(self.root.join(list), format!("&[\n{entries}]")).unwrap();
    }

    fn place(&self, path: &str) -> PathBuf {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn compile(&self, sources: &[&str], output: &str) -> Command {
        let mut command = self.compiler.to_command();
        command.args(["-std=gnu11", "-Wall", "-Wextra", "-Werror", "-Wno-unused-parameter"]);
        // Tests want the warnings; someone installing with a newer compiler does not want to fail.
        if std::env::var("PROFILE").as_deref() == Ok("release") {
            command.arg("-Wno-error");
        }
        command.args(["-Iinclude", "-pthread"]).args(sources).arg("-o").arg(self.place(output));
        command
    }

    fn link_flags(&self, folder: &str, needs: &[&str], searches: Option<&str>) -> Vec<String> {
        let up = "../".repeat(folder.split('/').count());
        let other = searches.map(|other| format!(":$ORIGIN/{up}{other}")).unwrap_or_default();
        let needs = needs.iter().map(|need| self.root.join(need).display().to_string());
        let flags = ["-ldl", "-Wl,--build-id=sha1", "-Wl,--enable-new-dtags"].map(String::from);
        needs.chain(flags).chain([format!("-Wl,-rpath,$ORIGIN{other}")]).collect()
    }
}

fn run(command: &mut Command) {
    let status = command.status().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(status.success(), "{command:?}: {status}");
}
