//! Says that a pool's hook does not fit the version that is loaded, unless the pool is off.

use crate::notes;
use crate::sys::sandbox;
use gputrack_apis::pools::POOLS;
use std::path::Path;

/// `pool` is its place in [`POOLS`].
pub fn warn(code: &str, pool: usize, library: &str) -> Option<()> {
    let pool = &POOLS[pool];
    pool.is_on_with(|name| std::env::var(name).ok()).then_some(())?;
    let (framework, noun) = (pool.name.split('\'').next()?, pool.blocks.noun);
    let version = sandbox::allows_files().then(|| version(Path::new(library))).flatten();
    let message = format!(
        "{noun}s are not seen inside {}: {}{library} does not hand them out in a way that gputrack \
         knows",
        pool.name,
        version.map(|version| format!("{framework} {version}'s ")).unwrap_or_default()
    );
    notes::add(code, message);
    Some(())
}

/// That of the Python distribution which lists the file.
fn version(library: &Path) -> Option<String> {
    let library = library.canonicalize().ok()?;
    library.ancestors().skip(1).take(4).find_map(|root| {
        let file = library.strip_prefix(root).ok()?.to_str()?;
        root.read_dir().ok()?.flatten().find_map(|entry| {
            let name = entry.file_name().into_string().ok()?;
            let (_, version) = name.strip_suffix(".dist-info")?.rsplit_once('-')?;
            let files = std::fs::read_to_string(entry.path().join("RECORD")).ok()?;
            files.contains(file).then(|| version.to_owned())
        })
    })
}
