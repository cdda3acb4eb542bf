//! loom's atomics, cells and fences, under the names of the shim's.

pub use loom::cell::UnsafeCell;
use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::Ordering::{self, SeqCst};

pub const ROUNDS_SPINNING: u32 = 1;
pub const ROUNDS_AWAKE: u32 = 1;

pub fn pause(_: u32) {
    loom::thread::yield_now();
}

pub fn light_fence() {
    loom::sync::atomic::fence(SeqCst);
}

pub use light_fence as heavy_fence;

thread_local! {
    /// loom runs all of a model's threads on one real one.
    static ATOMICS: RefCell<Vec<Rc<dyn Any>>> = RefCell::default();
}

pub fn model(run: impl Fn() + Send + Sync + 'static) {
    loom::model(move || {
        ATOMICS.take();
        run();
    });
}

/// The shim's atomics start as zero bytes, and loom's can't. So each of these stands for one of
/// loom's from its first use on, which has to be before the threads start.
macro_rules! atomics {
    ($($name:ident $value:ty;)*) => {$(
        #[derive(bytemuck::Zeroable)]
        pub struct $name(Cell<u8>);

        // SAFETY: a model's threads take turns.
        unsafe impl Sync for $name {}

        impl $name {
            fn real(&self) -> Rc<loom::sync::atomic::$name> {
                ATOMICS.with_borrow_mut(|all| {
                    if self.0.get() == 0 {
                        all.push(Rc::new(loom::sync::atomic::$name::default()));
                        self.0.set(all.len() as u8);
                    }
                    all[usize::from(self.0.get()) - 1].clone().downcast().unwrap()
                })
            }

            pub fn load(&self, order: Ordering) -> $value {
                self.real().load(order)
            }

            pub fn store(&self, value: $value, order: Ordering) {
                // loom does not order a plain store after a swap, as processors do.
                self.real().swap(value, order);
            }

            pub fn swap(&self, value: $value, order: Ordering) -> $value {
                self.real().swap(value, order)
            }

            pub fn compare_exchange(
                &self,
                old: $value,
                new: $value,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$value, $value> {
                self.real().compare_exchange(old, new, success, failure)
            }
        }
    )*};
}

atomics! {
    AtomicBool bool;
    AtomicU8 u8;
    AtomicU64 u64;
}

/// Every sleep ends by itself, so here it is only a turn for the others.
pub struct Sleepers;

impl Sleepers {
    pub fn announce(&self) -> u32 {
        1
    }

    pub fn sleep(&self, _: u32, _: u32) {
        loom::thread::yield_now();
    }

    pub fn wake_one(&self) {}
}
