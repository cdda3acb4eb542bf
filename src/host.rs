//! The machine that the command runs on.

pub fn name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}
