//! Where the common kinds of array keep their memory, their shape and their type of element.
//!
//! The offsets are those of NumPy's `ndarraytypes.h`, and of PyTorch's `TensorImpl.h`, `StorageImpl.h`
//! and `variable.h`. Where a release has others, the words that are read match nothing.

use super::memory::{Memory, is_pointer};
use super::native::Native;
use super::objects::{Heap, Kind, Object, Type};
use super::targets::{Targets, Way};

mod numpy {
    pub const DATA: usize = 0;
    pub const RANK: usize = 8;
    pub const SHAPE: usize = 16;
    pub const BASE: usize = 32;
    pub const DTYPE: usize = 40;
}

mod torch {
    pub const STORAGE: usize = 16;
    pub const AUTOGRAD: usize = 24;
    /// In the storage.
    pub const DATA: usize = 16;
    pub const DEVICE: usize = 40;
    pub const BYTES: usize = 48;
    /// In autograd's part.
    pub const GRAD: usize = 40;
    pub const GRAD_FN: usize = 48;
    /// The rank is at one of these places, and up to five sizes follow it.
    pub const RANKS: [usize; 3] = [56, 64, 72];
    /// From the rank.
    pub const ELEMENTS: usize = 96;
    pub const DTYPE: usize = 104;
    /// In the order of `ScalarType`.
    pub const DTYPES: &str = "uint8 int8 int16 int32 int64 float16 float32 float64 complex32 complex64 \
        complex128 bool qint8 quint8 qint32 bfloat16";
}

const HIGHEST_RANK: usize = 32;

pub struct Array {
    pub dtype: String,
    pub shape: Vec<u64>,
}

/// Meets the targets that an extension's object holds, and has `native` search for others from
/// there. It gives the object that a NumPy array is a view of, which the collector does not know of.
pub fn look_into(
    heap: &Heap,
    (object, node): (Object, u32),
    kind: &Type,
    targets: &mut Targets,
    native: &mut Native,
) -> Option<Object> {
    let mut meet = |address| targets.meet(address, node, Way::Direct);
    match kind.kind {
        Kind::Numpy => return ndarray(heap, object, &mut meet),
        Kind::Torch => _ = tensor(tensor_of(heap, object)?, node, Way::Direct, targets, native),
        Kind::Cupy => {
            let words = heap.words(object, kind);
            let pointer = first_of_type(heap, &native.memory, words, ".MemoryPointer")?;
            (0..4).filter_map(|index| heap.field(pointer, 8 * index)).for_each(meet);
        }
        _ => heap.words(object, kind).for_each(meet),
    }
    if !kind.is_callable && kind.kind != Kind::Cupy {
        native.add_object(object.address(), node, kind.address, kind.size);
    }
    None
}

/// The first of these words that points to an object whose type, or a base of it, has such a name. The
/// others point to native memory, whose contents may lead anywhere.
fn first_of_type(
    heap: &Heap,
    memory: &Memory,
    words: impl Iterator<Item = usize>,
    ending: &str,
) -> Option<usize> {
    let is_it = |kind| heap.bases(kind).any(|it| heap.name_of_type(it).ends_with(ending));
    let mut pointers = words.filter(|&word| is_pointer(word));
    pointers.find(|&it| heap.type_at(it, |at| memory.word(at)).is_some_and(is_it))
}

/// All the memory that an array keeps, which its views share.
pub struct Storage {
    pub api: &'static str,
    /// None on the host.
    pub device: Option<u32>,
    pub address: usize,
    pub size: u64,
}

pub fn storage(heap: &Heap, memory: &Memory, object: Object) -> Option<Storage> {
    let kind = heap.type_of(object);
    let (api, device, address, size) = match kind.kind {
        Kind::Torch => {
            let storage = memory.pointer(tensor_of(heap, object)?, torch::STORAGE)?;
            let [kind, index, ..] = memory.word(storage + torch::DEVICE)?.to_le_bytes();
            let (data, size) =
                (memory.word(storage + torch::DATA)?, memory.word(storage + torch::BYTES)?);
            ("torch.Tensor", (kind != 0).then_some(index.into()), data, size as u64)
        }
        Kind::Cupy => {
            let pointer = first_of_type(heap, memory, heap.words(object, &kind), ".MemoryPointer")?;
            let fields = (0..4).filter_map(|index| heap.field(pointer, 8 * index));
            let block = first_of_type(heap, memory, fields, ".BaseMemory")?;
            let [start, size, device] = [0, 8, 16].map(|offset| heap.field(block, offset));
            ("cupy.ndarray", Some(device? as u32), start?, size? as u64)
        }
        Kind::Numpy => {
            let mut owner = object;
            while let base @ 1.. = heap.field(owner.address(), numpy::BASE)? {
                // SAFETY: an array has a reference to its base.
                owner = Some(unsafe { Object::at(base) })
                    .filter(|&it| heap.type_of(it).kind == Kind::Numpy)?;
            }
            let data = heap.field(owner.address(), numpy::DATA)?;
            ("numpy.ndarray", None, data, Array::of(heap, memory, owner)?.bytes()?)
        }
        _ => return None,
    };
    // A tensor on the meta device has no address, and a symbolic one no size.
    (address != 0 && (1..1 << 48).contains(&size)).then_some(Storage { api, device, address, size })
}

fn ndarray(heap: &Heap, mut array: Object, meet: &mut impl FnMut(usize)) -> Option<Object> {
    loop {
        let kind = heap.type_of(array);
        if kind.kind != Kind::Numpy {
            return Some(array);
        }
        let mut fields = heap.words(array, &kind);
        let data = fields.nth(numpy::DATA / 8)?;
        match fields.nth((numpy::BASE - numpy::DATA) / 8 - 1)? {
            0 => break meet(data),
            // SAFETY: an array has a reference to its base.
            base => array = unsafe { Object::at(base) },
        }
    }
    None
}

/// Before 2.10, a flag comes first.
fn tensor_of(heap: &Heap, object: Object) -> Option<usize> {
    heap.words(object, &heap.type_of(object)).take(2).find(|&word| is_pointer(word))
}

fn tensor(
    at: usize,
    node: u32,
    way: Way,
    targets: &mut Targets,
    native: &mut Native,
) -> Option<()> {
    let memory = &native.memory;
    let (storage, autograd) =
        (memory.pointer(at, torch::STORAGE), memory.pointer(at, torch::AUTOGRAD));
    let data = storage.and_then(|storage| memory.pointer(storage, torch::DATA));
    let parts = [Some(at), storage, data, autograd].into_iter().flatten();
    parts.for_each(|address| targets.meet(address, node, way));
    let [grad, grad_fn] =
        [torch::GRAD, torch::GRAD_FN].map(|field| memory.pointer(autograd?, field));
    // A gradient can lead back to its tensor.
    (way == Way::Direct).then_some(())?;
    grad.and_then(|grad| tensor(grad, node, Way::Gradient, targets, native));
    super::graph::follow(grad_fn?, node, targets, native)
}

fn first_vector(words: impl Iterator<Item = usize>, most: usize) -> Option<std::ops::Range<usize>> {
    let words: Vec<_> = words.collect();
    words.windows(3).find_map(|three| Memory::vector([three[0], three[1], three[2]], most))
}

impl Array {
    pub fn of(heap: &Heap, memory: &Memory, object: Object) -> Option<Self> {
        let (kind, at) = (heap.type_of(object), object.address());
        let sizes = |start: usize, rank: usize| -> Option<Vec<u64>> {
            (rank <= HIGHEST_RANK).then_some(())?;
            (0..rank).map(|index| Some(memory.word(start + 8 * index)? as u64)).collect()
        };
        // A NumPy dtype begins with the type of its scalars.
        let name =
            |dtype| Some(heap.name_of_type(heap.field(dtype, 0)?).rsplit('.').next()?.into());
        match kind.kind {
            Kind::Numpy => {
                let rank = heap.field(at, numpy::RANK)? as u32 as usize;
                let shape = sizes(heap.field(at, numpy::SHAPE)?, rank)?;
                Some(Self { dtype: name(heap.field(at, numpy::DTYPE)?)?, shape })
            }
            Kind::Torch => {
                let tensor = tensor_of(heap, object)?;
                torch::RANKS.into_iter().map(|offset| tensor + offset).find_map(|rank| {
                    let shape = sizes(rank + 8, memory.word(rank).filter(|&rank| rank <= 5)?)?;
                    (elements(&shape) == memory.word(rank + torch::ELEMENTS)? as u64)
                        .then_some(())?;
                    let index = memory.word(rank + torch::DTYPE)? as u16;
                    Some(Self {
                        dtype: torch::DTYPES.split_whitespace().nth(index.into())?.into(),
                        shape,
                    })
                })
            }
            Kind::Cupy | Kind::Jax => {
                let dtype = first_of_type(heap, memory, heap.words(object, &kind), "numpy.dtype")?;
                let shape = first_vector(heap.words(object, &kind), 8 * HIGHEST_RANK);
                let shape = shape.map_or(Some(Vec::new()), |it| sizes(it.start, it.len() / 8))?;
                Some(Self { dtype: name(dtype)?, shape })
            }
            _ => None,
        }
    }

    /// None for a type of element whose name does not give its size.
    pub fn bytes(&self) -> Option<u64> {
        let digits = self.dtype.trim_start_matches(char::is_alphabetic);
        let bits = if self.dtype == "bool" { 8 } else { digits.parse().ok()? };
        Some(elements(&self.shape).saturating_mul(bits) / 8)
    }
}

fn elements(shape: &[u64]) -> u64 {
    shape.iter().fold(1, |product, &size| product.saturating_mul(size))
}
