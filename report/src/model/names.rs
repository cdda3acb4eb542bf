//! The short names of files and functions.

use super::Frame;

const LONGEST_NAME: usize = 60;

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// `libcufft`, from the path of any version of it.
pub fn library_name(path: &str) -> &str {
    file_name(path).split(".so").next().unwrap_or_default()
}

/// A function's name for use in a sentence: no types, and of a long one only the end.
pub fn brief_name(frame: &Frame) -> Option<String> {
    let full = frame.function.as_deref()?.replace("(anonymous namespace)::", "");
    let (mut name, mut untemplated, mut depth) = (String::new(), String::new(), 0u32);
    for letter in full.chars() {
        let was_outside = depth == 0;
        match letter {
            // These brackets are part of a name: `operator()`, `operator<<`, Go's `main.(*T).run`.
            '(' if name.ends_with("operator") || name.ends_with('.') => {}
            '<' if name.trim_end_matches('<').ends_with("operator") => {}
            '(' if was_outside => break,
            '<' | '{' | '[' => depth += 1,
            '>' | '}' | ']' => depth = depth.saturating_sub(1),
            // That was a template's return type.
            ' ' if was_outside && !name.contains("operator") => {
                (name, untemplated) = Default::default();
                continue;
            }
            _ => {}
        }
        name.push(letter);
        untemplated.extend((was_outside && depth == 0).then_some(letter));
    }
    let class = untemplated.rmatch_indices("::").nth(1).map_or(0, |(at, _)| at + "::".len());
    // A report cuts the longest names off, perhaps inside their brackets.
    [if depth == 0 { &name } else { "" }, &untemplated[class..]]
        .into_iter()
        .find(|name| (1..=LONGEST_NAME).contains(&name.len()))
        .map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_brief_name_is_the_functions_own() {
        let names = [
            ("make_plan", "make_plan"),
            (
                "c10::cuda::CUDAEvent::record(c10::cuda::CUDAStream const&)",
                "c10::cuda::CUDAEvent::record",
            ),
            ("(anonymous namespace)::step(int)", "step"),
            ("solver::(anonymous namespace)::step(int)", "solver::step"),
            ("Step::operator()(int) const", "Step::operator()"),
            ("Log::operator<<(Plan const&)", "Log::operator<<"),
            ("void each<void (*)(int)>(void (*)(int))", "each<void (*)(int)>"),
            ("Arena::operator new[](unsigned long)", "Arena::operator new[]"),
            ("main.run[go.shape.struct { n int }]", "main.run[go.shape.struct { n int }]"),
            ("main::{lambda(int)#1}::operator()(int) const", "main::{lambda(int)#1}::operator()"),
            ("main.(*Solver).step", "main.(*Solver).step"),
            (
                "<app::Plan as core::clone::Clone>::clone",
                "<app::Plan as core::clone::Clone>::clone",
            ),
            (
                "c10::cuda::CUDACachingAllocator::Native::DeviceCachingAllocator::alloc_block(c10::cu",
                "DeviceCachingAllocator::alloc_block",
            ),
            (
                "c10::intrusive_ptr<c10d::Work> c10d::ProcessGroupNCCL::collective<c10d::Op<a::b>, c10d::",
                "ProcessGroupNCCL::collective",
            ),
        ];
        let brief =
            |name: &str| brief_name(&Frame { function: Some(name.into()), ..Frame::default() });
        for (full, expected) in names {
            assert_eq!(brief(full).as_deref(), Some(expected));
        }
        assert_eq!(brief(&"x".repeat(LONGEST_NAME + 1)), None);
    }
}
