//! The table from which exported functions are made.

/// Exports functions that enter through `observe(after)`, `surround(before, after)` or
/// `sample size(before, after)`, as [`crate::arch::entry`] describes, and lists them in `EXPORTS`.
macro_rules! exports {
    ($($name:ident: $entry:ident $($size:ident)?($($handler:path),*);)*) => {
        $(#[allow(non_snake_case)]
        mod $name {
            #[allow(unused_imports)]
            use super::*;

            pub static EXPORT: $crate::bind::Export =
                $crate::bind::Export::new(stringify!($name), exports!(@ $entry $($handler),*));

            #[cfg_attr(not(test), unsafe(no_mangle))]
            #[unsafe(naked)]
            pub unsafe extern "C" fn $name() {
                $crate::arch::entry::hook_body!(EXPORT, $entry $($size)?)
            }
        })*

        pub(super) static EXPORTS: &[&$crate::bind::Export] = &[$(&$name::EXPORT),*];
    };
    (@ observe $after:path) => { (None, Some($after)) };
    (@ surround $before:path) => { (Some($before), None) };
    (@ $entry:ident $before:path, $after:path) => { (Some($before), Some($after)) };
}

pub(super) use exports;
