//! Checks that the shim can safely be loaded, and has that done.

use super::RESTART;
use super::folder::Folder;
use super::modules::{Bytes, Modules};
use super::stub;
use super::target::{Target, explained, field};
use super::thread::{self, Stopped, ptrace};
use anyhow::{Context, Result, anyhow, bail, ensure};
use gputrack_ledger::files::{ATTACHED_SHIM, LOADER_ERROR};
use gputrack_ledger::seccomp::{self, Instruction};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::thread::sleep;
use std::time::{Duration, Instant};

const TO_FIND_A_THREAD: Duration = Duration::from_secs(10);
const TO_LOAD: Duration = Duration::from_secs(30);
const PTRACE_SECCOMP_GET_FILTER: u32 = 0x420c;

pub fn load(target: &Target, modules: &Modules) -> Result<()> {
    let memory = File::options().read(true).write(true).open(target.path("mem"));
    // It stands for the program that runs now, and fails once the process has called `exec`.
    let memory = memory.map_err(explained)?;
    ensure!(modules.has_gpu_library, "it has loaded no GPU library");
    ensure!(!modules.has_sanitizer, "it runs under a sanitizer or valgrind; {RESTART}");
    ensure!(is_x86_feature_detected!("xsave"), "this processor has no XSAVE; {RESTART}");
    let is_same = |library: &super::modules::Glibc| has(&memory, &library.head);
    ensure!(modules.glibc.iter().all(is_same), "its glibc has been replaced on disk; use sudo");
    check_threads(target)?;
    out_of_harms_way(|| {
        let folder = Folder::make(target)?;
        let loaded = start_loading(target, modules, &memory, &folder.inside)
            .and_then(|()| wait_for_shim(target, &folder));
        loaded.inspect_err(|_| folder.remove())
    })
}

fn has(memory: &File, Bytes { address, content }: &Bytes) -> bool {
    let mut found = vec![0; content.len()];
    memory.read_exact_at(&mut found, *address).is_ok() && found == *content
}

fn check_threads(target: &Target) -> Result<()> {
    let statuses = target.threads().into_iter().map(|it| target.text(&format!("task/{it}/status")));
    let statuses = Vec::from_iter(statuses.flatten());
    for status in &statuses {
        let (tracer, filters) = (field(status, "TracerPid"), |it| field(it, "Seccomp_filters"));
        ensure!(tracer == "0", "process {tracer} is tracing it; end that first");
        ensure!(!field(status, "State").starts_with('T'), "it is stopped; continue it first");
        ensure!(
            !field(status, "x86_Thread_features").contains("shstk"),
            "it has a shadow stack; {RESTART}"
        );
        ensure!(field(status, "Seccomp") != "1", "it is in seccomp's strict mode");
        ensure!(
            filters(status) == filters(&statuses[0]),
            "its threads have seccomp filters of their own; {RESTART}"
        );
    }
    Ok(())
}

/// Only root can read a filter, and only from outside any. In one container, all have the same.
fn check_filters(target: &Target, thread: &Stopped) -> Result<()> {
    let own = Target { pid: std::process::id() };
    let kind = |of: &Target| -> Result<_> {
        let status = of.text("status")?;
        Ok(["Seccomp", "Seccomp_filters"].map(|name| field(&status, name).to_owned()))
    };
    let its = kind(target)?;
    if its[0] != "2" || its == kind(&own)? {
        return Ok(());
    }
    for index in 0.. {
        let mut filter =
            [<Instruction as bytemuck::Zeroable>::zeroed(); libc::BPF_MAXINSNS as usize];
        // SAFETY: there is room for the longest filter.
        match unsafe {
            ptrace(PTRACE_SECCOMP_GET_FILTER, thread.id, index, filter.as_mut_ptr() as usize)
        } {
            Ok(length) => ensure!(
                (0..seccomp::NUMBERS)
                    .all(|call| !seccomp::outcomes(&filter[..length], call).may_kill),
                "its seccomp filter kills it for some system calls; {RESTART}"
            ),
            Err(error) if error.kind() == io::ErrorKind::NotFound => break,
            Err(_) => bail!(
                "its seccomp filter can't be read; attach from inside its container, or as root \
                 from outside any"
            ),
        }
    }
    Ok(())
}

/// Works in a process and a session of its own, which finishes though the command is killed. A
/// tracer's death alone would harm nothing, but could leave a file or a needless `EINTR` behind.
fn out_of_harms_way(work: impl FnOnce() -> Result<()>) -> Result<()> {
    let (reader, mut writer) = io::pipe()?;
    // SAFETY: the command has one thread, so the child can run any code.
    let child = unsafe { libc::fork() };
    ensure!(child >= 0, io::Error::last_os_error());
    if child == 0 {
        let _ = rustix::process::setsid();
        let result = work().inspect_err(|error| drop(write!(writer, "{error:#}")));
        std::process::exit(result.is_err().into());
    }
    drop(writer);
    let (error, mut status) = (io::read_to_string(reader)?, 0);
    // SAFETY: it only writes the status.
    unsafe { libc::waitpid(child, &mut status, 0) };
    ensure!(error.is_empty(), error);
    ensure!(status == 0, "the process that was attaching was killed");
    Ok(())
}

fn start_loading(target: &Target, modules: &Modules, memory: &File, folder: &str) -> Result<()> {
    let content = stub::assemble(modules, folder)?;
    let places = modules.glibc.iter().map(|library| &library.padding);
    let is_free = |it: &&Bytes| {
        has(memory, it) || has(memory, &Bytes { address: it.address, content: content.clone() })
    };
    let place = places.filter(|it| it.content.len() >= content.len()).find(is_free);
    let entry = place
        .with_context(|| format!("its glibc has no room for gputrack's code; {RESTART}"))?
        .address;

    let (deadline, mut are_filters_checked) = (Instant::now() + TO_FIND_A_THREAD, false);
    while Instant::now() < deadline {
        let mappings = target.mappings()?;
        for id in thread::candidates(target) {
            let Some(thread) = Stopped::new(target, id, deadline + TO_FIND_A_THREAD)? else {
                continue;
            };
            if !std::mem::replace(&mut are_filters_checked, true) {
                check_filters(target, &thread)?;
            }
            if thread.is_at_safe_point(modules, &mappings, memory) {
                memory.write_all_at(&content, entry).context("its code can't be written to")?;
                return Ok(thread.divert(entry, memory)?);
            }
        }
        sleep(Duration::from_millis(2));
    }
    bail!("none of its threads came to a point where that is safe; try again, or {RESTART}")
}

fn wait_for_shim(target: &Target, folder: &Folder) -> Result<()> {
    let deadline = Instant::now() + TO_LOAD;
    while folder.path().join(ATTACHED_SHIM).exists() {
        if let Ok(error) = fs::read_link(folder.path().join(LOADER_ERROR)) {
            bail!("its loader refused the shim ({}); {RESTART}", error.display());
        }
        Target::read(target.pid).map_err(|_| anyhow!("it ended meanwhile"))?;
        if Instant::now() > deadline {
            // The search for holders waits for the GIL, and the recording does not.
            return target.ledger().map(drop).context("it has not loaded the shim; try again");
        }
        sleep(Duration::from_millis(2));
    }
    Ok(())
}
