//! The vocabulary of the table: kinds of object, and what a function can do to them.
//!
//! Positions count integer-class arguments from 1, as [`Call::arg`] does.

use super::arguments::{arg, arg32};
use super::parent::Platform;
use super::size::Size;
use super::{Call, HandleType};
use crate::report::Resource;

/// A kind of object. Each is a `static`, whose address tells it from the others.
#[derive(Debug)]
pub(super) struct Kind {
    /// None for plain memory, which is counted in bytes only.
    pub handle: Option<HandleType>,
    /// The kind whose release function also takes this one.
    pub released_as: Option<&'static Kind>,
    pub life: Life,
    pub form: Form,
}

/// What ends an object's life, besides its own release.
#[derive(Clone, Copy, Debug)]
pub(super) enum Life {
    Own,
    /// The context that was current when it was made.
    Context(Platform),
    /// As `Context` if a library made it: the runtime may drop those on a reset, by private means.
    ContextIfInternal(Platform),
    /// Nothing, but its release ends the objects made within it.
    Parent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// 64 bits, unique in the process. Zero is no object.
    Pointer,
    /// 32 bits, unique in one copy of a library. Zero is an object.
    Int,
    /// 64 bits, unique in one copy of a library. Zero is no object.
    Serial,
}

impl Kind {
    pub const fn handle(name: &'static str) -> Self {
        Self { handle: Some(HandleType { name }), ..Self::memory() }
    }
    pub const fn memory() -> Self {
        Self { handle: None, released_as: None, life: Life::Own, form: Form::Pointer }
    }
    pub const fn released_as(self, kind: &'static Kind) -> Self {
        Self { released_as: Some(kind), ..self }
    }
    pub const fn life(self, life: Life) -> Self {
        Self { life, ..self }
    }
    pub const fn form(self, form: Form) -> Self {
        Self { form, ..self }
    }
    /// The kind under which this one's values are filed.
    pub fn namespace(&'static self) -> &'static Kind {
        self.released_as.unwrap_or(self)
    }
}

/// Where a call has an object's value.
#[derive(Clone, Copy, Debug)]
pub(super) enum Place {
    Returned,
    Arg(u8),
    /// The argument points to it.
    At(u8),
    /// The 32-bit ABI of the driver's oldest functions.
    Arg32(u8),
    At32(u8),
}

impl Place {
    /// None for a null or unreadable object.
    #[inline]
    pub fn read(self, form: Form, call: &impl Call, result: u64) -> Option<u64> {
        let pointer = |position| Some(arg(call, position)).filter(|&address| address != 0);
        let value = match (self, form) {
            (Self::Returned, _) => result,
            (Self::Arg32(n), _) | (Self::Arg(n), Form::Int) => arg32(call, n).into(),
            (Self::At32(n), _) | (Self::At(n), Form::Int) => call.read_u32(pointer(n)?)?.into(),
            (Self::Arg(n), _) => arg(call, n),
            (Self::At(n), _) => call.read_u64(pointer(n)?)?,
        };
        (value != 0 || form == Form::Int).then_some(value)
    }
}

/// How a function says that it worked.
#[derive(Clone, Copy, Debug)]
pub(super) enum Success {
    Zero,
    /// Zero, or one other status that means the same here.
    ZeroOr(u32),
    NotNegative,
    NotNull,
    /// It returns nothing.
    Always,
}

impl Success {
    pub fn is(self, result: u64) -> bool {
        match self {
            Self::Zero => result as u32 == 0,
            Self::ZeroOr(status) => result as u32 == 0 || result as u32 == status,
            Self::NotNegative => result as i32 >= 0,
            Self::NotNull => result != 0,
            Self::Always => true,
        }
    }
}

/// What sets one creating function apart from the usual.
#[derive(Clone, Copy, Debug)]
pub(super) enum Quirk {
    None,
    /// It fills an array, whose length is this argument.
    Array(u8),
    /// It fills an array, and this optional argument receives the length.
    ArrayCountedAt(u8),
    /// It may answer with a live object, which it then retains.
    Counted,
    /// As `Counted` if the properties in this argument ask for OpenCL's default device queue.
    CountedIfDefaultQueue(u8),
    /// The object ends with the parent in this argument.
    Within(&'static Kind, u8),
    /// Under stream capture it only adds a node to a graph.
    StreamOrdered,
    /// The new context becomes the thread's current one.
    Pushed,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Create {
    pub kind: &'static Kind,
    pub place: Place,
    pub bytes: Option<(Resource, Size)>,
    pub quirk: Quirk,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Op {
    Create(Create),
    Retain(&'static Kind, Place),
    Release(&'static Kind, Place),
    /// Releases every object of this kind in one copy of a library.
    ReleaseAll(&'static Kind),
    /// `clEnqueueSVMFree`: frees a list of the first kind, and creates an event.
    EnqueueFree(&'static Kind, Create),
    /// `cuGraphAddNode`: the parameters in this argument may move a child graph into its parent.
    AddNode(&'static Kind, u8),
    /// Where `to_graph`, the capture fills a graph that exists already.
    BeginCapture {
        platform: Platform,
        to_graph: bool,
    },
    EndCapture(Create),
    Context(Platform, ContextOp),
    Virtual(VirtualOp),
}

/// The device or context is argument 1, unless a position is given.
#[derive(Clone, Copy, Debug)]
pub(super) enum ContextOp {
    SetDevice,
    SetCurrent,
    Push,
    Pop,
    /// Argument 1 receives the context of the device in this argument.
    RetainPrimary(u8),
    /// As `RetainPrimary`, then `Push`.
    PushPrimary(u8),
    ReleasePrimary,
    ResetPrimary,
    /// Resets the current device's primary context.
    ResetDevice,
}

/// The arguments are those of `cuMemCreate`, `cuMemRelease`, `cuMemMap` and their kin.
#[derive(Clone, Copy, Debug)]
pub(super) enum VirtualOp {
    Create,
    /// Makes a handle to memory that is not this call's own, so it has no bytes.
    Import,
    Retain,
    Release,
    Map,
    Unmap,
}

/// What one function does to handles.
#[derive(Clone, Copy, Debug)]
pub struct Rule {
    /// The functions that do this, with spaces between them.
    pub(super) names: &'static str,
    pub(super) op: Op,
    pub(super) success: Success,
}

impl Rule {
    /// Whether `Book::before` has anything to do for this call; if not, `Pending::default()`
    /// stands for it.
    #[inline]
    pub fn acts_before(&self, _call: &impl Call) -> bool {
        matches!(
            self.op,
            Op::Create(Create { quirk: Quirk::ArrayCountedAt(_), .. })
                | Op::Release(..)
                | Op::EnqueueFree(..)
                | Op::AddNode(..)
                | Op::EndCapture(_)
                | Op::Context(_, ContextOp::ResetDevice)
                | Op::Virtual(VirtualOp::Release)
        )
    }

    /// Whether the book need not hear of this call at all: an enqueue without an event,
    /// `cudaFree(0)`.
    #[inline]
    pub fn is_idle(&self, call: &impl Call) -> bool {
        match self.op {
            Op::Create(Create { place: Place::At(position), .. }) => arg(call, position) == 0,
            Op::Release(kind, Place::Arg(position)) => {
                kind.form != Form::Int && arg(call, position) == 0
            }
            _ => false,
        }
    }

    /// What the function creates, if anything.
    pub(super) fn creation(&self) -> Option<Create> {
        match self.op {
            Op::Create(create) | Op::EnqueueFree(_, create) | Op::EndCapture(create) => {
                Some(create)
            }
            _ => None,
        }
    }
}
