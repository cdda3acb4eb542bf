//! NVML. Its devices are only looked up, and belong to nobody.

use super::notation::{Table, create, release};
use crate::handles::rule::{Kind, Rule};

static EVENT_SET: Kind = Kind::handle("event set");
static SAMPLE: Kind = Kind::handle("sample");

pub(super) static TABLE: Table = Table {
    rules: RULES,
    no_duty: &[
        ("LockedClocks Enable", "it is a setting"),
        ("Get", "it only asks"),
        ("RegisterEvents nvmlEventSetRegister", "it is a part of its event set"),
        ("CreateGpuInstance CreateComputeInstance", "it divides the GPU, for all processes"),
    ],
    is_complete: true,
};

static RULES: &[Rule] = &[
    create(&EVENT_SET, 1, "nvmlEventSetCreate"),
    release(&EVENT_SET, 1, "nvmlEventSetFree"),
    create(&SAMPLE, 1, "nvmlGpmSampleAlloc"),
    release(&SAMPLE, 1, "nvmlGpmSampleFree"),
];
