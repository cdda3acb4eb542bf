//! Communicators and windows that NCCL writes after their call has returned: at the end of the
//! group, or from a thread of its own.
//!
//! Each is attributed to the call that asked for it, and filed under a number until its value is known.

use crate::handles::objects::entries::Entries;
use crate::handles::objects::key::{Hidden, Key};
use crate::handles::objects::parent::ParentId;
use crate::handles::{Call, Recorder};

pub(crate) struct Promise {
    pub stand_in: Key,
    /// Where the object will be written.
    pub address: u64,
    /// The communicator that was asked, and the group that was open.
    pub source: Hidden,
    pub group: ParentId,
}

#[derive(Default)]
pub(crate) struct Promises {
    /// The oldest first.
    open: Vec<Promise>,
    last_number: u16,
}

impl Promises {
    /// A value for an object that has none yet. No pointer is so small.
    pub fn next_number(&mut self) -> u64 {
        self.last_number = self.last_number.wrapping_add(1);
        self.last_number.into()
    }

    pub fn add(&mut self, promise: Promise, recorder: &mut impl Recorder) {
        match self.open.try_reserve(1) {
            Ok(()) => self.open.push(promise),
            Err(_) => recorder.out_of_memory(),
        }
    }

    /// Reads the objects that are due. One that is still null will never come.
    pub fn collect<A: Copy>(
        &mut self,
        is_due: impl Fn(&Promise) -> bool,
        call: &impl Call,
        entries: &mut Entries<A>,
        recorder: &mut impl Recorder<Allocation = A>,
    ) {
        for promise in self.open.extract_if(.., |promise| is_due(promise)) {
            match call.read_u64(promise.address).filter(|&value| value != 0) {
                Some(value) => promise.keep(Hidden::new(value), entries, recorder),
                None => entries.remove(promise.stand_in, recorder),
            }
        }
    }

    /// An object that is being released, and is not in the registry, came while no call was watching.
    #[inline]
    pub fn claim<A: Copy>(
        &mut self,
        key: Key,
        entries: &mut Entries<A>,
        recorder: &mut impl Recorder<Allocation = A>,
    ) {
        let is_of_its_kind = |promise: &Promise| {
            promise.stand_in.namespace == key.namespace && entries.get(promise.stand_in).is_some()
        };
        if let Some(index) = self.open.iter().rposition(is_of_its_kind)
            && entries.get(key).is_none()
        {
            self.open.remove(index).keep(key.value, entries, recorder);
        }
    }
}

impl Promise {
    fn keep<A: Copy>(
        self,
        value: Hidden,
        entries: &mut Entries<A>,
        recorder: &mut impl Recorder<Allocation = A>,
    ) {
        if let Some(entry) = entries.take(self.stand_in) {
            entries.insert(Key { value, ..self.stand_in }, recorder, |_| entry);
        }
    }
}
