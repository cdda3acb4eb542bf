//! `gputrack generate`, which is for packagers: the man pages and the shell completions.

use anyhow::{Context, Result};
use clap_complete::Shell;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, io};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The `share` folder of an install
    share: PathBuf,
}

pub fn execute(args: &Args, cli: &clap::Command) -> Result<ExitCode> {
    write(&args.share, cli).with_context(|| format!("cannot write to {}", args.share.display()))?;
    Ok(ExitCode::SUCCESS)
}

fn write(share: &Path, cli: &clap::Command) -> io::Result<()> {
    let folder = |name| fs::create_dir_all(share.join(name)).map(|()| share.join(name));
    clap_mangen::generate_to(cli.clone(), folder("man/man1")?)?;
    for (shell, place, name) in [
        (Shell::Bash, "bash-completion/completions", "gputrack"),
        (Shell::Zsh, "zsh/site-functions", "_gputrack"),
        (Shell::Fish, "fish/vendor_completions.d", "gputrack.fish"),
    ] {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut cli.clone(), "gputrack", &mut script);
        fs::write(folder(place)?.join(name), script)?;
    }
    Ok(())
}
