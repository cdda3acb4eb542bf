//! Where a walk begins: the user's own globals and locals, and only if those fail, everybody else's.

use super::objects::{Heap, Kind, Object};
use super::step::{Scope, Step};
use super::walk::{Root, Walk};
use crate::python::{self, Locals};
use gputrack_ledger::Origin;

pub struct Module {
    pub name: String,
    pub scope: Scope,
    object: Object,
    globals: Object,
}

/// `__main__` comes first.
pub fn modules(heap: &Heap) -> Vec<Module> {
    let module = |(name, object): (Object, Object)| {
        (heap.type_of(object).kind == Kind::Module).then_some(())?;
        let (name, globals) = (heap.string(name.address())?, heap.namespace(object)?);
        let file = heap.early_text(globals, "__file__");
        let file = file.filter(|file| Origin::of(file, "") == Origin::Own);
        Some(Module {
            name,
            scope: Scope { file: file.unwrap_or_default().into(), line: 0 },
            object,
            globals,
        })
    };
    let mut modules: Vec<_> = heap.items(heap.modules).filter_map(module).collect();
    modules.sort_by_key(|module| module.name != "__main__");
    modules
}

/// Those of all threads, the oldest thread and the outermost frame first.
fn frames(heap: &Heap) -> Vec<Locals> {
    let api = heap.api;
    // SAFETY: a thread's state is deleted only by a thread that holds the GIL, or is not paused.
    let threads = unsafe {
        let first = (api.first_thread)((api.interpreter)());
        let next = |&state: &usize| Some((api.next_thread)(state)).filter(|&next| next != 0);
        Vec::from_iter(std::iter::successors(Some(first), next))
    };
    let frames = threads.into_iter().flat_map(|state| python::frames_of(heap.objects(), state));
    let mut frames: Vec<_> = frames.filter_map(|at| Locals::of(heap.objects(), at)).collect();
    frames.reverse();
    frames
}

/// For a word that is an object's address unless it is null or tagged.
fn type_at(heap: &Heap, word: usize) -> Option<usize> {
    heap.type_at(word, |at| heap.word(at))
}

/// Those that an exception came through before it ended the program, as if they still ran.
fn ended_frames(heap: &Heap, modules: &[Module]) -> Option<Vec<Locals>> {
    let globals = modules.iter().find(|module| module.name == "sys")?.globals;
    let is_named =
        |key: Object| heap.string(key.address()).is_some_and(|it| it == "last_traceback");
    let first = heap.items(globals).find(|item| is_named(item.0))?.1.address();
    // A traceback begins with the next one and its frame.
    let is_one =
        |&at: &usize| type_at(heap, at).is_some_and(|it| heap.name_of_type(it) == "traceback");
    let all = std::iter::successors(Some(first), |&at| heap.field(at, 0)).take_while(is_one);
    Some(all.filter_map(|at| python::locals_in(heap.objects(), heap.field(at, 8)?, None)).collect())
}

fn enter_module(walk: &mut Walk, module: &Module) {
    let name = if module.name == "__main__" { String::new() } else { format!("{}.", module.name) };
    let root =
        walk.new_root(Root { step: Step::namespace(name, "", module.scope.clone()), hold: None });
    walk.enter(module.globals, root);
}

fn enter_frame(walk: &mut Walk, frame: &Locals) {
    let (heap, scope) = (walk.heap, Scope::of_function(frame));
    for (name, value) in frame.variables(heap.objects()) {
        let Some(name) = heap.string(name).filter(|_| type_at(heap, value).is_some()) else {
            continue;
        };
        let function = Some(frame.function.clone());
        let step = Step { function, ..Step::variable(name.clone(), &name, &scope) };
        let root = walk.new_root(Root { step, hold: None });
        // SAFETY: a frame has a reference to each of its variables, or borrows its caller's.
        walk.see(unsafe { Object::at(value) }, root);
    }
}

/// It ends early once the targets are found.
pub fn walk_from_all(walk: &mut Walk, modules: &[Module]) -> Option<()> {
    let ended = ended_frames(walk.heap, modules).unwrap_or_default();
    // A module is entered only as a root, so that its globals go by its name.
    let mut is_new = |module: &&Module| {
        walk.seen.insert(module.object.address());
        walk.seen.insert(module.globals.address())
    };
    let (own_modules, modules): (Vec<_>, Vec<_>) = (modules.iter().filter(&mut is_new))
        .partition(|module| !module.scope.file.is_empty() || module.name == "__main__");
    let (own_frames, frames): (Vec<_>, Vec<_>) =
        frames(walk.heap).into_iter().chain(ended).partition(|frame| frame.origin() == Origin::Own);
    let passes: [&dyn Fn(&mut Walk); 4] = [
        &|walk| {
            own_modules.iter().for_each(|module| enter_module(walk, module));
            // Globals are one step from their module, so this makes them as near as the locals.
            walk.spread_one_step();
            own_frames.iter().for_each(|frame| enter_frame(walk, frame));
        },
        &|walk| frames.iter().for_each(|frame| enter_frame(walk, frame)),
        &|walk| walk.admit_code(),
        &|walk| modules.iter().for_each(|module| enter_module(walk, module)),
    ];
    for pass in passes {
        if !walk.targets.are_mostly_found() {
            pass(walk);
            walk.spread()?;
            walk.search_native_memory();
        }
    }
    Some(())
}
