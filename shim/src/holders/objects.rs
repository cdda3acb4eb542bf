//! A paused interpreter's objects, and what their types say of them.

use crate::python::{Api, Objects, Paused, Visitor};
use crate::sys::pages::Reader;
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};
use std::ffi::c_int;

/// The fields of `PyTypeObject`, from the end of its header. No known version has moved one.
pub mod field {
    pub const NAME: usize = 8;
    pub const SIZE: usize = 16;
    pub const DEALLOC: usize = 32;
    pub const CALL: usize = 112;
    pub const BUFFER: usize = 144;
    pub const FLAGS: usize = 152;
    pub const TRAVERSE: usize = 168;
    pub const MEMBERS: usize = 224;
    pub const BASE: usize = 240;
    pub const DICT: usize = 248;
    pub const DICT_OFFSET: usize = 272;
}

const MANAGED_DICT: usize = 1 << 4;
const HEAP_TYPE: usize = 1 << 9;
const HAS_GC: usize = 1 << 14;
const TYPE_SUBCLASS: usize = 1 << 31;

/// A live object of the paused interpreter.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Object(usize);

impl Object {
    /// # Safety
    /// The paused interpreter must have a reference to an object there.
    pub unsafe fn at(address: usize) -> Self {
        Self(address)
    }

    pub fn address(self) -> usize {
        self.0
    }
}

#[derive(Clone, Copy, PartialEq)]
#[rustfmt::skip]
pub enum Kind {
    Integer, List, Tuple, String, Dict, Exception, Type,
    Module, Function, Frame, Generator, Cell, Traceback, Cache, Collection,
    /// It is part of CPython, and points to memory of its own.
    Buffer,
    Numpy, Torch, Cupy, Jax,
    Other,
}

/// CPython marks the subclasses of these with a bit of their flags.
#[rustfmt::skip]
const FLAGGED: [(u32, Kind); 7] = [
    (24, Kind::Integer), (25, Kind::List), (26, Kind::Tuple), (28, Kind::String), (29, Kind::Dict),
    (30, Kind::Exception), (31, Kind::Type),
];

#[rustfmt::skip]
const NAMED: &[(&str, Kind)] = &[
    ("module", Kind::Module), ("function", Kind::Function), ("frame", Kind::Frame),
    ("generator", Kind::Generator), ("coroutine", Kind::Generator), ("async_generator", Kind::Generator),
    ("cell", Kind::Cell), ("traceback", Kind::Traceback), ("functools._lru_cache_wrapper", Kind::Cache),
    ("set", Kind::Collection), ("frozenset", Kind::Collection), ("collections.deque", Kind::Collection),
    ("bytearray", Kind::Buffer), ("_ctypes._CData", Kind::Buffer),
    ("numpy.ndarray", Kind::Numpy), ("torch._C.TensorBase", Kind::Torch), ("torch._C._TensorBase", Kind::Torch),
    ("cupy._core.core._ndarray_base", Kind::Cupy), ("cupy._core.core.ndarray", Kind::Cupy),
    ("jaxlib._jax.ArrayImpl", Kind::Jax), ("jaxlib.xla_extension.ArrayImpl", Kind::Jax),
];

type Traverse = unsafe extern "C" fn(usize, Visitor, usize) -> c_int;

#[derive(Clone, Copy)]
pub struct Type {
    pub address: usize,
    pub kind: Kind,
    pub flags: usize,
    /// Of its objects.
    pub size: usize,
    /// Whether its objects have fields that Python knows nothing of.
    pub is_native: bool,
    pub is_callable: bool,
    traverse: Option<Traverse>,
}

impl Type {
    pub fn is_leaf(&self) -> bool {
        self.traverse.is_none() && !self.is_native
    }

    /// From 3.11 on, the dictionary of most objects is among the words before them.
    pub fn has_dict_before(&self) -> bool {
        self.flags & MANAGED_DICT != 0
    }

    /// Whether a `class` statement could have made it.
    pub fn is_class(&self) -> bool {
        self.flags & HEAP_TYPE != 0 && !self.is_native
    }
}

pub struct Heap<'a> {
    pub paused: &'a Paused,
    pub api: &'a Api,
    /// The size of `PyObject`.
    pub header: usize,
    /// The dictionary of all modules.
    pub modules: Object,
    /// The address of `type`, which is the type of every metaclass.
    type_of_types: Option<usize>,
    memory: Reader,
    types: RefCell<FxHashMap<usize, Type>>,
    last: Cell<Option<Type>>,
}

impl<'a> Heap<'a> {
    pub fn of(paused: &'a Paused) -> Self {
        // SAFETY: it is given only live objects and what they own, which nothing frees during the pause.
        let memory = unsafe { Reader::of_memory_that_stays() };
        let (header, types) = (paused.python.layout.objects.header, RefCell::default());
        // SAFETY: an interpreter that is not shutting down has its dictionary of modules.
        let modules = unsafe { Object::at((paused.api.modules)()) };
        let type_of = |at: usize| memory.read(at + header - 8);
        let type_of_types = type_of(modules.0).and_then(type_of);
        Self {
            paused,
            api: paused.api,
            header,
            modules,
            type_of_types,
            memory,
            types,
            last: Cell::new(None),
        }
    }

    pub fn objects(&self) -> Objects<'_> {
        Objects { python: self.paused.python, memory: &self.memory }
    }

    pub fn word(&self, address: usize) -> Option<usize> {
        self.memory.read(address)
    }

    /// The word that lies so many bytes after an object's header.
    pub fn field(&self, object: usize, offset: usize) -> Option<usize> {
        self.word(object.checked_add(self.header + offset)?)
    }

    /// The words of an object's own fields.
    pub fn words(&self, object: Object, kind: &Type) -> impl Iterator<Item = usize> {
        let fields = (object.0 + self.header..object.0 + (kind.size.min(512) & !7)).step_by(8);
        // SAFETY: an object is as large as its type says. Other threads may store to its native fields.
        fields.map(|at| unsafe { (at as *const usize).read_volatile() })
    }

    pub fn text(&self, address: usize) -> String {
        String::from_utf8_lossy(&self.memory.c_string(address, 100)).into_owned()
    }

    pub fn string(&self, object: usize) -> Option<String> {
        self.objects().string(object, 1000)
    }

    /// With the module, if it is an extension's.
    pub fn name_of_type(&self, address: usize) -> String {
        self.field(address, field::NAME).map(|name| self.text(name)).unwrap_or_default()
    }

    pub fn short_name(&self, object: Object) -> String {
        let name = self.name_of_type(self.type_of(object).address);
        name.rsplit('.').next().unwrap_or_default().to_owned()
    }

    /// The type's address, if a word points to something that has the header of an object. Only a real
    /// type will do, since its bases are followed. `read` must be safe for wherever the word may lead.
    pub fn type_at(&self, word: usize, read: impl Fn(usize) -> Option<usize>) -> Option<usize> {
        let type_of = |at: usize| read(at.checked_add(self.header - 8)?);
        let kind = type_of(word).filter(|_| word.is_multiple_of(8))?;
        let metaclass = type_of(kind).filter(|&it| type_of(it) == self.type_of_types)?;
        (read(metaclass.checked_add(self.header + field::FLAGS)?)? & TYPE_SUBCLASS != 0)
            .then_some(kind)
    }

    /// A type and its bases, in order.
    pub fn bases(&self, address: usize) -> impl Iterator<Item = usize> {
        let base = |&address: &usize| self.field(address, field::BASE).filter(|&base| base != 0);
        std::iter::successors(Some(address), base)
    }

    #[inline]
    pub fn type_of(&self, object: Object) -> Type {
        // SAFETY: each object's header ends with its type.
        let address = unsafe { ((object.0 + self.header - 8) as *const usize).read() };
        self.last.get().filter(|last| last.address == address).unwrap_or_else(|| {
            let mut types = self.types.borrow_mut();
            let found = *types.entry(address).or_insert_with(|| self.examine(address));
            self.last.set(Some(found));
            found
        })
    }

    #[cold]
    fn examine(&self, address: usize) -> Type {
        let field = |address, offset| self.field(address, offset).unwrap_or(0);
        let is_extensions = |base| !self.api.span.contains(&field(base, field::DEALLOC));
        let named = |base| {
            let name = self.name_of_type(base);
            // A program can call a class of its own anything, but that name has no dot.
            let is_genuine = field(base, field::FLAGS) & HEAP_TYPE == 0 || name.contains('.');
            NAMED.iter().find(|row| is_genuine && row.0 == name).map(|row| row.1)
        };
        let flags = field(address, field::FLAGS);
        let flagged = FLAGGED.iter().find(|row| flags >> row.0 & 1 != 0).map(|row| row.1);
        let kind = flagged.or_else(|| self.bases(address).find_map(named)).unwrap_or(Kind::Other);
        let is_native = match kind {
            Kind::Buffer | Kind::Jax => true,
            Kind::Other | Kind::Numpy | Kind::Torch | Kind::Cupy => {
                self.bases(address).any(is_extensions)
            }
            _ => false,
        };
        let traverse = if flags & HAS_GC == 0 { 0 } else { field(address, field::TRAVERSE) };
        // SAFETY: it is null, or a function with that signature.
        let traverse = unsafe { std::mem::transmute::<usize, Option<Traverse>>(traverse) };
        let (size, is_callable) = (field(address, field::SIZE), field(address, field::CALL) != 0);
        Type { address, kind, flags, size, is_native, is_callable, traverse }
    }

    /// Visits what an object refers to, as the garbage collector would.
    #[inline]
    pub fn each_referent<F: FnMut(Object)>(&self, object: Object, kind: &Type, mut visit: F) {
        extern "C" fn forward<F: FnMut(Object)>(referent: usize, visit: usize) -> c_int {
            // SAFETY: it is the address of `visit` below, and a traversal passes null or an object.
            (referent != 0).then(|| unsafe { (*(visit as *mut F))(Object(referent)) });
            0
        }
        // The collector leaves out objects that are being made, and plain containers of leaves.
        let is_plain = matches!(kind.kind, Kind::Dict | Kind::Tuple) && kind.flags & HEAP_TYPE == 0;
        // SAFETY: the object is alive and whole, and the interpreter is paused.
        unsafe {
            if let Some(traverse) = kind.traverse
                && (is_plain || (self.api.is_tracked)(object.0) != 0)
            {
                traverse(object.0, forward::<F>, &raw mut visit as usize);
            }
        }
    }

    /// None for anything but a dictionary.
    pub fn items(&self, dict: Object) -> impl Iterator<Item = (Object, Object)> {
        let (mut position, mut key, mut value) = (0, 0, 0);
        // SAFETY: the function checks the object's type, and gives references that the dictionary has.
        std::iter::from_fn(move || unsafe {
            let has_more = (self.api.dict_next)(dict.0, &mut position, &mut key, &mut value) != 0;
            has_more.then_some((Object(key), Object(value)))
        })
    }

    /// The text under a name that a namespace gets early on, such as `__file__`.
    pub fn early_text(&self, dict: Object, name: &str) -> Option<String> {
        let is_it = |key: Object| {
            self.objects().length(key.0) == Some(name.len())
                && self.string(key.0).is_some_and(|key| key == name)
        };
        self.string(self.items(dict).take(16).find(|item| is_it(item.0))?.1.0)
    }

    /// The dictionary that a module, a class or an older object has in a field of its own.
    pub fn namespace(&self, object: Object) -> Option<Object> {
        let offset = self.field(self.type_of(object).address, field::DICT_OFFSET)?;
        let dict = self.word(object.0.checked_add(offset).filter(|_| offset as isize > 0)?)?;
        (dict != 0).then_some(Object(dict))
    }

    pub fn integer(&self, object: Object) -> Option<i64> {
        let mut overflow = 0;
        (self.type_of(object).kind == Kind::Integer)
            // SAFETY: for an integer it calls nothing, and raises nothing.
            .then(|| unsafe { (self.api.as_integer)(object.0, &mut overflow) })
            .filter(|_| overflow == 0)
    }
}
