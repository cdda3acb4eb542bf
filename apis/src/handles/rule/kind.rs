//! Kinds of object: how their values look, and what ends their lives.

use crate::handles::HandleType;
use crate::handles::objects::parent::Platform;

/// A kind of object. Each is a `static`, whose address tells it from the others.
#[derive(Debug)]
pub(crate) struct Kind {
    /// None for plain memory, which is counted in bytes only.
    pub handle: Option<HandleType>,
    /// The kind whose release function also takes this one.
    pub released_as: Option<&'static Kind>,
    /// The kind of its mapping, which has the object's own value and ends with it.
    pub mapped_as: Option<&'static Kind>,
    pub life: Life,
    pub form: Form,
}

/// What ends an object's life, besides its own release.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Life {
    Own,
    /// The context that was current when it was made.
    Context(Platform),
    /// As `Context` if a library made it: the runtime may drop those on a reset, by private means.
    ContextIfInternal(Platform),
    /// Nothing, but its release ends the objects made within it.
    Parent,
    /// The last of the OpenGL contexts that share it.
    ShareGroup,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// 64 bits, unique in the process. Zero is no object.
    Pointer,
    /// 32 bits, unique in one copy of a library. Zero is an object.
    Int,
    /// 64 bits, unique in one copy of a library. Zero is no object.
    Serial,
    /// 32 bits, unique among the OpenGL contexts that share objects. Zero is no object.
    Name,
    /// A pointer that many objects can have at once, as the mappings of one buffer do.
    Repeatable,
}

impl Form {
    pub fn is_narrow(self) -> bool {
        matches!(self, Self::Int | Self::Name)
    }
}

impl Kind {
    pub const fn handle(name: &'static str) -> Self {
        Self { handle: Some(HandleType { name }), ..Self::memory() }
    }
    pub const fn memory() -> Self {
        let (life, form) = (Life::Own, Form::Pointer);
        Self { handle: None, released_as: None, mapped_as: None, life, form }
    }
    pub const fn released_as(self, kind: &'static Kind) -> Self {
        Self { released_as: Some(kind), ..self }
    }
    pub const fn mapped_as(self, kind: &'static Kind) -> Self {
        Self { mapped_as: Some(kind), ..self }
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

/// What the graphs of one platform are made of.
#[derive(Debug)]
pub(crate) struct GraphKinds {
    pub graph: &'static Kind,
    pub executable: &'static Kind,
    /// What a launch allocates.
    pub memory: &'static Kind,
}
