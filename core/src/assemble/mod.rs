//! From a ledger to its report: the one function that the shim and the command both call.
//!
//! [`member`] judges each site. [`start_up`] excuses those that only set the program up, or whose
//! [`climb`] has a pool's [`standstills`] or is a [`first_pass`]. [`groups`] gathers them by API and
//! resource, and [`figures`] makes a finding of each group. [`owner`] says whose growth it is,
//! [`stacks`] says where, and [`clauses`] puts it in words. [`outside`] notices growth
//! that no finding explains.

mod clauses;
mod climb;
mod figures;
mod first_pass;
mod groups;
mod member;
mod outside;
mod owner;
mod stacks;
mod standstills;
mod start_up;

use crate::ledger::Ledger;
use crate::ledger::records::{KINDS, MAX_ROWS, Module, RECENT_CALLS};
use crate::platform::{self, LoadedFile};
use crate::report::{
    Api, Ended, Finding, Kind, Process, Report, Resource, SCHEMA, Totals, Verdict, Warning,
};

/// A row of the ledger with its calls added up.
struct RowFacts {
    name: String,
    family: String,
    kind: Kind,
    module: Option<usize>,
    /// What it is judged against.
    calls: u64,
    threads: u64,
}

/// The ledger's small tables, read once.
struct Facts<'a> {
    ledger: &'a Ledger<'a>,
    rows: Vec<RowFacts>,
    files: Vec<LoadedFile>,
    /// The index of the program itself in `files`.
    program: Option<usize>,
    calls: u64,
    last_uses: first_pass::LastUses,
}

impl<'a> Facts<'a> {
    fn read(ledger: &'a Ledger<'a>) -> Self {
        let mut rows: Vec<RowFacts> = (ledger.rows.iter().take(MAX_ROWS))
            .map(|row| RowFacts {
                name: ledger.text(row.name),
                family: ledger.text(row.family),
                kind: KINDS.get(row.kind as usize).copied().unwrap_or_default(),
                module: (row.module as usize).checked_sub(1),
                calls: 0,
                threads: 0,
            })
            .collect();
        let (mut calls, mut threads) = (0u64, 0);
        for stripe in ledger.stripes.iter() {
            (calls, threads) = (calls.saturating_add(stripe.total), threads + 1);
            for (row, &count) in rows.iter_mut().zip(&stripe.calls) {
                row.calls = row.calls.saturating_add(count);
                row.threads += u64::from(count > 0);
            }
        }
        for row in rows.iter_mut().filter(|row| row.kind == Kind::Thread) {
            (row.calls, row.threads) = (calls, threads);
        }
        let file = |module: Module| LoadedFile {
            opened_as: ledger.text(module.opened_as),
            path: ledger.text(module.path),
            build_id: ledger.optional_text(module.build_id),
            family: ledger.optional_text(module.family),
            static_family: module.flags & Module::STATIC_FAMILY != 0,
            loaded_in_call: module.flags & Module::LOADED_IN_CALL != 0,
        };
        let files = ledger.modules.iter().map(file).collect();
        let program = ledger.modules.iter().position(|module| module.flags & Module::PROGRAM != 0);
        Self { ledger, rows, files, program, calls, last_uses: first_pass::LastUses::of(ledger) }
    }

    fn apis(&self) -> Vec<Api> {
        let api = |row: &RowFacts| Api {
            name: row.name.clone(),
            library: row.family.clone(),
            calls: if row.kind == Kind::Call { row.calls } else { 0 },
            symbols: Vec::new(),
        };
        let mut apis: Vec<Api> = self.rows.iter().map(api).collect();
        for symbol in self.ledger.symbols.iter() {
            let name = self.ledger.text(symbol.name);
            if let Some(api) = apis.get_mut(symbol.row as usize)
                && !api.symbols.contains(&name)
            {
                api.symbols.push(name);
            }
        }
        apis.retain(|api| api.calls > 0);
        apis.sort_by(|a, b| (&a.library, &a.name).cmp(&(&b.library, &b.name)));
        apis
    }

    fn process(&self, ended: Ended) -> Process {
        let busiest = self.ledger.stripes.iter().max_by_key(|stripe| stripe.total);
        let recent_calls = busiest.iter().flat_map(|stripe| {
            (stripe.total.saturating_sub(RECENT_CALLS as u64)..stripe.total)
                .filter_map(|call| {
                    self.rows.get(usize::from(stripe.recent[call as usize % RECENT_CALLS]))
                })
                .map(|row| row.name.clone())
        });
        let totals = self.ledger.samples.iter().map(|sample| Totals {
            calls: sample.calls,
            rss: sample.rss,
            heap: Some(sample.heap).filter(|&heap| heap > 0),
            fds: sample.fds,
            threads: sample.threads,
        });
        Process {
            ended,
            recent_calls: recent_calls.collect(),
            totals: totals.collect(),
            ..self.ledger.description.process.clone()
        }
    }

    /// Only a runtime asks the driver for its private tables. It asks for the driver's functions
    /// too, but so do NVIDIA's Python bindings, whose users mean the driver's names.
    fn unnamed_runtime(&self) -> Option<Warning> {
        let called = |name: &str| {
            self.rows.iter().any(|row| row.kind == Kind::Call && row.name == name && row.calls > 0)
        };
        let named = self.rows.iter().any(|row| row.kind == Kind::Call && row.family == "cudart");
        let has_bindings = self.files.iter().any(|file| file.path.contains("/cydriver."));
        let has_runtime =
            called("cuGetExportTable") || (called("cuGetProcAddress") && !has_bindings);
        (has_runtime && !named).then(|| {
            Warning::new(
                Warning::DRIVER_NAMES,
                "calls appear under the driver's names (cuMemAlloc for cudaMalloc): a statically \
                 linked CUDA runtime is seen only if the program is not stripped and patching is on; \
                 link with -cudart shared, or keep the symbol table",
            )
        })
    }
}

/// The sites whose host blocks pile up, which are the ones worth a search for pointers.
pub fn growing_host_sites(ledger: &Ledger) -> Vec<usize> {
    let groups = groups::judge_all(&Facts::read(ledger));
    let host = groups.iter().filter(|group| group.key.resource == Resource::Host);
    host.flat_map(|group| group.culprits()).map(|member| member.index).collect()
}

pub fn report(ledger: &Ledger, ended: Ended) -> Report {
    let facts = Facts::read(ledger);
    let process = facts.process(ended);
    let groups = groups::judge_all(&facts);

    let mut stacks = stacks::for_groups(&facts, &groups, process.all_stacks).into_iter();
    let mut findings: Vec<Finding> = groups
        .iter()
        .map(|group| group.finding(&facts, stacks.next().unwrap_or_default()))
        .collect();
    owner::assign(&facts, &groups, &mut findings);
    let mut judged = groups.iter();
    findings.retain(|_| judged.next().is_some_and(|group| group.shape().is_some()));
    findings.sort_by(Finding::report_order);
    // One-time findings come by the hundred, and a step needs no curve.
    for finding in findings.iter_mut().filter(|f| f.verdict == Verdict::OneTime).skip(50) {
        finding.curve.clear();
    }

    let libraries = platform::libraries(&facts.files);
    let notes = ledger.notes.iter();
    let mut warnings: Vec<Warning> = notes
        .map(|note| Warning::new(&ledger.text(note.code), ledger.text(note.message)))
        .collect();
    warnings.extend(platform::install_warnings(&facts.files, &libraries, &process));
    warnings.extend(facts.unnamed_runtime());
    warnings.extend(outside::growth(&process.totals, &findings, &groups, facts.calls));
    let mut machine = platform::machine(&process);
    machine.glibc.clone_from(&ledger.description.glibc);
    machine.allocator.clone_from(&ledger.description.allocator);
    Report {
        schema: SCHEMA,
        gputrack: env!("CARGO_PKG_VERSION").to_owned(),
        processes: vec![process],
        platform: machine,
        libraries,
        apis: facts.apis(),
        findings,
        warnings,
    }
}
