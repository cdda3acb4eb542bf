//! The calls of a plan as checked statements, with a release for all that they make.

use super::arguments::Speller;
use super::text;
use crate::repro::history::{Call, CallId, History, ObjectId, Value};
use crate::repro::plan::Calls;
use crate::repro::table::Function;

const INDENT: &str = "    ";

pub struct Writer<'a> {
    pub history: &'a History,
    pub speller: Speller<'a>,
    /// Each symbol that was called.
    pub called: Vec<(String, &'static Function)>,
    /// Each recorded call as a failed check would print it.
    pub quotes: Vec<(String, CallId)>,
}

impl Writer<'_> {
    /// With `is_local`, each variable is declared where it is first needed.
    pub fn calls(&mut self, calls: &Calls, is_local: bool) -> String {
        let mut code = String::new();
        for &at in calls {
            let call = &self.history.calls[at];
            let variables = self.speller.variables;
            let is_skipped = |id: ObjectId| {
                self.history.objects[id].c_type.is_some() && variables.holding(id).is_none()
            };
            if call.ends.is_some_and(is_skipped) {
                continue;
            }
            for variable in variables.all.iter().filter(|variable| is_local && variable.maker == at)
            {
                if call.returns != Some(variable.objects[0]) {
                    code += &format!("{INDENT}{};\n", variable.declaration());
                }
            }
            let (statement, quote) = self.statement(call, is_local);
            self.quotes.push((quote, at));
            code += &statement;
        }
        code
    }

    /// Releases what these calls made and the plan does not release, the newest first.
    pub fn releases(&mut self, calls: &Calls) -> String {
        let history = self.history;
        let made = calls.iter().flat_map(|&call| &history.calls[call].makes).rev();
        let (plan, variables) = (self.speller.plan, self.speller.variables);
        let left = made.filter(|&&id| {
            let object = &history.objects[id];
            !object.ended_by.is_some_and(|end| plan.has(end))
                && (object.c_type.is_none() || variables.holding(id).is_some())
        });
        let releases = Vec::from_iter(left.filter_map(|&id| history.release_of(id)));
        releases.iter().map(|release| self.statement(release, true).0).collect()
    }

    /// The code, and the part of it that a failed check prints.
    fn statement(&mut self, call: &Call, is_local: bool) -> (String, String) {
        if !self.called.iter().any(|(symbol, _)| *symbol == call.symbol) {
            self.called.push((call.symbol.to_string(), call.function));
        }
        let code = self.speller.call(call);
        let result = call.returns.and_then(|id| self.speller.variables.holding(id));
        let has_status = call.values.contains(&Value::Status);
        let lines = match (result, call.failure) {
            (Some(result), _) if is_local => {
                let check = if has_status { "CHECK_NEW(" } else { "CHECK(!" };
                let made = text::line(INDENT, &format!("{} = {code};", result.declaration()));
                let quote =
                    if has_status { result.name.clone() } else { format!("!{}", result.name) };
                return (format!("{made}{INDENT}{check}{});\n", result.name), quote);
            }
            (Some(result), _) if has_status => format!("CHECK_NEW({} = {code});", result.name),
            (Some(result), _) => format!("CHECK(!({} = {code}));", result.name),
            (None, Some(_)) if call.function.returns.noun().is_some() => {
                format!("CHECK({code} != NULL); /* It fails in the real program too. */")
            }
            (None, Some(status)) => {
                format!("CHECK({code} != {status}); /* As in the real program. */")
            }
            (None, None) if call.function.returns.is_void() => format!("{code};"),
            (None, None) => format!("CHECK({code});"),
        };
        (text::line(INDENT, &lines), code)
    }
}
