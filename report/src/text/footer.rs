//! The libraries that took part, each named once.

use super::overview::{problems, release};
use crate::model::{Library, Owner, Report};
use gputrack_apis::Family;

const MOST_SHOWN: usize = 12;
/// These come with the driver, and have its version.
const COMPILERS: [&str; 2] = ["nvidia-ptxjit", "nvidia-nvvm"];

/// The libraries that may be at fault with their places, then those that were called and their drivers.
pub fn libraries(report: &Report) -> String {
    let is_called = |name: &str| report.apis.iter().any(|api| api.library == name && api.calls > 0);
    let is_driver = |name: &str| name == "cuda" || Family::by_name(name).is_none();
    let libraries = || report.libraries.iter().filter(|library| stands_for_family(report, library));

    let problems = problems(report);
    let (mut parts, mut shown) = (Vec::new(), Vec::<&Library>::new());
    let leaking = libraries().filter(|library| {
        let mut causes = problems.iter().map(|problem| problem.cause);
        causes.any(|it| it.key.library == library.library && it.owner != Owner::Application)
    });
    let called = libraries().filter(|l| is_called(&l.library) && !is_driver(&l.library));
    let drivers =
        libraries().filter(|l| is_driver(&l.library) && !COMPILERS.contains(&&*l.library));
    let all = leaking.map(|library| (library, true));
    for (library, with_place) in all.chain(called.chain(drivers).map(|library| (library, false))) {
        if !shown.iter().any(|known| release(known) == release(library)) {
            let place = if with_place { format!(" ({})", place(library)) } else { String::new() };
            parts.push(release(library) + &place);
            shown.push(library);
        }
    }
    if parts.len() > MOST_SHOWN {
        parts.truncate(MOST_SHOWN);
        parts.push(format!("{} more", shown.len() - MOST_SHOWN));
    }
    let driver = &report.platform.driver;
    if !shown.iter().any(|library| library.version == *driver) {
        parts.extend(driver.iter().map(|version| format!("driver {version}")));
    }
    parts.join(", ")
}

/// A framework loads many copies of one library, most of them linked statically. Those that
/// growth passes through matter most, and after them those whose version is known.
fn stands_for_family(report: &Report, library: &Library) -> bool {
    let weight = |copy: &Library| {
        let mut frames = report.growing().flat_map(|f| &f.stacks).flat_map(|stack| &stack.frames);
        (frames.any(|frame| frame.module.as_ref() == Some(&copy.path)), copy.version.is_some())
    };
    let copies = report.libraries.iter().filter(|copy| copy.library == library.library);
    copies.map(weight).max() == Some(weight(library))
}

/// The folder, or the whole path where there is no version to tell the file by.
fn place(library: &Library) -> &str {
    let folder = library.path.rsplit_once('/').filter(|_| library.version.is_some());
    folder.map_or(&library.path, |(folder, _)| folder)
}
