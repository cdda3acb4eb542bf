//! The `mixed-install` warning: libraries that belong together, taken from two installs.

use super::drivers::Suite;
use super::{LoadedFile, list, name_of, wheels};
use crate::model::names::file_name;
use crate::model::{Library, Process, Warning};
use std::collections::BTreeMap;
use std::path::Path;

/// The variables that decide where a library is found.
const SEARCH_VARIABLES: [&str; 4] =
    ["LD_PRELOAD", "LD_LIBRARY_PATH", "OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"];
/// Installs that by design give each library of a release a folder of its own.
const SPLIT_INSTALLS: [&str; 5] = ["/nix/store/", "/gnu/store/", "spack", "/math_libs/", "_solib"];

pub fn install_warnings(
    files: &[LoadedFile],
    libraries: &[Library],
    process: &Process,
) -> Vec<Warning> {
    let files: Vec<&LoadedFile> = files.iter().filter(|file| !file.static_family).collect();
    let mut suites = BTreeMap::<Suite, Vec<&LoadedFile>>::new();
    // Wheels beside a toolkit are how Python environments are meant to work.
    for file in files.iter().filter(|file| wheels::site(file).is_none()) {
        if let Some(suite) = file.library().and_then(Suite::of) {
            suites.entry(suite).or_default().push(file);
        }
    }
    let loaded = Loaded { files: &files, libraries };
    let mut mixes: Vec<(String, Pair)> = suites
        .iter()
        .filter_map(|(suite, members)| {
            let what = format!("{} libraries come from two install trees", suite.title());
            Some((what, two_trees(members, process)?))
        })
        .collect();
    if mixes.is_empty() {
        mixes.extend(loaded.unequal_cublas().or_else(|| loaded.old_linker()));
    }
    let warn = |(what, pair): (String, Pair)| {
        let ([a, b], cause) = (pair.map(|file| &file.path), cause(pair, process));
        Warning::new(Warning::MIXED_INSTALL, format!("{what}: {a} and {b}. {cause}."))
    };
    mixes.into_iter().map(warn).collect()
}

type Pair<'a> = [&'a LoadedFile; 2];

/// The prefix that a file was installed under.
fn tree(file: &LoadedFile) -> &Path {
    let lib = file.folder().ancestors().find(|folder| ["lib", "lib64"].contains(&name_of(folder)));
    wheels::site(file).or(lib.and_then(Path::parent)).unwrap_or(file.folder())
}

fn two_trees<'a>(members: &[&'a LoadedFile], process: &Process) -> Option<Pair<'a>> {
    let pairs = || {
        let all = members.iter().flat_map(|&a| members.iter().map(move |&b| [a, b]));
        all.filter(|[a, b]| tree(a) != tree(b))
    };
    // Two major releases side by side, each with its own sonames, do not meet.
    let are_majors = |[a, b]: Pair| {
        let stem = crate::model::names::library_name(a.name()).to_owned() + ".so.";
        !shadows([a, b]) && list(b.folder()).iter().any(|file| name_of(file).starts_with(&stem))
    };
    let is_split = |file: &&LoadedFile| SPLIT_INSTALLS.iter().any(|mark| file.path.contains(mark));
    pairs().find(|&pair| shadows(pair)).or_else(|| {
        let pair = pairs().find(|[a, _]| pointer(a, process).is_some())?;
        (!members.iter().any(is_split) && !pairs().any(are_majors)).then_some(pair)
    })
}

/// Whether the first file took the place of a copy that lies beside the second.
fn shadows([a, b]: Pair) -> bool {
    let copy = b.folder().join(file_name(&a.opened_as)).canonicalize();
    copy.is_ok_and(|copy| copy != Path::new(&a.path))
}

/// The variable that leads to a file, with the entry that does.
fn pointer<'a>(file: &LoadedFile, process: &'a Process) -> Option<(&'static str, &'a str)> {
    let resolve = |path: &Path| Path::new(&process.directory).join(path).canonicalize().ok();
    let opened_in = Path::new(&file.opened_as).parent().and_then(resolve);
    let leads_there = |entry: &&str| {
        resolve(Path::new(entry)).is_some_and(|place| {
            place == Path::new(&file.path) || Some(&place) == opened_in.as_ref()
        })
    };
    SEARCH_VARIABLES
        .into_iter()
        .find_map(|name| Some((name, process.environment.get(name)?.split(':').find(leads_there)?)))
}

fn cause(pair: Pair, process: &Process) -> String {
    match pair.into_iter().find_map(|file| pointer(file, process)) {
        Some((variable, entry)) => format!("The cause is {variable}, which has {entry}"),
        None => "No variable leads there: see the program's RUNPATH and ld.so.conf".to_owned(),
    }
}

/// Mixes that are wrong even among wheels, and show in the versions.
struct Loaded<'a> {
    files: &'a [&'a LoadedFile],
    libraries: &'a [Library],
}

impl<'a> Loaded<'a> {
    /// A family's file and the numbers of its version, unless two of them are loaded.
    fn only(&self, family: &str) -> Option<(&'a LoadedFile, Vec<u32>)> {
        let mut found = self.libraries.iter().filter_map(|library| {
            let file = self.files.iter().find(|file| file.path == library.path)?;
            (library.library == family).then_some((*file, library))
        });
        let (file, library) = found.next().filter(|_| found.next().is_none())?;
        let numbers = library.version.as_ref()?.split('.').map(|number| number.parse().ok());
        Some((file, numbers.collect::<Option<Vec<_>>>().filter(|numbers| numbers.len() > 1)?))
    }

    fn unequal_cublas(&self) -> Option<(String, Pair<'a>)> {
        let ((blas, ours), (lt, theirs)) = (self.only("cublas")?, self.only("cublaslt")?);
        (ours[0] == theirs[0] && ours.iter().zip(&theirs).any(|(a, b)| a != b))
            .then(|| ("cuBLAS and cuBLASLt are of different releases".to_owned(), [blas, lt]))
    }

    /// cuSPARSE has numbers of its own, so the runtime installed with it gives its toolkit's.
    fn old_linker(&self) -> Option<(String, Pair<'a>)> {
        let ((linker, has), (runtime, needs)) = (self.only("nvjitlink")?, self.only("cudart")?);
        let (user, _) = self.only("cusparse").filter(|(user, _)| tree(user) == tree(runtime))?;
        (has[0] == needs[0] && has[1] < needs[1]).then(|| {
            ("nvJitLink is older than the cuSPARSE that uses it".to_owned(), [linker, user])
        })
    }
}
