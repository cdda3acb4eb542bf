//! The calls that make and close file descriptors.

use super::export::exports;
use crate::arch::Frame;
use crate::record::system::descriptors;
use crate::sys::pages::Reader;
use crate::sys::{guarded, keeping_errno};

exports! {
    open: observe(opened);
    open64: observe(opened);
    __open_2: observe(opened);
    __open64_2: observe(opened);
    openat: observe(opened);
    openat64: observe(opened);
    __openat_2: observe(opened);
    __openat64_2: observe(opened);
    creat: observe(opened);
    creat64: observe(opened);
    mkstemp: observe(opened);
    mkstemp64: observe(opened);
    mkostemp: observe(opened);
    mkostemp64: observe(opened);
    mkstemps: observe(opened);
    mkstemps64: observe(opened);
    mkostemps: observe(opened);
    mkostemps64: observe(opened);
    shm_open: observe(opened);
    memfd_create: observe(opened);
    socket: observe(opened);
    accept: observe(opened);
    accept4: observe(opened);
    eventfd: observe(opened);
    epoll_create: observe(opened);
    epoll_create1: observe(opened);
    timerfd_create: observe(opened);
    signalfd: observe(opened);
    inotify_init: observe(opened);
    inotify_init1: observe(opened);
    dup: observe(opened);
    fcntl: observe(controlled);
    fcntl64: observe(controlled);
    pipe: observe(piped);
    pipe2: observe(piped);
    socketpair: observe(paired);
    recvmsg: observe(received);
    recvmmsg: observe(received_many);
    tmpfile: observe(opened_stream);
    tmpfile64: observe(opened_stream);
    fopen: observe(opened_stream);
    fopen64: observe(opened_stream);
    opendir: observe(opened_folder);
    close: surround(closing);
    fclose: surround(closing_stream);
    closedir: surround(closing_folder);
}

fn track(frame: &Frame, descriptor: i32) {
    if descriptor >= 0 {
        guarded(|| descriptors::opened(descriptor, frame.caller()));
    }
}

fn track_pair(frame: &Frame, pair: usize) {
    let ends = (frame.result as i32 == 0).then(|| Reader::default().read::<[i32; 2]>(pair));
    ends.flatten().into_iter().flatten().for_each(|end| track(frame, end));
}

/// # Safety
/// It must be null, or a stream that the program has open.
unsafe fn of_stream(stream: usize) -> i32 {
    // SAFETY: the caller's promise.
    if stream == 0 { -1 } else { keeping_errno(|| unsafe { libc::fileno(stream as *mut _) }) }
}

/// # Safety
/// It must be null, or a folder that the program has open.
unsafe fn of_folder(folder: usize) -> i32 {
    // SAFETY: the caller's promise.
    if folder == 0 { -1 } else { unsafe { libc::dirfd(folder as *mut _) } }
}

extern "C" fn opened(frame: &mut Frame) {
    track(frame, frame.result as i32);
}

extern "C" fn controlled(frame: &mut Frame) {
    if [libc::F_DUPFD, libc::F_DUPFD_CLOEXEC].contains(&(frame.args[1] as i32)) {
        opened(frame);
    }
}

extern "C" fn piped(frame: &mut Frame) {
    track_pair(frame, frame.args[0]);
}

extern "C" fn paired(frame: &mut Frame) {
    track_pair(frame, frame.args[3]);
}

extern "C" fn received(frame: &mut Frame) {
    if frame.result as isize >= 0 {
        // SAFETY: the call has just filled the message in.
        unsafe { track_passed(frame, frame.args[1] as *const _) };
    }
}

extern "C" fn received_many(frame: &mut Frame) {
    let messages = frame.args[1] as *const libc::mmsghdr;
    for index in 0..usize::try_from(frame.result as i32).unwrap_or(0) {
        // SAFETY: the call has just filled in that many.
        unsafe { track_passed(frame, &raw const (*messages.add(index)).msg_hdr) };
    }
}

/// Tracks the descriptors that came with a message.
///
/// # Safety
/// The kernel must have filled the message in, so that its control data is as long as it says.
unsafe fn track_passed(frame: &Frame, message: *const libc::msghdr) {
    const HEADER: usize = size_of::<libc::cmsghdr>();
    // SAFETY: the caller's promise.
    let libc::msghdr { msg_control, msg_controllen, .. } = unsafe { message.read_unaligned() };
    if msg_control.is_null() {
        return;
    }
    // SAFETY: the same. A program need not align its buffer, so that is read as bytes.
    let mut rest = unsafe { std::slice::from_raw_parts(msg_control.cast::<u8>(), msg_controllen) };
    while rest.len() >= HEADER {
        // SAFETY: there are enough bytes, and any are a valid header.
        let part = unsafe { rest.as_ptr().cast::<libc::cmsghdr>().read_unaligned() };
        let Some(data) = rest.get(HEADER..part.cmsg_len) else { return };
        if (part.cmsg_level, part.cmsg_type) == (libc::SOL_SOCKET, libc::SCM_RIGHTS) {
            data.as_chunks().0.iter().for_each(|&bytes| track(frame, i32::from_ne_bytes(bytes)));
        }
        rest = rest.get(part.cmsg_len.next_multiple_of(size_of::<usize>())..).unwrap_or_default();
    }
}

extern "C" fn opened_stream(frame: &mut Frame) {
    // SAFETY: the call has just opened it.
    track(frame, unsafe { of_stream(frame.result) });
}

extern "C" fn opened_folder(frame: &mut Frame) {
    // SAFETY: the call has just opened it.
    track(frame, unsafe { of_folder(frame.result) });
}

fn untrack(frame: &Frame, descriptor: impl FnOnce(usize) -> i32) -> bool {
    if descriptors::any_tracked() {
        guarded(|| descriptors::closed(descriptor(frame.args[0]), frame.caller().ip));
    }
    false
}

extern "C" fn closing(frame: &mut Frame) -> bool {
    untrack(frame, |descriptor| descriptor as i32)
}

extern "C" fn closing_stream(frame: &mut Frame) -> bool {
    // SAFETY: the program is about to close it.
    untrack(frame, |stream| unsafe { of_stream(stream) })
}

extern "C" fn closing_folder(frame: &mut Frame) -> bool {
    // SAFETY: the program is about to close it.
    untrack(frame, |folder| unsafe { of_folder(folder) })
}
