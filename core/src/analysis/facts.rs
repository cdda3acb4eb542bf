//! What a ledger says of the process, its files and its calls.

use crate::format::layout::MAX_STRIPES;
use crate::format::moment::Tick;
use crate::format::records::{KINDS, MAX_ROWS, Module, RECENT_CALLS};
use crate::format::snapshot::Snapshot;
use crate::platform::LoadedFile;
use crate::report::{Api, Ended, Kind, Process, Totals, Warning};

/// A row of the ledger with its calls added up.
pub struct RowFacts {
    pub name: String,
    pub family: String,
    pub kind: Kind,
    pub module: Option<usize>,
    /// What it is judged against.
    pub calls: u64,
    /// How many called it at once: a thread that ends leaves its stripe to the next.
    pub threads: u64,
}

/// The ledger's small tables, read once.
pub struct Facts<'a> {
    pub ledger: &'a Snapshot<'a>,
    pub rows: Vec<RowFacts>,
    pub files: Vec<LoadedFile>,
    /// The index of the program itself in `files`.
    pub program: Option<usize>,
    pub calls: u64,
    /// The clock at the end.
    pub end: Tick,
}

impl<'a> Facts<'a> {
    pub fn read(ledger: &'a Snapshot<'a>) -> Self {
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
        let (mut calls, mut idle, mut threads) = (0u64, 0u64, 0);
        for stripe in ledger.stripes.iter() {
            (calls, threads) = (calls.saturating_add(stripe.total), threads + 1);
            idle = idle.saturating_add(stripe.reserved[0]);
            for (row, &count) in rows.iter_mut().zip(&stripe.calls) {
                row.calls = row.calls.saturating_add(count);
                row.threads += u64::from(count > 0);
            }
        }
        // Once the last stripe is taken, threads share them, and only the process's count can tell.
        if let Some(last) = ledger.stripes.get(MAX_STRIPES - 1) {
            let most = ledger.samples.iter().map(|sample| sample.threads).max().unwrap_or(0);
            for (row, _) in rows.iter_mut().zip(&last.calls).filter(|(_, count)| **count > 0) {
                row.threads = row.threads.max(most);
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
        Self { ledger, rows, files, program, calls, end: Tick(calls.saturating_sub(idle)) }
    }

    pub fn apis(&self) -> Vec<Api> {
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

    pub fn process(&self, ended: Ended) -> Process {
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
    pub fn unnamed_runtime(&self) -> Option<Warning> {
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
