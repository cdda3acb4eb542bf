//! How many bytes a creating call asked for.

use super::arguments::{arg, arg32, field, field32};
use crate::handles::Call;

/// Numbers are argument positions.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Size {
    Arg(u8),
    Arg32(u8),
    /// An argument that counts elements of this many bytes.
    Elements(u8, u8),
    /// The product of two 32-bit arguments.
    Product32(u8, u8),
    /// The 64-bit field at this offset of the structure that the argument points to.
    Field(u8, u8),
    /// `cudaMallocPitch`: the pitch that came back, times the height.
    Pitch,
    Pitch32,
    /// `nppiMalloc`: the step that came back, times the height.
    Step,
    /// `cudaMalloc3D`.
    Pitch3D,
    /// `cudaMallocArray`.
    RuntimeArray,
    /// `cudaMalloc3DArray`.
    RuntimeArray3D,
    /// `cudaMallocMipmappedArray`.
    RuntimeMipmap,
    /// `cuArrayCreate`.
    DriverArray,
    /// `cuArray3DCreate`.
    DriverArray3D,
    /// `cuMipmappedArrayCreate`.
    DriverMipmap,
    /// The flags are in this argument, and the size in the next.
    ClBuffer(u8),
    /// The flags are in this argument, then come the format and the description.
    ClImage(u8),
    /// `clCreateImage2D` and `clCreateImage3D`, with this many dimensions.
    ClOldImage(u8),
}

/// x86-64 copies a `cudaExtent` to the stack, where it takes no register. AArch64 passes a pointer.
const EXTENT_ON_STACK: bool = cfg!(target_arch = "x86_64");
const CL_MEM_USE_HOST_PTR: u64 = 1 << 3;
const ARRAY_LAYERED_OR_CUBEMAP: u32 = 0x01 | 0x04;
const ARRAY_SPARSE_OR_DEFERRED: u32 = 0x40 | 0x80;

impl Size {
    /// Read after a successful call. None where the object has no memory of its own, or its
    /// format is unknown.
    pub fn read(self, call: &impl Call) -> Option<u64> {
        let wide = |position| arg(call, position);
        let narrow = |position| arg32(call, position);
        let field = |position, offset| field(call, position, offset);
        let field32 = |position, offset| field32(call, position, offset);
        let owns_memory = |flags| (wide(flags) & CL_MEM_USE_HOST_PTR == 0).then_some(());
        let after_extent = if EXTENT_ON_STACK { 3 } else { 4 };
        match self {
            Self::Arg(size) => Some(wide(size)),
            Self::Arg32(size) => Some(narrow(size).into()),
            Self::Elements(count, bytes) => product([wide(count), bytes.into()]),
            Self::Product32(a, b) => product([narrow(a).into(), narrow(b).into()]),
            Self::Field(position, offset) => field(position, offset.into()),
            Self::Pitch => product([field(2, 0)?, wide(4)]),
            Self::Pitch32 => product([field32(2, 0)?.into(), narrow(4).into()]),
            Self::Step => product([field32(3, 0)?.into(), narrow(2).into()]),
            Self::Pitch3D => {
                let [_, height, depth] = extent(call, 2)?;
                product([field(1, 8)?, height, depth])
            }
            Self::RuntimeArray => array(channel_bytes(call)?, [wide(3), wide(4), 0], 1, narrow(5)),
            Self::RuntimeArray3D => {
                array(channel_bytes(call)?, extent(call, 3)?, 1, narrow(after_extent))
            }
            Self::RuntimeMipmap => {
                let (levels, flags) = (narrow(after_extent), narrow(after_extent + 1));
                array(channel_bytes(call)?, extent(call, 3)?, levels, flags)
            }
            Self::DriverArray => {
                array(format_bytes(call, 16)?, [field(2, 0)?, field(2, 8)?, 0], 1, 0)
            }
            Self::DriverArray3D | Self::DriverMipmap => {
                let levels = if matches!(self, Self::DriverMipmap) { narrow(3) } else { 1 };
                array(format_bytes(call, 24)?, triple(call, 2)?, levels, field32(2, 32)?)
            }
            Self::ClBuffer(flags) => owns_memory(flags).map(|()| wide(flags + 1)),
            Self::ClImage(flags) => {
                owns_memory(flags)?;
                product([pixel_bytes(call, flags + 1)?, pixels(call, flags + 2)?])
            }
            Self::ClOldImage(dimensions) => {
                owns_memory(2)?;
                let depth = if dimensions == 3 { wide(6) } else { 1 };
                product([pixel_bytes(call, 3)?, wide(4), wide(5), depth])
            }
        }
    }
}

fn product<const N: usize>(factors: [u64; N]) -> Option<u64> {
    factors.into_iter().try_fold(1, u64::checked_mul)
}

fn triple(call: &impl Call, position: u8) -> Option<[u64; 3]> {
    Some([field(call, position, 0)?, field(call, position, 8)?, field(call, position, 16)?])
}

/// A `cudaExtent` that the prototype has in this position.
fn extent(call: &impl Call, position: u8) -> Option<[u64; 3]> {
    if EXTENT_ON_STACK {
        Some([7, 8, 9].map(|word| arg(call, word)))
    } else {
        triple(call, position)
    }
}

/// An unused dimension is given as 0. Each mipmap level halves the others, but not layers.
fn array(element: u64, extent: [u64; 3], levels: u32, flags: u32) -> Option<u64> {
    if flags & ARRAY_SPARSE_OR_DEFERRED != 0 {
        return None;
    }
    let [width, height, depth] = extent;
    let layered = flags & ARRAY_LAYERED_OR_CUBEMAP != 0;
    let longest = width.max(height).max(if layered { 0 } else { depth });
    (0..levels.clamp(1, longest.checked_ilog2()? + 1)).try_fold(0, |sum: u64, level| {
        let depth = if layered { depth } else { depth >> level };
        let [x, y, z] = [width >> level, height >> level, depth].map(|side| side.max(1));
        sum.checked_add(product([element, x, y, z])?)
    })
}

/// The `cudaChannelFormatDesc` in argument 2 starts with the bits of four channels.
fn channel_bytes(call: &impl Call) -> Option<u64> {
    let bits = [0, 4, 8, 12].into_iter().map(|offset| field32(call, 2, offset).map(u64::from));
    Some(bits.sum::<Option<u64>>()? / 8)
}

/// Argument 2 has a `CUarray_format` at this offset, and then the number of channels.
fn format_bytes(call: &impl Call, offset: u64) -> Option<u64> {
    let channel = match field32(call, 2, offset)? {
        0x01 | 0x08 => 1,
        0x02 | 0x09 | 0x10 => 2,
        0x03 | 0x0a | 0x20 => 4,
        _ => return None,
    };
    Some(channel * u64::from(field32(call, 2, offset + 4)?))
}

/// From a `cl_image_format`: a channel order and a channel type.
fn pixel_bytes(call: &impl Call, format: u8) -> Option<u64> {
    let channels = match field32(call, format, 0)? {
        0x10B0 | 0x10B1 | 0x10B8 | 0x10B9 | 0x10BD => 1, // R, A, intensity, luminance, depth
        0x10B2 | 0x10B3 | 0x10BA => 2,                   // RG, RA, Rx
        0x10B4 | 0x10BB | 0x10BF => 3,                   // RGB, RGx, sRGB
        0x10B5..=0x10B7 | 0x10BC | 0x10C0..=0x10C3 => 4, // RGBA in any order, RGBx
        _ => return None,
    };
    match field32(call, format, 4)? {
        0x10D4 | 0x10D5 => Some(2), // packed in a short
        0x10D6 | 0x10E0 => Some(4), // packed in an int
        0x10D0 | 0x10D2 | 0x10D7 | 0x10DA => Some(channels),
        0x10D1 | 0x10D3 | 0x10D8 | 0x10DB | 0x10DD => Some(channels * 2),
        0x10D9 | 0x10DC | 0x10DE => Some(channels * 4),
        _ => None,
    }
}

/// From a `cl_image_desc`. An image over another memory object has no pixels of its own.
fn pixels(call: &impl Call, description: u8) -> Option<u64> {
    let [width, height, depth, layers, parent] =
        [8, 16, 24, 32, 64].map(|offset| field(call, description, offset));
    if parent? != 0 {
        return None;
    }
    match field32(call, description, 0)? {
        0x10F1 => product([width?, height?]),          // 2D
        0x10F2 => product([width?, height?, depth?]),  // 3D
        0x10F3 => product([width?, height?, layers?]), // 2D array
        0x10F4 => width,                               // 1D
        0x10F5 => product([width?, layers?]),          // 1D array
        _ => None,
    }
}
