//! The leak checkers for which rules can be written.

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Tool {
    Valgrind,
    /// LeakSanitizer, alone or inside AddressSanitizer
    Lsan,
}
