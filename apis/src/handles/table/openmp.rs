//! LLVM's and Intel's OpenMP offload runtime. Mapped variables are counted by rules of the language
//! that the table can't follow, so it is not complete. Bytes come from the nested calls.

use super::notation::{Table, release, returns};
use crate::handles::rule::{Kind, Rule, Success};

static ALLOCATION: Kind = Kind::handle("target allocation");

pub(super) static TABLE: Table = Table { rules: RULES, no_duty: &[], is_complete: false };

static RULES: &[Rule] = &[
    returns(&ALLOCATION, "omp_target_alloc"),
    release(&ALLOCATION, 1, "omp_target_free").when(Success::Always),
];
