//! Where each CPython keeps what is read here, in bytes from the start of a structure.
//!
//! `scripts/python-layout` prints a source's figures from an interpreter's headers. A debug build has
//! the same ones.

use super::line_table::Format;

pub struct Layout {
    /// The 12 of 3.12.
    pub minor: u32,
    pub thread: Thread,
    pub frame: Frame,
    pub code: Code,
    pub objects: Objects,
}

/// `PyThreadState`.
pub struct Thread {
    pub id: usize,
    /// The pointers that lead to the innermost frame, one after the other.
    pub to_frame: &'static [usize],
}

/// `PyFrameObject` up to 3.10, then `_PyInterpreterFrame`.
pub struct Frame {
    pub caller: usize,
    pub code: usize,
    pub globals: usize,
    pub instruction: usize,
    pub position: Position,
}

/// How a frame says which instruction it is at.
#[derive(Clone, Copy)]
pub enum Position {
    /// By a 32-bit count of so many bytes. The frame's variables begin at `locals`.
    Index { unit: usize, locals: usize },
    /// By a pointer into the bytecode that ends the code object.
    Pointer { owner: usize },
    /// By a pointer into one of several copies of it: the frame has the index, the code the array.
    PointerIntoCopy { owner: usize, index: usize, copies: usize },
}

/// `PyCodeObject`.
pub struct Code {
    pub file: usize,
    pub function: usize,
    pub first_line: usize,
    pub line_table: usize,
    pub format: Format,
    /// Without the bytecode.
    pub size: usize,
}

/// What all objects have, and `str`.
pub struct Objects {
    /// The size of `PyObject`, which ends with the type. A length, if there is one, comes next.
    pub header: usize,
    /// The lowest bit of a string's kind, in its state.
    pub kind_bit: u32,
    /// Where a string's characters start, if they are ASCII and if not.
    pub ascii: usize,
    pub non_ascii: usize,
}

impl Frame {
    /// Where its variables begin.
    pub fn locals(&self) -> usize {
        match self.position {
            Position::Index { locals, .. } => locals,
            Position::Pointer { owner } | Position::PointerIntoCopy { owner, .. } => {
                owner.next_multiple_of(8)
            }
        }
    }
}

impl Layout {
    pub fn has_gil(&self) -> bool {
        self.objects.header == 16
    }

    /// Whether the runtime starts with `_Py_DebugOffsets`.
    pub fn is_published(&self) -> bool {
        self.minor >= 13
    }

    /// Whether a thread's state is found through a C thread-local variable.
    pub fn uses_thread_local(&self) -> bool {
        self.minor >= 15
    }
}

const fn thread(id: usize, to_frame: &'static [usize]) -> Thread {
    Thread { id, to_frame }
}

const fn frame([caller, code, globals, instruction]: [usize; 4], position: Position) -> Frame {
    Frame { caller, code, globals, instruction, position }
}

const fn code([file, function, first_line, line_table, size]: [usize; 5], format: Format) -> Code {
    Code { file, function, first_line, line_table, format, size }
}

const fn objects(header: usize, kind_bit: u32, [ascii, non_ascii]: [usize; 2]) -> Objects {
    Objects { header, kind_bit, ascii, non_ascii }
}

/// Those with a header of 32 bytes are the free-threaded builds.
pub static LAYOUTS: &[Layout] = &[
    Layout {
        minor: 9,
        thread: thread(176, &[24]),
        frame: frame([24, 32, 48, 104], Position::Index { unit: 1, locals: 360 }),
        code: code([104, 112, 40, 120, 176], Format::Starts),
        objects: objects(16, 2, [48, 72]),
    },
    Layout {
        minor: 10,
        thread: thread(176, &[24]),
        frame: frame([24, 32, 48, 96], Position::Index { unit: 2, locals: 352 }),
        code: code([104, 112, 40, 120, 176], Format::Ranges),
        objects: objects(16, 2, [48, 72]),
    },
    Layout {
        minor: 11,
        thread: thread(152, &[56, 8]),
        frame: frame([48, 32, 8, 56], Position::Pointer { owner: 69 }),
        code: code([112, 120, 72, 136, 184], Format::Locations),
        objects: objects(16, 2, [48, 72]),
    },
    Layout {
        minor: 12,
        thread: thread(136, &[56, 0]),
        frame: frame([8, 0, 24, 56], Position::Pointer { owner: 70 }),
        code: code([112, 120, 68, 136, 192], Format::Locations),
        objects: objects(16, 2, [40, 56]),
    },
    Layout {
        minor: 13,
        thread: thread(152, &[72]),
        frame: frame([8, 0, 24, 56], Position::Pointer { owner: 70 }),
        code: code([112, 120, 68, 136, 200], Format::Locations),
        objects: objects(16, 2, [40, 56]),
    },
    Layout {
        minor: 13,
        thread: thread(152, &[72]),
        frame: frame([8, 0, 24, 56], Position::Pointer { owner: 70 }),
        code: code([128, 136, 84, 152, 216], Format::Locations),
        objects: objects(32, 2, [56, 72]),
    },
    Layout {
        minor: 14,
        thread: thread(152, &[72]),
        frame: frame([8, 0, 24, 56], Position::Pointer { owner: 74 }),
        code: code([112, 120, 68, 136, 208], Format::Locations),
        objects: objects(16, 2, [40, 56]),
    },
    Layout {
        minor: 14,
        thread: thread(152, &[72]),
        frame: frame(
            [8, 0, 24, 56],
            Position::PointerIntoCopy { owner: 78, index: 72, copies: 224 },
        ),
        code: code([128, 136, 84, 152, 232], Format::Locations),
        objects: objects(32, 8, [56, 72]),
    },
    Layout {
        minor: 15,
        thread: thread(176, &[72]),
        frame: frame([8, 0, 24, 56], Position::Pointer { owner: 74 }),
        code: code([112, 120, 68, 136, 208], Format::Locations),
        objects: objects(16, 2, [40, 56]),
    },
    Layout {
        minor: 15,
        thread: thread(176, &[72]),
        frame: frame(
            [8, 0, 24, 56],
            Position::PointerIntoCopy { owner: 78, index: 72, copies: 224 },
        ),
        code: code([128, 136, 84, 152, 232], Format::Locations),
        objects: objects(32, 8, [56, 72]),
    },
];
