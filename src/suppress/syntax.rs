//! The two tools' file formats.

use super::plan::Plan;
use super::rule::{Rule, Step};
use super::tool::Tool;
use gputrack_report::Report;
use gputrack_report::text::{overview, printable};

const VALGRIND_USAGE: &str = "\
# valgrind's default of 12 frames rarely reaches the API call. Run:
#   valgrind --leak-check=full --num-callers=50 --keep-debuginfo=yes --read-inline-info=no \\
#            --suppressions=THIS_FILE PROGRAM
";

const LSAN_USAGE: &str = "\
# LeakSanitizer's fast unwinder stops in libraries without frame pointers. Run:
#   LSAN_OPTIONS=suppressions=THIS_FILE:fast_unwind_on_malloc=0:malloc_context_size=50 PROGRAM
# No rule can match a library that was unloaded before exit.
";

pub(super) fn file(tool: Tool, report: &Report, plan: &Plan) -> String {
    let comment = |text: &str| format!("# {}\n", printable(text));
    let mut text = comment(&format!(
        "Hides what GPU calls keep once. Written by gputrack for {}.",
        overview::watched(report)
    ));
    text +=
        &comment("The rules are checked against that run only: write them anew after an upgrade.");
    text.extend(
        report
            .libraries
            .iter()
            .map(|library| comment(&format!("  {}", overview::release(library)))),
    );
    text += "#\n";
    text += if tool == Tool::Valgrind { VALGRIND_USAGE } else { LSAN_USAGE };
    for (rule, hides) in &plan.rules {
        text += &match tool {
            Tool::Valgrind => {
                let frames = valgrind(rule).join("\n   ");
                format!(
                    "\n{{\n   gputrack: {}\n   Memcheck:Leak\n   match-leak-kinds: all\n   {frames}\n}}\n",
                    printable(hides)
                )
            }
            Tool::Lsan => match lsan(rule).as_slice() {
                [] => String::new(),
                patterns => format!("\n{}leak:{}\n", comment(hides), patterns.join("\nleak:")),
            },
        };
    }
    if !plan.left_out.is_empty() {
        text += "\n# Left out:\n";
        text.extend(plan.left_out.iter().map(|why| comment(&format!("  {why}"))));
    }
    text
}

fn valgrind(rule: &Rule) -> Vec<String> {
    let any = || "...".to_owned();
    let object = |file: &str| format!("obj:*/{file}.so*");
    match rule {
        Rule::Under { symbol, .. } => vec![any(), format!("fun:{symbol}")],
        Rule::Inside(file) => vec![any(), object(file)],
        Rule::Loading(file) => vec![any(), object(file), any(), object("ld-*")],
        Rule::Shape(steps) => {
            let steps = steps.iter().map(|step| match step {
                Step::Function(symbol) => format!("fun:{symbol}"),
                Step::File(file) => object(file),
            });
            // The first frame is valgrind's own allocator.
            [object("vgpreload_*")].into_iter().chain(steps).collect()
        }
    }
}

/// A pattern is a substring of any one frame's demangled function, source file or module.
fn lsan(rule: &Rule) -> Vec<String> {
    match rule {
        // An API's name stands for all its overloads. A template's has its return type before it.
        Rule::Under { name, symbol } if name == symbol && name.contains("::") => {
            vec![format!("^{name}("), format!("^* {name}<")]
        }
        Rule::Under { name, symbol } if symbol.starts_with("_Z") => vec![format!("^{name}(")],
        Rule::Under { symbol, .. } => vec![format!("^{symbol}$")],
        Rule::Inside(file) => vec![format!("/{file}.so")],
        Rule::Loading(_) | Rule::Shape(_) => Vec::new(),
    }
}
