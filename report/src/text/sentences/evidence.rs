//! The sentence that says why growth has its owner.

use crate::model::{Blame, FindingKey, Forgotten, Maker, Released, Resource};
use crate::numbers::{count, grouped, size, with_noun};
use crate::text::frames::{outline, place};
use crate::text::phrases::{block_noun, quantity};

pub fn of(key: &FindingKey, blame: &Blame) -> String {
    match blame {
        Blame::Forgotten(objects, None) => forgotten(objects),
        Blame::Forgotten(objects, Some(other)) => {
            format!("{}; {}", forgotten(objects), maker(other))
        }
        Blame::LostByPackage(objects, package) => format!(
            "{}; {package} made them and is to release them, but has lost them",
            forgotten(objects)
        ),
        Blame::Callback(frame) => format!(
            "allocated by the application's own code at {}, called back from {}",
            place(frame),
            key.api
        ),
        Blame::Held { blocks, line, other_lines } => {
            let noun = block_noun(&key.library);
            let what = match blocks {
                0 => format!("ever larger {noun}s"),
                _ => with_noun(&grouped(*blocks), noun),
            };
            let line = line.as_ref().map(|line| format!(" made at {}", place(line)));
            let others = format!(", and others from {}", count(*other_lines, "more line"));
            let others = if *other_lines > 0 { &others } else { "" };
            format!("it holds {what}{}{others}", line.unwrap_or_default())
        }
        Blame::ForHeldBlocks { pool, noun } => {
            format!("{pool} took it for the {noun}s that are held")
        }
        Blame::Reserve { pool, fullest: Some((noun, usage)), larger: Some(stack), .. } => format!(
            "{pool} grew to {}, because each {noun} made at {} is larger than all before it",
            size(usage.reserved),
            outline(stack)
        ),
        Blame::Reserve { pool, fullest: Some((noun, usage)), .. } => format!(
            "{pool} grew to {}, of which the program's {noun}s use {}",
            size(usage.reserved),
            size(usage.in_use.unwrap_or(0))
        ),
        Blame::Reserve { pool, fullest: None, .. } => {
            format!("{pool} grows, with what the program holds or with its own reserve")
        }
        Blame::ForGraphs { pool, captures, instantiated } => format!(
            "{pool} took it for graphs' private pools, which are not released: {} began, and {} \
             instantiated",
            with_noun(&grouped(*captures), "capture"),
            match instantiated {
                0 => "no graph was".to_owned(),
                1 => "1 graph was".to_owned(),
                many => format!("{} graphs were", grouped(*many)),
            }
        ),
        Blame::Compiled => "it grows with the code that is compiled".into(),
        Blame::BetweenCalls => {
            "it is ordinary host memory, which the program or a library allocated between GPU calls"
                .into()
        }
        Blame::Workers { count: workers, are_copies } => format!(
            "it is the private memory of {} with no GPU call, most of it {}",
            count(*workers as usize, "forked process"),
            if *are_copies { "copies of the parent's pages" } else { "newly allocated" }
        ),
        Blame::PileUp { key, most } => format!(
            "what the application got from {} piled up too, to {}, and may account for this; \
             release each in its turn and run again",
            key.api,
            quantity(key, *most),
        ),
        Blame::LeftOpen { api, opened, closed } => format!(
            "{api} was called {} and undone {}, and what is still open may hold this",
            with_noun(&grouped(*opened), "time"),
            with_noun(&grouped(*closed), "time"),
        ),
        Blame::UnseenEntry(library) => format!(
            "{library} made these calls from a function that gputrack can't watch, so one of its \
             objects that the application forgot may hold this"
        ),
        Blame::UnknownApi(api) => format!(
            "gputrack doesn't know which handles {api} makes, so a forgotten one may hold this"
        ),
        Blame::Library { holder, released: duty, .. } if key.resource.is_bytes() => {
            format!("{}; the memory is held by {holder}", released(duty.as_ref()))
        }
        Blame::Library { holder, left, released: duty } => format!(
            "{}; {} made inside the call are held by {holder}",
            released(duty.as_ref()),
            objects(key, *left)
        ),
    }
}

/// "200 plans", "1 device allocation".
fn objects(key: &FindingKey, number: u64) -> String {
    let noun = match key.resource {
        Resource::Handle => key.object_type().to_owned(),
        Resource::Fd => "descriptor".to_owned(),
        Resource::Thread => "thread".to_owned(),
        _ => format!("{} allocation", key.object_type()),
    };
    with_noun(&grouped(number), &noun)
}

/// What is done to these objects at their start and their end, in their API's words.
pub fn verbs(key: &FindingKey) -> (&'static str, &'static str) {
    match (key.resource, key.object_type(), &*key.library) {
        (Resource::Fd, ..) => ("exported", "closed"),
        (Resource::Handle, "node" | "capture", _) => ("added to a graph", "destroyed"),
        (Resource::Handle, "command buffer" | "descriptor set", "vulkan") => ("allocated", "freed"),
        (Resource::Handle, noun, _) if noun.ends_with("mapping") => ("made", "unmapped"),
        (Resource::Handle, noun, _) if noun.ends_with(" allocation") => ("made", "freed"),
        (Resource::Handle, _, "opencl" | "unified-runtime") => ("created", "released"),
        (Resource::Handle, _, "opengl") => ("created", "deleted"),
        (Resource::Handle, ..) => ("created", "destroyed"),
        _ => ("made", "freed"),
    }
}

/// "200 plans created at fft.c:31, none destroyed".
fn forgotten(it: &Forgotten) -> String {
    let (made, ended) = verbs(&it.key);
    let at = it.caller.as_ref().map(|frame| format!(" at {}", place(frame))).unwrap_or_default();
    let fate = match (&it.freed_by, it.released) {
        (Some(_), _) if it.held > 0 && it.held < it.made - it.made / 10 => {
            format!("{} of them kept to the end", grouped(it.held))
        }
        (Some(_), _) => "and kept to the end".to_owned(),
        (None, 0) => format!("none {ended}"),
        (None, gone) => format!("only {} {ended}", grouped(gone)),
    };
    let elsewhere = format!("; the same at {}", count(it.other_sites, "more place"));
    let elsewhere = if it.other_sites > 0 { &elsewhere } else { "" };
    format!("{} {made}{at}, {fate}{elsewhere}", objects(&it.key, it.made))
}

/// With how to have that library watched.
fn maker(maker: &Maker) -> String {
    match maker {
        Maker::LinkedStatically { library, function } => format!(
            "{library} asked for them in {function}, and is linked statically: link its shared \
             library to have it watched"
        ),
        Maker::Unlisted { library, prefix } => format!(
            "{library} asked for them, for itself or for its caller: if it is not your own code, \
             --library {library}:{} watches it",
            prefix.as_deref().unwrap_or("PREFIX")
        ),
    }
}

/// "all 200 plans were destroyed".
fn released(released: Option<&Released>) -> String {
    let Some(Released { key, made, open }) = released else {
        return "none of the application's objects pile up".to_owned();
    };
    let but = if *open > 0 { format!("but {} of ", grouped(*open)) } else { String::new() };
    format!("all {but}{} were {}", objects(key, *made), verbs(key).1)
}
