//! The GPU libraries among the loaded files, with their releases.

use super::wheels::{Wheel, Wheels};
use super::{LoadedFile, drivers, field, read};
use crate::model::Library;
use std::cell::LazyCell;

/// Each file once, the API libraries before the drivers behind them.
pub fn libraries(files: &[LoadedFile]) -> Vec<Library> {
    let mut wheels = Wheels::default();
    let packages = LazyCell::new(|| read("/var/lib/dpkg/status").unwrap_or_default());
    let (apis, others): (Vec<_>, Vec<_>) = files.iter().partition(|file| file.family.is_some());
    let mut libraries: Vec<Library> = Vec::new();
    for file in apis.into_iter().chain(others) {
        let Some(library) = file.library() else { continue };
        if libraries.iter().any(|known| known.path == file.path && known.library == library) {
            continue;
        }
        let mut version = || match wheels.owner(file) {
            Some(wheel) => Some(from_wheel(file, &wheel)),
            None => drivers::debian_package(file.name())
                .filter(|_| file.path.starts_with("/usr/lib/"))
                .and_then(|package| from_debian(file, package, &packages))
                .or_else(|| from_name(file).map(str::to_owned))
                .or_else(|| from_toolkit(file, library)),
        };
        libraries.push(Library {
            library: library.to_owned(),
            path: file.path.clone(),
            // The version of a program says nothing of the runtime linked into it.
            version: if file.static_family { None } else { version() },
            build_id: file.build_id.clone(),
        });
    }
    libraries
}

/// Whether text is numbers with dots between them. A number alone names an ABI, not a release.
pub(super) fn is_release(text: &str) -> bool {
    text.contains('.') && text.split('.').all(|part| part.parse::<u32>().is_ok())
}

fn from_name(file: &LoadedFile) -> Option<&str> {
    let (stem, suffix) = file.name().split_once(".so.")?;
    // WSL2's and Jetson's driver is libcuda.so.1.1, whatever its release. A driver's has three digits.
    let is_drivers = ["libcuda", "libnvcuvid"].contains(&stem) || stem.starts_with("libnvidia-");
    let is_abi = is_drivers && suffix.find('.').is_some_and(|digits| digits < 3);
    (is_release(suffix) && !is_abi).then_some(suffix)
}

/// A vendor's wheel has its library's version. Any other wheel only carries a copy.
fn from_wheel(file: &LoadedFile, Wheel { name, version }: &Wheel) -> String {
    let vendors = ["nvidia", "tensorrt", "cutensor", "intel", "rocm"];
    if vendors.iter().any(|vendor| name.starts_with(vendor)) {
        return version.clone();
    }
    let own = from_name(file).map(|own| format!("{own} ")).unwrap_or_default();
    format!("{own}from {name} {version}")
}

fn from_debian(file: &LoadedFile, package: &str, status: &str) -> Option<String> {
    status.match_indices(&format!("Package: {package}")).find_map(|(at, _)| {
        let entry = status[at..].split("\n\n").next()?;
        let (name, arch) = (field(entry, "Package:")?, field(entry, "Architecture:")?);
        let contents = |name: &str| read(format!("/var/lib/dpkg/info/{name}.list"));
        let contents = contents(&format!("{name}:{arch}")).or_else(|| contents(name))?;
        let version =
            field(entry, "Version:").filter(|_| contents.lines().any(|l| l == file.path))?;
        // Without Debian's own epoch and revision.
        let version = version.rsplit_once('-').map_or(version, |(upstream, _)| upstream);
        version.rsplit(':').next().map(str::to_owned)
    })
}

/// A CUDA toolkit lists its components in `version.json`, above `targets/<cpu>/lib` or `lib64`.
fn from_toolkit(file: &LoadedFile, library: &str) -> Option<String> {
    drivers::Suite::of(library).filter(|suite| *suite == drivers::Suite::CudaToolkit)?;
    let text = file.folder().ancestors().take(4).find_map(|top| read(top.join("version.json")))?;
    let components: serde_json::Value = serde_json::from_str(&text).ok()?;
    let library = library.trim_end_matches("lt");
    let component =
        components.get(format!("lib{library}")).or(components.get(format!("cuda_{library}")));
    component?.get("version")?.as_str().map(str::to_owned)
}
