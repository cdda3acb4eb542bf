//! Which streams are being captured. A stream joins a capture by waiting for one of its events.

use rustc_hash::FxHashMap;

use super::contexts::ThreadScope;
use super::graphs::MemoryNodes;
use crate::handles::Recorder;
use crate::handles::objects::entries::has_room;
use crate::handles::objects::key::Hidden;
use crate::handles::objects::parent::ParentId;

pub(crate) struct Capture {
    /// The context that it ends with.
    pub parent: ParentId,
    pub to_graph: bool,
    pub memory: MemoryNodes,
}

#[derive(Default)]
pub(crate) struct Captures {
    /// By the stream that began each, its origin.
    open: FxHashMap<Hidden, Capture>,
    /// The origin of each other stream, and each event, that is part of one.
    joined: FxHashMap<Hidden, Hidden>,
}

/// Values up to 2 name a default stream, which is a different one on each thread. Its key lies
/// at the top of the address space, where no real stream does.
pub(crate) fn stream_key(stream: u64, scope: &ThreadScope) -> Hidden {
    Hidden::new(if stream <= 2 { !u64::from(scope.default_stream.number()) } else { stream })
}

impl Captures {
    #[inline]
    pub fn any(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn begin(&mut self, stream: Hidden, capture: Capture, recorder: &mut impl Recorder) {
        if has_room(&mut self.open, recorder) {
            self.open.insert(stream, capture);
        }
    }

    fn origin(&self, part: Hidden) -> Option<Hidden> {
        if self.open.contains_key(&part) { Some(part) } else { self.joined.get(&part).copied() }
    }

    /// The capture that a stream is part of.
    #[inline]
    pub fn of(&mut self, stream: Hidden) -> Option<&mut Capture> {
        let origin = self.origin(stream)?;
        self.open.get_mut(&origin)
    }

    pub fn record(&mut self, event: Hidden, stream: Hidden, recorder: &mut impl Recorder) {
        self.joined.remove(&event);
        self.join(event, stream, recorder);
    }

    /// Makes `newcomer` a part of the capture that `part` is in, if there is one.
    pub fn join(&mut self, newcomer: Hidden, part: Hidden, recorder: &mut impl Recorder) {
        if let Some(origin) = self.origin(part)
            && has_room(&mut self.joined, recorder)
        {
            self.joined.insert(newcomer, origin);
        }
    }

    pub fn end(&mut self, stream: Hidden) -> Option<Capture> {
        self.joined.retain(|_, origin| *origin != stream);
        self.open.remove(&stream)
    }

    /// For any object that is destroyed. If it is a stream, the capture that it began ends too.
    #[inline]
    pub fn forget(&mut self, value: Hidden) {
        if self.any() && self.joined.remove(&value).is_none() && self.open.contains_key(&value) {
            self.end(value);
        }
    }

    pub fn end_all_in(&mut self, parent: ParentId) {
        self.open.retain(|_, capture| capture.parent != parent);
        self.joined.retain(|_, origin| self.open.contains_key(origin));
    }
}
