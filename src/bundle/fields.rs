//! The allow-list: builds a bundle's report from the user's, field by field.
//!
//! No struct is cloned whole or filled in with `..`. So a field that is added to the report does
//! not compile here until someone decides whether it goes in, and in what form.

use super::identity::HOST;
use super::redactor::Redactor;
use super::{secrets, variables, warnings};
use gputrack_ledger::Origin;
use gputrack_report::{
    Api, Breakdown, Finding, FindingKey, Frame, FrameRole, Kind, Library, Memory, Parts, Platform,
    Pool, Process, Reading, Report, Reservation, Stack, Timing, Totals, Usage,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arguments {
    LeftOut,
    /// With what looks like a secret masked.
    Included,
}

pub fn copy(report: &Report, arguments: Arguments, redactor: &mut Redactor) -> Report {
    Report {
        schema: report.schema,
        gputrack: report.gputrack.clone(),
        libraries: report.libraries.iter().map(|each| library(each, redactor)).collect(),
        processes: report.processes.iter().map(|each| process(each, arguments, redactor)).collect(),
        platform: platform(&report.platform, redactor),
        apis: report.apis.iter().map(api).collect(),
        findings: report.findings.iter().map(|each| finding(each, redactor)).collect(),
        warnings: warnings::copy(report, redactor),
        last: report.last,
        breakdown: report.breakdown.as_ref().map(|whole| breakdown(whole, redactor)),
        pools: report.pools.iter().map(|each| pool(each, redactor)).collect(),
        // These are of the user's own memory, and no vendor's concern.
        peaks: Vec::new(),
        out_of_memory: Vec::new(),
        ranks: Vec::new(),
        held_at_attach: Vec::new(),
    }
}

fn process(process: &Process, arguments: Arguments, redactor: &mut Redactor) -> Process {
    let environment = process
        .environment
        .iter()
        .filter_map(|(name, value)| Some((name.clone(), variables::value(name, value, redactor)?)));
    Process {
        environment: environment.collect(),
        command: command(process, arguments, redactor),
        pid: process.pid,
        ended: process.ended,
        host: HOST.to_owned(),
        rank: process.rank,
        run_id: None,
        directory: String::new(),
        all_stacks: process.all_stacks,
        recent_calls: process.recent_calls.clone(),
        totals: process.totals.iter().map(totals).collect(),
        standby: process.standby.clone(),
    }
}

fn command(process: &Process, arguments: Arguments, redactor: &Redactor) -> Vec<String> {
    // A program that sets its title puts its arguments into the first word.
    let may_be_title = process.program().contains(char::is_whitespace);
    let program =
        if may_be_title { "PROGRAM".to_owned() } else { redactor.file_name(process.program()) };
    let mut command = vec![program];
    if arguments == Arguments::Included {
        let mut words = process.command.clone();
        secrets::mask_arguments(&mut words);
        command.extend(words.iter().skip(1).map(|word| redactor.scrub(word)));
    }
    command
}

fn totals(&Totals { calls, rss, heap, fds, threads }: &Totals) -> Totals {
    Totals { calls, rss, heap, fds, threads }
}

fn platform(platform: &Platform, redactor: &mut Redactor) -> Platform {
    Platform {
        gpus: platform.gpus.clone(),
        driver: platform.driver.clone(),
        opencl_icds: platform.opencl_icds.iter().map(|path| redactor.file(path)).collect(),
        os: platform.os.clone(),
        kernel: platform.kernel.as_deref().map(|release| redactor.name(release)),
        arch: platform.arch.clone(),
        glibc: platform.glibc.clone(),
        allocator: platform.allocator.as_deref().map(|path| redactor.file_name(path)),
    }
}

fn library(library: &Library, redactor: &mut Redactor) -> Library {
    Library {
        library: library.library.clone(),
        path: redactor.file(&library.path),
        version: library.version.as_deref().map(|version| redactor.name(version)),
        build_id: library.build_id.clone(),
    }
}

fn api(api: &Api) -> Api {
    Api {
        name: api.name.clone(),
        library: api.library.clone(),
        calls: api.calls,
        symbols: api.symbols.clone(),
    }
}

fn finding(finding: &Finding, redactor: &mut Redactor) -> Finding {
    Finding {
        key: key(&finding.key, redactor),
        verdict: finding.verdict,
        owner: finding.owner,
        per_call: finding.per_call,
        blocks_per_call: finding.blocks_per_call,
        one_time: finding.one_time,
        blocks: finding.blocks,
        stacks: finding.stacks.iter().map(|each| stack(each, redactor)).collect(),
        caused_by: finding.caused_by.as_ref().map(|cause| key(cause, redactor)),
        compiler: finding.compiler.clone(),
        calls: finding.calls,
        unit: finding.unit,
        per_step: finding.per_step,
        per_allocation: finding.per_allocation,
        noise: finding.noise,
        detail: finding.detail.clone(),
        evidence: finding.evidence.as_deref().map(|sentence| redactor.name(sentence)),
        freed_by: finding.freed_by.clone(),
        reachability: finding.reachability,
        calls_needed: finding.calls_needed,
        curve: finding.curve.clone(),
        process: finding.process,
        seen_in: finding.seen_in.clone(),
        timing: timing(finding.timing),
        regions: Vec::new(),
        holders: Vec::new(),
        total_bytes: finding.total_bytes,
        full_in: finding.full_in,
        observed: None,
        blame: None,
        cache: None,
        remedy: finding.remedy.as_deref().map(|sentence| redactor.name(sentence)),
    }
}

fn key(key: &FindingKey, redactor: &Redactor) -> FindingKey {
    FindingKey {
        api: if key.kind == Kind::Load { redactor.file_name(&key.api) } else { key.api.clone() },
        library: key.library.clone(),
        kind: key.kind,
        resource: key.resource,
        handle_type: key.handle_type.clone(),
        device: key.device,
        in_workers: key.in_workers,
    }
}

fn stack(stack: &Stack, redactor: &mut Redactor) -> Stack {
    Stack {
        frames: stack.frames.iter().map(|each| frame(each, redactor)).collect(),
        verdict: stack.verdict,
        per_call: stack.per_call,
        kept: stack.kept,
        blocks: stack.blocks,
        partial: stack.partial,
        shared: stack.shared,
    }
}

fn frame(frame: &Frame, redactor: &mut Redactor) -> Frame {
    let is_api = frame.role == FrameRole::Api;
    let function = |name: &String| if is_api { name.clone() } else { redactor.name(name) };
    Frame {
        role: frame.role,
        function: frame.function.as_ref().map(function),
        // A mangled name runs its words together, and says no more than the function's.
        symbol: frame.symbol.clone().filter(|_| is_api),
        module: frame.module.as_deref().map(|path| redactor.file(path)),
        offset: frame.offset,
        build_id: frame.build_id.clone(),
        file: frame.file.as_deref().map(|path| source_file(frame, path, redactor)),
        line: frame.line,
    }
}

/// A Python package's folders stay, since they tell its lines from the user's.
fn source_file(frame: &Frame, path: &str, redactor: &mut Redactor) -> String {
    let function = frame.function.as_deref().unwrap_or_default();
    let is_installed = frame.module.is_none() && Origin::of(path, function) != Origin::Own;
    if is_installed { redactor.file(path) } else { redactor.file_name(path) }
}

fn timing(Timing { since, per_hour, last_rose, still_rising }: Timing) -> Timing {
    Timing { since, per_hour, last_rose, still_rising }
}

fn pool(pool: &Pool, redactor: &Redactor) -> Pool {
    let usage = |&Usage { time, in_use, reserved, rounding, for_graphs }: &Usage| Usage {
        time,
        in_use,
        reserved,
        rounding,
        for_graphs,
    };
    Pool {
        name: redactor.name(&pool.name),
        process: pool.process,
        device: pool.device,
        resource: pool.resource,
        usage: usage(&pool.usage),
        timeline: pool.timeline.iter().map(usage).collect(),
    }
}

fn breakdown(whole: &Breakdown, redactor: &Redactor) -> Breakdown {
    let memory = |Memory { parts: all, room, time }| Memory { parts: parts(all), room, time };
    let reading = |at: &Reading| Reading {
        time: at.time,
        calls: at.calls,
        host: parts(at.host),
        device: parts(at.device),
    };
    let reservation = |it: &Reservation| Reservation {
        bytes: it.bytes,
        stack: None,
        place: redactor.name(&it.place),
    };
    Breakdown {
        process: whole.process,
        started: whole.started,
        duration: whole.duration,
        host: memory(whole.host),
        device: memory(whole.device),
        workers: whole.workers,
        device_source: whole.device_source,
        outside_stack: None,
        outside_place: whole.outside_place.as_deref().map(|place| redactor.name(place)),
        reservations: whole.reservations.iter().map(reservation).collect(),
        timeline: whole.timeline.iter().map(reading).collect(),
    }
}

fn parts(parts: Parts) -> Parts {
    let Parts { rose, findings, pools, driver, outside, files, gputrack, unexplained } = parts;
    Parts { rose, findings, pools, driver, outside, files, gputrack, unexplained }
}
