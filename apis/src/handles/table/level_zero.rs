//! Level Zero's memory and the plain pairs of its core API. Build logs, IPC, tools and extensions
//! have no rules, so the table is not complete.

use super::notation::{Table, create, release};
use crate::Resource::{Device, Managed, Pinned};
use crate::handles::rule::size::Size;
use crate::handles::rule::{Kind, Life, Quirk, Rule};

static CONTEXT: Kind = Kind::handle("context").life(Life::Parent);
static MEMORY: Kind = Kind::memory();
static PHYSICAL_MEMORY: Kind = Kind::memory();
static ADDRESS_RANGE: Kind = Kind::handle("address range");
static QUEUE: Kind = Kind::handle("queue");
static COMMAND_LIST: Kind = Kind::handle("command list");
static EVENT_POOL: Kind = Kind::handle("event pool");
static EVENT: Kind = Kind::handle("event");
static FENCE: Kind = Kind::handle("fence");
static IMAGE: Kind = Kind::handle("image");
static MODULE: Kind = Kind::handle("module");
static KERNEL: Kind = Kind::handle("kernel");
static SAMPLER: Kind = Kind::handle("sampler");

const IN_CONTEXT: Quirk = Quirk::Within(&CONTEXT, 1);

pub(super) static TABLE: Table = Table { rules: RULES, no_duty: &[], is_complete: false };

#[rustfmt::skip]
static RULES: &[Rule] = &[
    create(&CONTEXT, 3, "zeContextCreate"),
    create(&CONTEXT, 5, "zeContextCreateEx"),
    release(&CONTEXT, 1, "zeContextDestroy"),
    create(&MEMORY, 6, "zeMemAllocDevice").bytes(Device, Size::Arg(3)).quirk(IN_CONTEXT),
    create(&MEMORY, 5, "zeMemAllocHost").bytes(Pinned, Size::Arg(3)).quirk(IN_CONTEXT),
    create(&MEMORY, 7, "zeMemAllocShared").bytes(Managed, Size::Arg(4)).quirk(IN_CONTEXT),
    release(&MEMORY, 2, "zeMemFree"),
    release(&MEMORY, 3, "zeMemFreeExt"),
    create(&PHYSICAL_MEMORY, 4, "zePhysicalMemCreate").bytes(Device, Size::Field(3, 24)).quirk(IN_CONTEXT),
    release(&PHYSICAL_MEMORY, 2, "zePhysicalMemDestroy"),
    create(&ADDRESS_RANGE, 4, "zeVirtualMemReserve").quirk(IN_CONTEXT),
    release(&ADDRESS_RANGE, 2, "zeVirtualMemFree"),
    create(&QUEUE, 4, "zeCommandQueueCreate"),
    release(&QUEUE, 1, "zeCommandQueueDestroy"),
    create(&COMMAND_LIST, 4, "zeCommandListCreate zeCommandListCreateImmediate"),
    release(&COMMAND_LIST, 1, "zeCommandListDestroy"),
    create(&EVENT_POOL, 5, "zeEventPoolCreate"),
    release(&EVENT_POOL, 1, "zeEventPoolDestroy"),
    create(&EVENT, 3, "zeEventCreate"),
    release(&EVENT, 1, "zeEventDestroy"),
    create(&FENCE, 3, "zeFenceCreate"),
    release(&FENCE, 1, "zeFenceDestroy"),
    create(&IMAGE, 4, "zeImageCreate"),
    create(&IMAGE, 5, "zeImageViewCreateExp zeImageViewCreateExt"),
    release(&IMAGE, 1, "zeImageDestroy"),
    create(&MODULE, 4, "zeModuleCreate"),
    release(&MODULE, 1, "zeModuleDestroy"),
    create(&KERNEL, 3, "zeKernelCreate"),
    release(&KERNEL, 1, "zeKernelDestroy"),
    create(&SAMPLER, 4, "zeSamplerCreate"),
    release(&SAMPLER, 1, "zeSamplerDestroy"),
];
