//! The whole report as text: every finding, stack, API and library.

use super::summary::{leak, memory, opening, row, side_by_side};
use super::{Page, Style, breakdown_lines, frames, overview, phrases};
use crate::model::{Finding, Process, Report, Verdict};
use crate::numbers::grouped;

pub fn full(report: &Report, colour: bool) -> String {
    let mut page = opening(report, colour, usize::MAX);
    super::attach::add_to(&mut page, report);
    for problem in overview::problems(report) {
        leak(&mut page, report, &problem, usize::MAX);
        growth(&mut page, problem.cause);
        for pinned in problem.pinned {
            page.finding((Style::Bad, "  with it"), pinned, &phrases::observation(pinned));
            phrases::fate(pinned).inspect(|fate| page.under(Style::Plain, fate));
            growth(&mut page, pinned);
        }
        page.gap();
    }
    overview::not_growing(report).into_iter().for_each(|finding| row(&mut page, finding));
    page.warnings(&report.warnings);
    side_by_side(&mut page, report, usize::MAX);
    memory(&mut page, &breakdown_lines(report));

    page.heading("Calls");
    for api in &report.apis {
        page.line(Style::Plain, &format!("{:>13} {}", grouped(api.calls), api.name));
    }
    page.heading("Platform");
    for library in &report.libraries {
        page.label(Style::Plain, overview::title(&library.library));
        page.line(Style::Plain, library.version.as_deref().unwrap_or("version unknown"));
        let build = library.build_id.as_ref().map(|id| format!(", build ID {id}"));
        page.under(Style::Faint, &format!("{}{}", library.path, build.unwrap_or_default()));
    }
    for (label, value) in overview::platform_facts(&report.platform) {
        page.label(Style::Plain, label).line(Style::Plain, &value);
    }
    page.heading("Processes");
    report.processes.iter().for_each(|each| process(&mut page, each));
    page.finish()
}

fn growth(page: &mut Page, finding: &Finding) {
    if finding.one_time > 0 {
        let once = phrases::quantity(&finding.key, finding.one_time);
        page.under(Style::Plain, &format!("Also keeps {once} apart from this growth."));
    }
    for stack in finding.stacks.iter().filter(|stack| stack.verdict == Verdict::Growing) {
        page.under(Style::Plain, &format!("{} from", phrases::share(finding, stack)));
        for line in frames::listing(stack) {
            page.under(Style::Faint, &format!("  {line}"));
        }
    }
}

fn process(page: &mut Page, process: &Process) {
    let (command, host, ended) = (process.command.join(" "), &process.host, process.ended);
    page.label(Style::Plain, &process.name());
    page.line(Style::Plain, &format!("{command}  (host {host}, ended: {ended})"));
    phrases::totals(process).inspect(|totals| page.under(Style::Faint, totals));
}
