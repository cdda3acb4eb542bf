//! One table's records, as they were read.

use super::error::Error;
use bytemuck::Pod;
use std::borrow::Cow;
use std::marker::PhantomData;

/// The used records of one table.
#[derive(Clone)]
pub struct Records<'a, R> {
    extents: Vec<Cow<'a, [u8]>>,
    stride: usize,
    record: PhantomData<R>,
}

impl<'a, R: Pod> Records<'a, R> {
    /// Each extent has a whole number of records, `stride` bytes apart. The fields that a record has
    /// gained since it was written read as zero.
    pub(crate) fn new(extents: Vec<Cow<'a, [u8]>>, stride: usize) -> Result<Self, Error> {
        // No record has more than tripled, and a damaged size must not multiply their number.
        if 3 * stride < size_of::<R>() {
            return Err(Error::Damaged("a table's records are too short"));
        }
        Ok(Self { extents, stride, record: PhantomData })
    }

    pub(crate) fn owned(records: &[R]) -> Self {
        let extents = vec![Cow::Owned(bytemuck::cast_slice(records).to_vec())];
        Self { extents, stride: size_of::<R>(), record: PhantomData }
    }

    pub fn get(&self, index: usize) -> Option<R> {
        let (mut start, length) =
            (index.checked_mul(self.stride)?, size_of::<R>().min(self.stride));
        for extent in &self.extents {
            match extent.get(start..).and_then(|rest| rest.get(..length)) {
                Some(bytes) => {
                    let mut record = R::zeroed();
                    bytemuck::bytes_of_mut(&mut record)[..length].copy_from_slice(bytes);
                    return Some(record);
                }
                None => start = start.checked_sub(extent.len())?,
            }
        }
        None
    }

    pub fn iter(&self) -> impl Iterator<Item = R> {
        (0..).map_while(|index| self.get(index))
    }

    /// Up to `count` records from `first` on.
    pub fn range(&self, first: usize, count: usize) -> impl Iterator<Item = R> {
        (first..).take(count).map_while(|index| self.get(index))
    }
}

impl Records<'_, u8> {
    /// The same bytes as `range` gives, if they all lie in one extent.
    pub(crate) fn in_one_piece(&self, mut first: usize, count: usize) -> Option<&[u8]> {
        for extent in self.extents.iter().filter(|_| self.stride == 1) {
            match first.checked_sub(extent.len()) {
                Some(later) => first = later,
                None => return extent[first..].get(..count),
            }
        }
        None
    }
}
