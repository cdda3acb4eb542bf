//! The vocabulary of the table: what a function can do to objects.
//!
//! Positions count the words of integer-class arguments from 1, as [`Call::arg`] does. That is the
//! prototype's order, unless it has a floating-point number or a structure.

pub(super) mod arguments;
pub(super) mod kind;
pub(super) mod place;
pub(super) mod size;

use self::arguments::{arg, holder};
pub(crate) use self::kind::{Form, GraphKinds, Kind, Life};
pub(crate) use self::place::Place;
use self::size::Size;
use super::objects::parent::Platform;
use super::{Actor, Call};
use crate::Resource;

/// How a function says that it worked.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Success {
    Zero,
    /// Zero, or one other status that means the same here.
    ZeroOr(u32),
    NotNegative,
    NotNull,
    /// Any 32 bits but zero.
    True,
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
            Self::True => result as u32 != 0,
            Self::Always => true,
        }
    }
}

/// Where Vulkan's structures for allocating name their pool.
pub(crate) const POOL_OFFSET: u64 = 16;

/// What sets one creating function apart from the usual.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Quirk {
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
    /// It fills an array with objects that end with a pool of this kind. Argument 2 points to a
    /// structure that has the pool at [`POOL_OFFSET`], and their number at this one.
    FromPool(&'static Kind, u8),
    /// If the object is live already, it does nothing.
    Idempotent,
    /// The new context becomes the thread's current one.
    Pushed,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Create {
    pub kind: &'static Kind,
    pub place: Place,
    pub bytes: Option<(Resource, Size)>,
    pub quirk: Quirk,
}

impl Create {
    #[inline(always)]
    pub fn holder(&self, call: &impl Call) -> Actor {
        match self.place {
            Place::At(out) => holder(call, out),
            _ => call.actor(),
        }
    }

    /// Read after a successful call. None where the object has no bytes.
    #[inline(always)]
    pub fn size(&self, call: &impl Call) -> Option<(Resource, u64)> {
        let (resource, size) = self.bytes?;
        Some((resource, size.read(call).filter(|&size| size > 0)?))
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Op {
    Create(Create),
    Retain(&'static Kind, Place),
    Release(&'static Kind, Place),
    /// Releases the objects of an array: its position, then its length's.
    ReleaseArray(&'static Kind, u8, u8),
    /// Releases all that was made within the parent in this argument, which stays.
    Empty(&'static Kind, u8),
    /// Releases every object of this kind in one copy of a library.
    ReleaseAll(&'static Kind),
    /// `clEnqueueSVMFree`: frees a list of the first kind, and creates an event.
    EnqueueFree(&'static Kind, Create),
    /// Hands its caller a file descriptor to close.
    Export(Export),
    Graph(&'static GraphKinds, GraphOp),
    /// Where `to_graph`, the capture fills a graph that exists already.
    BeginCapture {
        platform: Platform,
        to_graph: bool,
    },
    EndCapture(Create),
    /// An event in argument 1 is recorded in the stream in argument 2.
    RecordEvent,
    /// The stream in argument 1 waits for the event in argument 2.
    WaitForEvent,
    Context(Platform, ContextOp),
    /// Makes the OpenGL context in this argument the thread's current one.
    MakeCurrent(&'static Kind, u8),
    Group(GroupOp),
    Virtual(VirtualOp),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Export {
    pub place: Place,
    /// For a function that exports other things too: the argument that says which, and the values
    /// that ask for a descriptor.
    pub only_if: Option<(u8, &'static [u32])>,
}

/// A function that adds a node leaves it where argument 1 points, and has the graph in argument 2.
#[derive(Clone, Copy, Debug)]
pub(crate) enum GraphOp {
    AddNode,
    /// Argument 5 points to the allocation's parameters.
    AddAllocation,
    /// Argument 5 is the address to free.
    AddFree,
    /// This argument points to a `CUgraphNodeParams`, which may be either of those, or move a
    /// child graph into its parent.
    AddAny(u8),
    DestroyNode,
    /// The executable graph in argument 1 becomes a copy of the graph in argument 2.
    Update,
    Launch,
}

/// NCCL's groups, at whose end the calls in them take effect.
#[derive(Clone, Copy, Debug)]
pub(crate) enum GroupOp {
    Start,
    End,
    /// Argument 2 receives the status of the communicator in argument 1.
    Poll,
}

/// What a function does besides its [`Op`].
#[derive(Clone, Copy, Debug)]
pub(crate) enum Also {
    Nothing,
    /// It creates an event too.
    Event(Create),
    /// While the stream in this argument is being captured, it only adds a node to the graph.
    InStream(u8),
    /// What it creates is a copy of the graph in argument 2, to be launched.
    Instantiates(&'static GraphKinds),
    /// The graph in argument 2 gains what is captured from now on.
    Extends(&'static GraphKinds),
    /// In a group, or for a non-blocking communicator in argument 1, the object is written later.
    DeliversLate,
    /// The new OpenGL context shares its objects with the one in this argument.
    SharesWith(u8),
}

/// The device or context is argument 1, unless a position is given.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ContextOp {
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
pub(crate) enum VirtualOp {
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
    pub(crate) names: &'static str,
    pub(crate) op: Op,
    pub(crate) also: Also,
    pub(crate) success: Success,
}

impl Rule {
    /// Whether a call that gave this result did what the rule says.
    #[inline(always)]
    pub fn worked(&self, result: u64) -> bool {
        self.success.is(result)
    }

    /// Whether `Registry::before` has anything to do for this call; if not, `Pending::default()`
    /// stands for it.
    #[inline]
    pub fn acts_before(&self, _call: &impl Call) -> bool {
        matches!(
            self.op,
            Op::Create(Create { quirk: Quirk::ArrayCountedAt(_), .. })
                | Op::Release(..)
                | Op::EnqueueFree(..)
                | Op::Graph(_, GraphOp::AddAny(_))
                | Op::EndCapture(_)
                | Op::Context(_, ContextOp::ResetDevice)
                | Op::Virtual(VirtualOp::Release)
        )
    }

    /// Whether the registry need not hear of this call at all: an enqueue without an event,
    /// `cudaFree(0)`.
    #[inline(always)]
    pub fn is_idle(&self, call: &impl Call) -> bool {
        match self.op {
            _ if matches!(self.also, Also::Event(_)) => false,
            Op::Create(Create { place: Place::At(position), .. }) => arg(call, position) == 0,
            Op::Release(kind, Place::Arg(position)) => {
                kind.form != Form::Int && arg(call, position) == 0
            }
            _ => false,
        }
    }

    pub fn creates(&self) -> bool {
        self.creation().is_some()
    }

    /// The argument that receives the function's object, if that is all that it hands out.
    pub fn only_output(&self) -> Option<usize> {
        match (self.creation()?.place, self.also) {
            (_, Also::Event(_)) => None,
            (Place::At(position), _) => Some(position.into()),
            _ => None,
        }
    }

    /// What the function creates, if anything.
    pub(crate) fn creation(&self) -> Option<Create> {
        match self.op {
            Op::Create(create) | Op::EnqueueFree(_, create) | Op::EndCapture(create) => {
                Some(create)
            }
            _ => None,
        }
    }
}
