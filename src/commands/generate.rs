//! `gputrack generate`, which is for packagers: the man pages and the shell completions.

use super::Cli;
use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, io};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The `share` folder of an install
    share: PathBuf,
}

pub fn execute(args: &Args) -> Result<ExitCode> {
    write(&args.share).with_context(|| format!("cannot write to {}", args.share.display()))?;
    Ok(ExitCode::SUCCESS)
}

fn write(share: &Path) -> io::Result<()> {
    let folder = |name| fs::create_dir_all(share.join(name)).map(|()| share.join(name));
    clap_mangen::generate_to(Cli::command(), folder("man/man1")?)?;
    for (shell, place, name) in [
        (Shell::Bash, "bash-completion/completions", "gputrack"),
        (Shell::Zsh, "zsh/site-functions", "_gputrack"),
        (Shell::Fish, "fish/vendor_completions.d", "gputrack.fish"),
    ] {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Cli::command(), "gputrack", &mut script);
        fs::write(folder(place)?.join(name), script)?;
    }
    Ok(())
}
