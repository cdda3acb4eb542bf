//! libgputrack.so.
