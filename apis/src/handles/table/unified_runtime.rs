//! The Unified Runtime, beneath SYCL. Its objects are made of OpenCL's, Level Zero's or CUDA's, so
//! they have names of their own, and their bytes come from those nested calls.

use super::notation::{Table, create, made, release, retain};
use crate::handles::rule::{Also, Form, Kind, Place, Rule};

static CONTEXT: Kind = Kind::handle("UR context");
static QUEUE: Kind = Kind::handle("UR queue");
static BUFFER: Kind = Kind::handle("UR buffer");
static MAPPING: Kind = Kind::handle("UR mapping").form(Form::Repeatable);
static USM: Kind = Kind::handle("USM allocation");
static POOL: Kind = Kind::handle("USM pool");
static SAMPLER: Kind = Kind::handle("UR sampler");
static PROGRAM: Kind = Kind::handle("UR program");
static KERNEL: Kind = Kind::handle("UR kernel");
static EVENT: Kind = Kind::handle("UR event");

const fn event(position: u8) -> Also {
    Also::Event(made(&EVENT, Place::At(position)))
}

/// The position of a prototype's `parameter`, where this many before it are structures of three
/// words. x86-64 copies those to the stack and gives their registers to later parameters. AArch64
/// passes their addresses.
const fn after_structures(structures: u8, parameter: u8) -> u8 {
    match parameter - structures {
        _ if cfg!(target_arch = "aarch64") => parameter,
        register @ ..=6 => register,
        word => word + 3 * structures,
    }
}

pub(super) static TABLE: Table = Table {
    rules: RULES,
    no_duty: &[
        ("urLoaderInit urLoaderConfigEnable urAdapterRetain urDeviceRetain", "there is only one"),
        ("EnablePeerAccess SetMockingEnabled", "it is a setting"),
        ("GetMemAllocInfo", "it only asks"),
    ],
    is_complete: true,
};

#[rustfmt::skip]
static RULES: &[Rule] = &[
    create(&CONTEXT, 4, "urContextCreate"),
    retain(&CONTEXT, "urContextRetain"),
    release(&CONTEXT, 1, "urContextRelease"),
    create(&QUEUE, 4, "urQueueCreate"),
    retain(&QUEUE, "urQueueRetain"),
    release(&QUEUE, 1, "urQueueRelease"),
    create(&BUFFER, 5, "urMemBufferCreate urMemBufferPartition"),
    create(&BUFFER, 6, "urMemImageCreate"),
    retain(&BUFFER, "urMemRetain"),
    release(&BUFFER, 1, "urMemRelease"),
    create(&MAPPING, 10, "urEnqueueMemBufferMap").also(event(9)),
    release(&MAPPING, 3, "urEnqueueMemUnmap").also(event(6)),
    create(&USM, 5, "urUSMHostAlloc"),
    create(&USM, 6, "urUSMDeviceAlloc urUSMSharedAlloc"),
    release(&USM, 2, "urUSMFree"),
    release(&USM, 3, "urEnqueueUSMFreeExp").also(event(6)),
    create(&POOL, 3, "urUSMPoolCreate"),
    retain(&POOL, "urUSMPoolRetain"),
    release(&POOL, 1, "urUSMPoolRelease"),
    create(&SAMPLER, 3, "urSamplerCreate"),
    retain(&SAMPLER, "urSamplerRetain"),
    release(&SAMPLER, 1, "urSamplerRelease"),
    create(&PROGRAM, 5, "urProgramCreateWithIL urProgramLink"),
    retain(&PROGRAM, "urProgramRetain"),
    release(&PROGRAM, 1, "urProgramRelease"),
    create(&KERNEL, 3, "urKernelCreate"),
    retain(&KERNEL, "urKernelRetain"),
    release(&KERNEL, 1, "urKernelRelease"),

    retain(&EVENT, "urEventRetain"),
    release(&EVENT, 1, "urEventRelease"),
    create(&EVENT, 4, "urEnqueueEventsWait urEnqueueEventsWaitWithBarrier"),
    create(&EVENT, 5, "urEnqueueUSMAdvise urEnqueueEventsWaitWithBarrierExt"),
    create(&EVENT, 7, "urEnqueueUSMPrefetch"),
    create(&EVENT, 8, "urEnqueueUSMFill urEnqueueUSMMemcpy"),
    create(&EVENT, 9, "urEnqueueMemBufferRead urEnqueueMemBufferWrite urEnqueueMemBufferCopy urEnqueueMemBufferFill"),
    create(&EVENT, 9, "urEnqueueReadHostPipe urEnqueueWriteHostPipe"),
    create(&EVENT, 10, "urEnqueueUSMFill2D urEnqueueDeviceGlobalVariableWrite urEnqueueDeviceGlobalVariableRead"),
    create(&EVENT, 11, "urEnqueueUSMMemcpy2D"),
    create(&EVENT, after_structures(3, 9), "urEnqueueMemImageCopy"),
    create(&EVENT, after_structures(2, 11), "urEnqueueMemImageRead urEnqueueMemImageWrite"),
    create(&EVENT, after_structures(3, 13), "urEnqueueMemBufferCopyRect"),
    create(&EVENT, after_structures(3, 14), "urEnqueueMemBufferReadRect urEnqueueMemBufferWriteRect"),
];
