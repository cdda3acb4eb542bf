//! Gets the shim into a process that was started without it.
//!
//! [`target`] reads what `/proc` says of the process, and [`modules`] what it has loaded. Whatever
//! can refuse comes before the first change. [`folder`] then puts the shim where the process can
//! load it. [`thread`] borrows one of its threads at a safe point, and has it run the [`stub`], which
//! starts a thread for the loading and goes back. Nothing needs the command after that.

mod target;

#[cfg(target_arch = "x86_64")]
mod folder;
#[cfg(target_arch = "x86_64")]
mod load;
mod modules;
#[cfg(target_arch = "x86_64")]
mod stub;
#[cfg(target_arch = "x86_64")]
mod thread;

use anyhow::{Context, Result};
use modules::Modules;
use std::fs::File;
use target::Target;

#[cfg(not(target_arch = "x86_64"))]
mod load {
    pub fn load(_: &super::Target, _: &super::Modules) -> anyhow::Result<()> {
        anyhow::bail!("only on x86-64 can gputrack be loaded into it; {}", super::RESTART)
    }
}

const RESTART: &str = "start it with `gputrack run --standby`, and attach then only wakes it";

pub struct Attached {
    pub ledger: File,
    /// False if the process had the shim already.
    pub is_new: bool,
}

pub fn attach(pid: u32) -> Result<Attached> {
    let target = Target::read(pid)?;
    let modules = Modules::of(&target)?;
    if !modules.has_shim {
        load::load(&target, &modules)?;
    }
    let why = "it has gputrack's shim but no ledger, as before its first GPU call; try again later";
    Ok(Attached { ledger: target.ledger().context(why)?, is_new: !modules.has_shim })
}
