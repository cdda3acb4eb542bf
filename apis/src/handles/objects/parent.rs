//! Names the context, or other parent, with which an object ends.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Platform {
    Cuda,
    Hip,
}

/// A context or other parent, as the objects that end with it know it. Unlike the parent's value,
/// it is not reused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ParentId(u32);

impl ParentId {
    pub const NONE: Self = Self(0);
    const PRIMARY: u32 = 1 << 31;

    pub(crate) fn primary(platform: Platform, device: u32) -> Self {
        Self(Self::PRIMARY | (platform as u32) << 16 | device & 0xffff)
    }

    /// The next ID for a parent other than a primary context. They wrap around, and skip `NONE`.
    pub fn next(self) -> Self {
        Self(self.0 % (Self::PRIMARY - 1) + 1)
    }

    pub fn number(self) -> u32 {
        self.0
    }

    /// Only a primary context's is known.
    pub fn device(self) -> Option<u32> {
        self.is_primary().then_some(self.0 & 0xffff)
    }

    pub fn is_primary(self) -> bool {
        self.0 & Self::PRIMARY != 0
    }
}
