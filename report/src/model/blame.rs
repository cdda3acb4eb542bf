//! Why growth has its owner.

use super::{FindingKey, Frame, Owner, Stack, Usage};

#[derive(Clone, Debug, PartialEq)]
pub enum Blame {
    /// The application did not release objects. With a maker, it may not have asked for them itself.
    Forgotten(Forgotten, Option<Maker>),
    /// This Python package made objects and lost them, though it is the one that releases them.
    LostByPackage(Forgotten, &'static str),
    /// The application's own code allocated here, in a callback.
    Callback(Frame),
    /// The application holds so many of a pool's blocks, most of them made at this line.
    Held { blocks: u64, line: Option<Frame>, other_lines: usize },
    /// A pool took the memory for the blocks that the application holds.
    ForHeldBlocks { pool: &'static str, noun: &'static str },
    /// A pool's reserve grows. Where its blocks are seen, this is their noun and its fullest state,
    /// and the call path whose blocks get ever `larger`.
    Reserve {
        pool: &'static str,
        fullest: Option<(&'static str, Usage)>,
        is_emptied: bool,
        larger: Option<Stack>,
    },
    /// A pool took the memory while graphs were captured, of which so many were instantiated.
    ForGraphs { pool: &'static str, captures: u64, instantiated: u64 },
    /// It is kept with the code that the application has compiled.
    Compiled,
    /// It was allocated between GPU calls, by the application or by any library.
    BetweenCalls,
    /// It is the private memory of so many forked workers, and may be mostly copies of their parent's pages.
    Workers { count: u64, are_copies: bool },
    /// Other objects of the application's piled up to so many.
    PileUp { key: FindingKey, most: u64 },
    /// An API that opens something was called more often than the one that closes it.
    LeftOpen { api: String, opened: u64, closed: u64 },
    /// This library was entered through a function that is not watched.
    UnseenEntry(String),
    /// The handle table does not know this API.
    UnknownApi(String),
    /// The application met every duty. The file `holder` has the memory, or `left` objects.
    Library { holder: String, left: u64, released: Option<Released> },
}

/// The application's objects at one site.
#[derive(Clone, Debug, PartialEq)]
pub struct Forgotten {
    pub key: FindingKey,
    pub caller: Option<Frame>,
    pub made: u64,
    /// How many it released, and how many the growth is of.
    pub released: u64,
    pub held: u64,
    pub freed_by: Option<String>,
    pub other_sites: usize,
}

/// A library that is not watched, and asked for objects that look like the application's.
#[derive(Clone, Debug, PartialEq)]
pub enum Maker {
    LinkedStatically { library: &'static str, function: String },
    Unlisted { library: String, prefix: Option<String> },
}

/// The objects that the application made and released in turn, and how many are still open.
#[derive(Clone, Debug, PartialEq)]
pub struct Released {
    pub key: FindingKey,
    pub made: u64,
    pub open: u64,
}

impl Blame {
    pub fn owner(&self) -> Owner {
        match self {
            Self::Forgotten(_, None)
            | Self::Callback(_)
            | Self::Compiled
            | Self::Held { .. }
            | Self::ForHeldBlocks { .. } => Owner::Application,
            Self::Library { .. } | Self::LostByPackage(..) => Owner::Library,
            _ => Owner::Unknown,
        }
    }
}
