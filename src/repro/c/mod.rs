//! Writes a plan as one C file.

mod arguments;
mod declarations;
mod gauge;
mod kernel;
mod statements;
mod text;
mod variables;

pub use gauge::Gauge;

use super::history::{CallId, History};
use super::plan::Plan;
use super::stage::Stage;
use super::table::{Name, TABLE};
use arguments::{Speller, source_name};
use gputrack_apis::base_name;
use statements::Writer;
use std::collections::BTreeSet;
use variables::Variables;

pub const FILE: &str = "repro.c";
/// Starts the line on which a reproducer prints its result.
pub const GROWTH: &str = "growth: ";

const CHECK: &str = r#"#define CHECK(call) check(call, #call, __LINE__)
static void check(int error, const char *call, int line) {
    if (error) {
        fprintf(stderr, "repro.c:%d: error %d from %s\n", line, error, call);
        exit(1);
    }
}
"#;

/// What a name in the code needs at the top of the file.
const HELPERS: [(&str, &str); 5] = [
    ("status", "static int status;\n"),
    ("CHECK_NEW", "#define CHECK_NEW(object) check((object) ? 0 : status, #object, __LINE__)\n"),
    ("nonzero", "static uint64_t nonzero[] = {0x3c3c3c3c3c3c3c3c, 0}; /* Small in any type. */\n"),
    ("ignore", "static void ignore(void) {}\n"),
    (
        "ptx",
        "static char ptx[] = \".version 6.0\\n.target sm_50\\n.address_size 64\\n\"\n                    \".visible .entry empty() { ret; }\\n\";\n",
    ),
];

/// What differs between a candidate and the file that is handed over.
#[derive(Default)]
pub struct Heading {
    pub paragraphs: Vec<String>,
    pub default_cycles: u64,
    pub gauge: Gauge,
    /// The library and the function whose file and version are printed.
    pub leaking: Option<(Name, String)>,
}

pub struct Program {
    pub source: String,
    /// The libraries that it calls.
    pub families: Vec<Name>,
    pub cycle: String,
    pub quotes_program: bool,
    quotes: Vec<(String, CallId)>,
}

impl Program {
    /// The call that a failed check's message is about.
    pub fn call_quoted_in(&self, message: &str) -> Option<CallId> {
        let (_, checked) = message.split_once(" from ")?;
        let is_it =
            |quote: &str| checked == quote || quote.contains('(') && checked.contains(quote);
        self.quotes.iter().find(|(quote, _)| is_it(quote)).map(|(_, call)| *call)
    }
}

pub fn write(history: &History, plan: &Plan, stage: &Stage, heading: &Heading) -> Program {
    let variables = Variables::of(history, plan);
    let speller = Speller {
        plan,
        variables: &variables,
        empty_kernel: kernel::empty(history, plan),
        sources: Vec::new(),
        zeros: 0,
        quotes_program: false,
    };
    let mut writer = Writer { history, speller, called: Vec::new(), quotes: Vec::new() };
    let settings = plan.variables.iter().map(|(name, value)| {
        format!(
            "    setenv({}, {}, 1);\n",
            text::string(name.as_bytes()),
            text::string(value.as_bytes())
        )
    });
    let set_up = String::from_iter(settings) + &writer.calls(&plan.set_up, false);
    let cycle = writer.calls(&plan.cycle, true) + &writer.releases(&plan.cycle);
    let clean_up = writer.releases(&plan.set_up);
    let identity =
        heading.leaking.as_ref().map(|(family, api)| identity(&mut writer, stage, family, api));
    let identity = identity.unwrap_or_default();
    let functions = functions(plan, heading, [&set_up, &cycle, &clean_up, &identity]);
    let code =
        format!("{CHECK}\n{}\n{}{functions}", heading.gauge.code(), globals(&writer, &functions));

    let mut families =
        Vec::from_iter(BTreeSet::from_iter(writer.called.iter().map(|(_, f)| f.family)));
    families.sort_by_key(|family| heading.leaking.as_ref().is_none_or(|(own, _)| own != family));
    let headers = Vec::from_iter(families.iter().map(|family| TABLE.library(family).header));
    let declarations = declarations::write(&writer.called, &code);
    let own =
        [heading.gauge.header(), plan.on_new_threads.then_some("pthread.h")].into_iter().flatten();
    let includes =
        BTreeSet::from_iter(["dlfcn.h", "stdint.h", "stdio.h", "stdlib.h"].into_iter().chain(own));
    let source = format!(
        "{}#define _GNU_SOURCE\n{}\n{}{declarations}\n{code}",
        if heading.paragraphs.is_empty() {
            String::new()
        } else {
            text::comment(&heading.paragraphs)
        },
        String::from_iter(includes.iter().map(|header| format!("#include <{header}>\n"))),
        text::comment(&[format!(
            "As in {}, so that this builds without any vendor's headers.",
            headers.join(" and ")
        )]),
    );
    let quotes_program = writer.speller.quotes_program;
    Program { source, families, cycle, quotes_program, quotes: writer.quotes }
}

/// Statements that print which file serves a library's calls, and its version.
fn identity(writer: &mut Writer, stage: &Stage, family: Name, api: &str) -> String {
    let own = writer.called.iter().filter(|(_, function)| function.family == family);
    let Some((symbol, _)) = own.max_by_key(|(symbol, _)| base_name(symbol) == api) else {
        return String::new();
    };
    let mut code = format!(
        "    Dl_info file;\n    CHECK(!dladdr(dlsym(RTLD_NEXT, \"{symbol}\"), &file));\n    \
         printf(\"library: %s\\n\", realpath(file.dli_fname, (char[4096]){{0}}));\n"
    );
    let version =
        TABLE.library(family).version.as_ref().filter(|_| stage.library(family).tells_version);
    if let Some((name, lines)) = version {
        let variables = writer.speller.variables;
        let mut globals =
            variables.all.iter().filter(|v| writer.speller.plan.set_up.contains(&v.maker));
        let platform = globals.find(|variable| variable.name.starts_with("platform"));
        let platform =
            platform.and_then(|variable| variables.expression(*variable.objects.last()?));
        let platform = platform.as_deref().unwrap_or("NULL");
        code.extend(
            lines.iter().map(|line| format!("    {}\n", line.replace("{platform}", platform))),
        );
        if !writer.called.iter().any(|(symbol, _)| symbol == name) {
            writer
                .called
                .extend(TABLE.function(name).map(|function| ((*name).to_owned(), function)));
        }
    }
    code
}

fn globals(writer: &Writer, functions: &str) -> String {
    let Speller { plan, variables, sources, zeros, .. } = &writer.speller;
    let names = text::identifiers(functions);
    let helpers = HELPERS.iter().filter(|(name, _)| names.iter().any(|used| used == name));
    let mut code = String::from_iter(helpers.map(|(_, definition)| *definition));
    if *zeros > 0 {
        code +=
            &format!("static _Alignas(4096) char zeros[{zeros}]; /* In place of any data. */\n");
    }
    for (index, source) in sources.iter().enumerate() {
        let lines = Vec::from_iter(source.split_inclusive(|&byte| byte == b'\n').map(text::string));
        let value = match &lines[..] {
            [] => " \"\"".to_owned(),
            [line] => format!(" {line}"),
            _ => format!("\n    {}", lines.join("\n    ")),
        };
        code += &format!("static const char *{} ={value};\n", source_name(index));
    }
    let lasting = variables.all.iter().filter(|variable| plan.set_up.contains(&variable.maker));
    code.extend(lasting.map(|variable| format!("static {};\n", variable.declaration())));
    if code.is_empty() { code } else { code + "\n" }
}

fn functions(
    plan: &Plan,
    heading: &Heading,
    [set_up, cycle, clean_up, identity]: [&str; 4],
) -> String {
    let (cycle, call) = match plan.on_new_threads {
        false => (format!("static void cycle(void) {{\n{cycle}}}\n"), "cycle();"),
        true => (
            format!("static void *cycle(void *unused) {{\n{cycle}    return unused;\n}}\n"),
            "pthread_t thread;\n        \
             CHECK(pthread_create(&thread, NULL, cycle, NULL));\n        \
             CHECK(pthread_join(thread, NULL));",
        ),
    };
    let (default_cycles, unit) = (heading.default_cycles, heading.gauge.unit());
    let paragraph = |code: &str| if code.is_empty() { String::new() } else { format!("{code}\n") };
    let (set_up, identity) = (paragraph(set_up), paragraph(identity));
    let clean_up = if clean_up.is_empty() { String::new() } else { format!("\n{clean_up}") };
    format!(
        r#"{cycle}
int main(int argc, char **argv) {{
    long cycles = argc > 1 ? atol(argv[1]) : {default_cycles}, warm_up = cycles / 2;
    CHECK(cycles < 2);
{set_up}{identity}    double before = 0;
    for (long done = 0; done < cycles; done++) {{
        if (done == warm_up)
            before = in_use();
        {call}
    }}
    double growth = (in_use() - before) / (cycles - warm_up);
    printf("{GROWTH}%+.1f {unit}\n", growth);
{clean_up}}}
"#
    )
}
