//! The `gputrack` command. All of it is in the library, where the fuzz targets can reach it.

fn main() -> std::process::ExitCode {
    gputrack_cli::main()
}
