//! The allow-list for what a document holds besides its report, under the rule of `fields`.

use super::fields::{self, Arguments};
use super::redactor::Redactor;
use gputrack_report::{Account, Document, Memory, Outside, Pool, Reading, Rise, Timing, Usage};

pub fn copy(document: &Document, arguments: Arguments, redactor: &mut Redactor) -> Document {
    let Document { report, timings, outside: entries, pools, account: whole, regions: _, last } =
        document;
    Document {
        report: fields::copy(report, arguments, redactor),
        timings: timings.iter().map(|(key, at)| (fields::key(key, redactor), timing(at))).collect(),
        outside: entries.iter().map(|each| outside(each, redactor)).collect(),
        pools: pools.iter().map(|each| pool(each, redactor)).collect(),
        account: whole.as_ref().map(|whole| account(whole, redactor)),
        regions: Default::default(),
        last: *last,
    }
}

fn timing(&Timing { since, per_hour, last_rose, still_rising }: &Timing) -> Timing {
    Timing { since, per_hour, last_rose, still_rising }
}

fn outside(entry: &Outside, redactor: &mut Redactor) -> Outside {
    Outside {
        verdict: entry.verdict,
        resource: entry.resource,
        bytes: entry.bytes,
        estimated: entry.estimated,
        timing: timing(&entry.timing),
        remedy: entry.remedy.as_deref().map(|sentence| redactor.name(sentence)),
        process: entry.process,
        regions: Vec::new(),
        stacks: entry.stacks.iter().map(|each| fields::stack(each, redactor)).collect(),
    }
}

fn pool(pool: &Pool, redactor: &Redactor) -> Pool {
    let usage = |&Usage { time, in_use, reserved }: &Usage| Usage { time, in_use, reserved };
    Pool {
        name: redactor.name(&pool.name),
        process: pool.process,
        device: pool.device,
        resource: pool.resource,
        usage: usage(&pool.usage),
        timeline: pool.timeline.iter().map(usage).collect(),
    }
}

fn account(account: &Account, redactor: &Redactor) -> Account {
    let memory = |memory: Memory| Memory { rise: rise(memory.rise), room: memory.room };
    let reading =
        |at: &Reading| Reading { time: at.time, host: rise(at.host), device: rise(at.device) };
    Account {
        process: account.process,
        started: account.started,
        duration: account.duration,
        host: memory(account.host),
        device: memory(account.device),
        device_source: account.device_source,
        outside_place: account.outside_place.as_deref().map(|place| redactor.name(place)),
        timeline: account.timeline.iter().map(reading).collect(),
    }
}

fn rise(rise: Rise) -> Rise {
    let Rise { rose, findings, pools, driver, outside, files, gputrack, unexplained } = rise;
    Rise { rose, findings, pools, driver, outside, files, gputrack, unexplained }
}
