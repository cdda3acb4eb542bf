//! The functions that `gputrack.h` and the Python module call.

use crate::python;
use crate::record::calls::threads;
use crate::record::sites::regions;
use crate::record::{outside, standby, timeline};
use crate::regions::names::{Name, NameId};
use crate::regions::open::{self, Annotator};
use crate::sys::pages::Reader;
use crate::sys::{guarded, local, on_side_stack};

#[cfg_attr(not(test), unsafe(no_mangle))]
extern "C" fn gputrack_begin(name: usize) {
    safely(|| {
        // In a callback, the call in flight must first be given the regions that it began in.
        threads::with(|_| Some(()));
        open::push(Annotator::OWN, count(Name::at(name).id()))
    });
}

#[cfg_attr(not(test), unsafe(no_mangle))]
extern "C" fn gputrack_end() {
    pop(Annotator::OWN);
}

/// Whether the shim can read the module's variable, by a sample of it.
#[cfg_attr(not(test), unsafe(no_mangle))]
extern "C" fn gputrack_python_follow(sample: usize) -> bool {
    let follow = || python::follow_regions(Reader::default().read(sample)?);
    guarded(|| on_side_stack(follow)?).is_some()
}

/// Counts a region, and gives the number that stands for it in that variable.
#[cfg_attr(not(test), unsafe(no_mangle))]
extern "C" fn gputrack_python_enter(name: usize) -> u16 {
    guarded(|| Some(count(Name::at(name).id()).0)).unwrap_or(0)
}

/// A mark that is due comes first, so that the region falls on the same side of it as its blocks.
/// In standby those are not recorded, so the region is not counted either.
fn count(name: NameId) -> NameId {
    if name != NameId::NONE && !standby::is_on() {
        timeline::mark_if_due(timeline::During::OtherWork);
        regions::count(name, outside::is_watched());
    }
    name
}

/// GPU libraries mark their own calls too, and those are no regions of the program's.
pub(super) fn unless_in_call(name: impl FnOnce() -> NameId) -> NameId {
    if local().in_context.get() { NameId::NONE } else { name() }
}

pub(super) fn push(annotator: Annotator, name: impl FnOnce() -> NameId) {
    safely(|| open::push(annotator, count(unless_in_call(name))));
}

pub(super) fn start(range: open::Range, name: impl FnOnce() -> NameId) {
    safely(|| range.start(count(unless_in_call(name))));
}

pub(super) fn pop(annotator: Annotator) {
    safely(|| open::pop(annotator));
}

fn safely(work: impl FnOnce()) {
    guarded(|| {
        work();
        Some(())
    });
}
