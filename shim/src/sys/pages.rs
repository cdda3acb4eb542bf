//! Memory straight from the kernel, and questions about the program's that cannot fault.

use super::errno::keeping_errno;
use super::held_files::Held;
use super::{own_mappings, sandbox};
use rustix::mm::{self, MapFlags, ProtFlags};
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The smallest page size there is: a change of protection can only come at a multiple of it.
pub const SMALL_PAGE: usize = 4096;

pub const READ_WRITE: ProtFlags = ProtFlags::READ.union(ProtFlags::WRITE);

pub fn size() -> usize {
    // SAFETY: it only reads the auxiliary vector.
    unsafe { libc::getauxval(libc::AT_PAGESZ) as usize }
}

/// Zeroed memory.
pub fn map(length: usize) -> Option<NonNull<u8>> {
    map_with(length, MapFlags::PRIVATE)
}

/// For what will all be used at once: it spares a fault for each page.
pub fn map_resident(length: usize) -> Option<NonNull<u8>> {
    map_with(length, MapFlags::PRIVATE | MapFlags::POPULATE)
}

fn map_with(length: usize, flags: MapFlags) -> Option<NonNull<u8>> {
    // SAFETY: the kernel picks an address that is not in use.
    let mapped = unsafe { mm::mmap_anonymous(null_mut(), length, READ_WRITE, flags) };
    NonNull::new(mapped.ok()?.cast()).inspect(|start| own_mappings::add(start.addr().get(), length))
}

/// # Safety
/// The range must be the shim's own, and no longer in use.
pub unsafe fn unmap(start: *mut u8, length: usize) {
    own_mappings::remove(start.addr());
    // SAFETY: the caller's promise.
    let _ = unsafe { mm::munmap(start.cast(), length) };
}

/// # Safety
/// The pages must be the shim's own, and zero must be valid for all that is in them.
pub unsafe fn replace_with_zeros(start: usize, length: usize) {
    let flags = MapFlags::PRIVATE | MapFlags::FIXED;
    // SAFETY: the caller's promise.
    let _ = unsafe { mm::mmap_anonymous(start as *mut _, length, READ_WRITE, flags) };
}

/// Whether the aligned word at `address` can be read.
pub fn is_readable(address: usize) -> bool {
    address >= SMALL_PAGE
        && sandbox::allows_essentials()
        && keeping_errno(|| {
            // SAFETY: the kernel reads the new mask, then refuses the invalid request and changes nothing.
            unsafe { libc::syscall(libc::SYS_rt_sigprocmask, !0, address & !7, 0usize, 8usize) };
            std::io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT)
        })
}

/// Whether the aligned word at `address` can be written.
pub fn is_writable(address: usize) -> bool {
    let (operation, nobody) = (libc::FUTEX_WAKE_OP | libc::FUTEX_PRIVATE_FLAG, 0u32);
    let add_zero = libc::FUTEX_OP_ADD << 28;
    // SAFETY: the kernel atomically adds 0 to the word, which is a linker's and no futex.
    keeping_errno(|| unsafe {
        libc::syscall(
            libc::SYS_futex,
            &raw const nobody,
            operation,
            0usize,
            0usize,
            address & !7,
            add_zero,
        ) >= 0
    })
}

/// Has the kernel copy the program's memory, and gives how much it could.
pub fn copy(address: usize, buffer: &mut [u8]) -> usize {
    if !sandbox::allows(&[libc::SYS_process_vm_readv]) {
        let open = || Ok(std::fs::File::open(super::proc_file("mem"))?.into());
        let read = sandbox::require(sandbox::allows(&[libc::SYS_pread64])).and_then(|()| {
            Held::Memory.with(open, |file| {
                Ok(rustix::io::pread(file, &mut *buffer, address as u64).unwrap_or(0))
            })
        });
        return read.unwrap_or(0);
    }
    let [to, from] = [buffer.as_mut_ptr() as usize, address]
        .map(|start| libc::iovec { iov_base: start as *mut _, iov_len: buffer.len() });
    // SAFETY: the kernel writes only to the buffer.
    unsafe { libc::process_vm_readv(super::pid() as i32, &to, 1, &from, 1, 0) }.max(0) as usize
}

/// Reads the program's memory, and remembers the last page that proved readable.
#[derive(Default)]
pub struct Reader {
    trusted: std::ops::Range<usize>,
    last_page: std::cell::Cell<usize>,
    believes_others: bool,
}

/// Pages that a reader [`Reader::of_live_objects`] has found readable.
static PROVEN: [AtomicUsize; 1024] = [const { AtomicUsize::new(0) }; 1024];

impl Reader {
    /// # Safety
    /// `trusted` must be readable for as long as the reader, or one made from it, is used.
    pub unsafe fn trusting(trusted: std::ops::Range<usize>) -> Self {
        Self { trusted, last_page: 0.into(), believes_others: false }
    }

    /// One that asks the kernel only about pages that no such reader has met before.
    ///
    /// # Safety
    /// It must follow only pointers that are in use, so that none leads to memory that has been unmapped.
    pub unsafe fn of_live_objects() -> Self {
        Self { believes_others: true, ..Self::default() }
    }

    /// The same, from now on.
    ///
    /// # Safety
    /// No page that it reads may be unmapped while it is in use.
    pub unsafe fn of_memory_that_stays() -> Self {
        PROVEN.iter().for_each(|page| page.store(0, Relaxed));
        Self { believes_others: true, ..Self::default() }
    }

    /// One that has forgotten the last page, which may have been unmapped since.
    pub fn afresh(&self) -> Self {
        Self { trusted: self.trusted.clone(), ..Self::default() }
    }

    /// The same in place.
    #[inline(always)]
    pub fn forget(&self) {
        self.last_page.set(0);
    }

    #[inline(always)]
    fn reaches(&self, address: usize) -> bool {
        let page = address | (SMALL_PAGE - 1);
        self.trusted.contains(&address)
            || page == self.last_page.get()
            || (self.finds(address, page) && self.last_page.replace(page) != page)
    }

    #[inline(never)]
    #[unsafe(link_section = ".text.hot")]
    fn finds(&self, address: usize, page: usize) -> bool {
        #[cold]
        #[inline(never)]
        fn prove(address: usize, page: usize, proven: &AtomicUsize) -> bool {
            is_readable(address).then(|| proven.store(page, Relaxed)).is_some()
        }
        if !self.believes_others {
            return is_readable(address);
        }
        let proven = &PROVEN[page / SMALL_PAGE % PROVEN.len()];
        proven.load(Relaxed) == page || prove(address, page, proven)
    }

    /// Some words of one object, for the price of one check. The offsets must be less than a page.
    #[inline(always)]
    pub fn read_fields<const N: usize>(
        &self,
        object: usize,
        offsets: [usize; N],
    ) -> Option<[usize; N]> {
        let last = offsets.into_iter().max().filter(|&at| at < SMALL_PAGE - size_of::<usize>())?;
        let end = object.checked_add(last + size_of::<usize>() - 1).filter(|_| object != 0)?;
        let readable = self.reaches(object) && (object ^ end < SMALL_PAGE || self.reaches(end));
        // SAFETY: both ends are readable, and less than a page apart.
        readable
            .then(|| offsets.map(|at| unsafe { ((object + at) as *const usize).read_unaligned() }))
    }

    /// Up to its end, to what can't be read, or to the `most` bytes.
    pub fn c_string(&self, address: usize, most: usize) -> Vec<u8> {
        let bytes = (address..address.saturating_add(most)).map_while(|at| self.read::<u8>(at));
        bytes.take_while(|&byte| byte != 0).collect()
    }

    #[inline]
    pub fn read<T: bytemuck::Pod>(&self, address: usize) -> Option<T> {
        const { assert!(0 < size_of::<T>() && size_of::<T>() <= SMALL_PAGE) };
        let is_on_one_page = address % SMALL_PAGE + size_of::<T>() <= SMALL_PAGE;
        let readable = self.reaches(address)
            && (is_on_one_page || self.reaches(address.checked_add(size_of::<T>() - 1)?));
        // SAFETY: both ends are readable, `T` is no larger than a page, and any bytes are a `T`.
        readable.then(|| unsafe { (address as *const T).read_unaligned() })
    }
}
