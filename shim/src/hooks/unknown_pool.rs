//! Says that a pool's hook does not fit the version that is loaded, unless the pool is off.

use crate::notes;
use crate::sys::sandbox;
use gputrack_apis::pools::KnownPool;
use std::path::Path;

/// `version_file` is the package's, as a path from the library's folder.
pub fn warn(code: &str, pool: &KnownPool, library: &str, version_file: &str) -> Option<()> {
    pool.is_on_with(|name| std::env::var(name).ok()).then_some(())?;
    let (framework, noun) = (pool.name.split('\'').next()?, pool.blocks.as_ref()?.noun);
    let version = version(&Path::new(library).with_file_name(version_file));
    let message = format!(
        "{noun}s are not seen inside {}: {}{library} does not hand them out in a way that gputrack \
         knows",
        pool.name,
        version.map(|version| format!("{framework} {version}'s ")).unwrap_or_default()
    );
    notes::add(code, message);
    Some(())
}

fn version(file: &Path) -> Option<String> {
    let text = sandbox::allows_files().then(|| std::fs::read_to_string(file).ok())??;
    let line = text.lines().find(|line| line.trim_start_matches('_').starts_with("version"))?;
    Some(line.split(['\'', '"']).nth(1)?.to_owned())
}
