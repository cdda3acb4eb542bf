//! Follows the blocks that a framework's pool hands out: PyTorch's [`tensors`].

pub mod runs;
pub mod tensors;
