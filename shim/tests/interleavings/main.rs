//! The shim's own source for what threads share, run by loom in every order that they can take.

// Only a part of each file is used here.
#![allow(dead_code)]

mod record;
mod sys;

use gputrack_ledger::{SiteId, SourceId, Tick};
use loom::sync::Arc;
use loom::sync::atomic::AtomicBool;
use loom::thread;
use record::heap::blocks::{Blocks, Inserted};
use record::heap::nursery::{Nursery, YoungBlocks};
use record::sites::allocation::Allocation;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use sys::biased::Biased;
use sys::sync::{UnsafeCell, heavy_fence, model};
use sys::{Lock, wait_until};

const BLOCK: usize = 0x7f00_0000_1230;

fn nursery_of(owner: u16) -> Box<Nursery> {
    let layout = std::alloc::Layout::new::<Nursery>();
    // SAFETY: zero is an empty nursery, which is too large for one of loom's stacks.
    let mut nursery: Box<Nursery> =
        unsafe { Box::from_raw(std::alloc::alloc_zeroed(layout).cast()) };
    nursery.owner = owner;
    nursery
}

#[test]
fn a_lock_has_one_holder_and_shows_it_what_the_last_one_did() {
    model(|| {
        let lock: Arc<Lock<Option<Box<UnsafeCell<u32>>>>> = Arc::new(bytemuck::Zeroable::zeroed());
        *lock.lock().unwrap() = Some(Box::new(UnsafeCell::new(0)));
        let add_one = |lock: &Lock<Option<Box<UnsafeCell<u32>>>>| {
            // SAFETY: loom fails the test if the lock does not make it so.
            lock.lock().unwrap().as_ref().unwrap().with_mut(|count| unsafe {
                *count += 1;
                *count
            })
        };
        let shared = lock.clone();
        let other = thread::spawn(move || add_one(&shared));
        assert_eq!(add_one(&lock) + other.join().unwrap(), 3);
    });
}

/// The owner makes two changes that belong together, while another thread exits.
fn revoke(fence: fn()) {
    model(move || {
        let record = Arc::new(sys::biased_pair());
        assert!(record.is_idle());
        let open = Arc::new(AtomicBool::new(true));
        let (own, is_open): (Arc<Biased<_>>, _) = (record.clone(), open.clone());
        let owner = thread::spawn(move || {
            let change = |pair: &mut [u8; 2]| Some(std::mem::replace(pair, [1; 2]));
            // SAFETY: this is its one owner.
            unsafe { own.as_owner(|| is_open.load(Relaxed), change) }
        });
        open.store(false, SeqCst);
        fence();
        wait_until(|| record.is_idle()).unwrap();
        // SAFETY: loom fails the test if the protocol does not make it so.
        let seen = unsafe { record.as_revoker(|pair| *pair) };
        assert_eq!(seen, [u8::from(owner.join().unwrap().is_some()); 2]);
    });
}

#[test]
fn exit_never_has_a_threads_record_while_that_thread_does() {
    revoke(heavy_fence);
}

#[test]
#[should_panic]
fn without_the_fence_it_would() {
    revoke(|| ());
}

/// The owner records a block at the end of its call, while another thread frees it.
#[test]
fn a_block_that_is_freed_as_it_leaves_the_nursery_is_freed_once() {
    model(|| {
        let young: Arc<Box<YoungBlocks>> = Arc::new(bytemuck::zeroed_box());
        let blocks: Arc<Box<Blocks>> = Arc::new(bytemuck::zeroed_box());
        let mut nursery = nursery_of(1);

        assert!(nursery.admit(&young, BLOCK).is_ok() && blocks.take_whole(BLOCK).is_none());
        assert!(!blocks.may_hold(BLOCK));

        let (cells, table) = (young.clone(), blocks.clone());
        let freer = thread::spawn(move || {
            let was_young = cells.find(BLOCK).is_some_and(|ticket| cells.cancel(BLOCK, ticket));
            (was_young, !was_young && table.take(BLOCK).is_some())
        });
        let (_, ticket, _) = nursery.at(0);
        let allocation = Allocation::new(SourceId(0), SiteId(0), 16, true, Tick(1));
        let inserted = blocks.insert(BLOCK, &[allocation], || young.cancel(BLOCK, ticket));
        let is_recorded = matches!(inserted, Inserted::Yes);

        assert_eq!(freer.join().unwrap(), (!is_recorded, is_recorded));
        assert!(!blocks.may_hold(BLOCK) && young.find(BLOCK).is_none());
    });
}
