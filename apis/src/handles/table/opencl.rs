//! OpenCL, clFFT and CLBlast. CLBlast has no objects of its own.
//!
//! A returned object is judged by its value: the error code is optional, and `clLinkProgram` can set it
//! and still return a program.

use super::notation::{Table, create, export, made, release, release_at, retain, returns, rule};
use crate::Resource::{Device, Managed, Pinned};
use crate::handles::rule::size::Size;
use crate::handles::rule::{Also, Form, Kind, Op, Place, Quirk, Rule, Success};

static SUB_DEVICE: Kind = Kind::handle("sub-device");
static CONTEXT: Kind = Kind::handle("context");
static QUEUE: Kind = Kind::handle("queue");
static BUFFER: Kind = Kind::handle("buffer");
static IMAGE: Kind = Kind::handle("image").released_as(&BUFFER);
static PIPE: Kind = Kind::handle("pipe").released_as(&BUFFER);
static SAMPLER: Kind = Kind::handle("sampler");
static PROGRAM: Kind = Kind::handle("program");
static KERNEL: Kind = Kind::handle("kernel");
static EVENT: Kind = Kind::handle("event");
static COMMAND_BUFFER: Kind = Kind::handle("command buffer");
static SEMAPHORE: Kind = Kind::handle("semaphore");
static ACCELERATOR: Kind = Kind::handle("accelerator");
static SHARED_MEMORY: Kind = Kind::memory().mapped_as(&SHARED_MAPPING);
/// It keeps its buffer alive, so releasing the buffer does not end it.
static MAPPING: Kind = Kind::handle("mapping").form(Form::Repeatable);
static SHARED_MAPPING: Kind = Kind::handle("mapping").form(Form::Repeatable);
static PLAN: Kind = Kind::handle("plan").form(Form::Serial);

const fn event(position: u8) -> Also {
    Also::Event(made(&EVENT, Place::At(position)))
}

pub(super) static TABLE: Table = Table {
    rules: RULES,
    no_duty: &[
        ("clEnqueueBarrier clEnqueueWaitForEvents", "it has no event"),
        ("clGetMemAllocInfoINTEL", "it only asks"),
        ("clfftEnqueueTransform", "its events come from its nested calls"),
        ("clfftInitSetupData", "it fills in the caller's structure"),
    ],
    is_complete: true,
};

#[rustfmt::skip]
static RULES: &[Rule] = &[
    // A root device is never in the registry, so retaining or releasing it does nothing.
    create(&SUB_DEVICE, 4, "clCreateSubDevices clCreateSubDevicesEXT").quirk(Quirk::ArrayCountedAt(5)),
    retain(&SUB_DEVICE, "clRetainDevice clRetainDeviceEXT"),
    release(&SUB_DEVICE, 1, "clReleaseDevice clReleaseDeviceEXT"),
    returns(&CONTEXT, "clCreateContext clCreateContextFromType"),
    retain(&CONTEXT, "clRetainContext"),
    release(&CONTEXT, 1, "clReleaseContext"),
    returns(&QUEUE, "clCreateCommandQueue"),
    returns(&QUEUE, "clCreateCommandQueueWithProperties clCreateCommandQueueWithPropertiesKHR").quirk(Quirk::CountedIfDefaultQueue(3)),
    retain(&QUEUE, "clRetainCommandQueue"),
    release(&QUEUE, 1, "clReleaseCommandQueue"),

    returns(&BUFFER, "clCreateBuffer").bytes(Device, Size::ClBuffer(2)),
    returns(&BUFFER, "clCreateBufferWithProperties clCreateBufferWithPropertiesINTEL").bytes(Device, Size::ClBuffer(3)),
    returns(&BUFFER, "clCreateSubBuffer clCreateFromGLBuffer clImportMemoryARM"),
    returns(&IMAGE, "clCreateImage").bytes(Device, Size::ClImage(2)),
    returns(&IMAGE, "clCreateImageWithProperties").bytes(Device, Size::ClImage(3)),
    returns(&IMAGE, "clCreateImage2D").bytes(Device, Size::ClOldImage(2)),
    returns(&IMAGE, "clCreateImage3D").bytes(Device, Size::ClOldImage(3)),
    returns(&IMAGE, "clCreateFromGLTexture clCreateFromGLTexture2D clCreateFromGLTexture3D clCreateFromGLRenderbuffer"),
    returns(&IMAGE, "clCreateFromEGLImageKHR clCreateFromVA_APIMediaSurfaceINTEL"),
    returns(&PIPE, "clCreatePipe").bytes(Device, Size::Product32(3, 4)),
    retain(&BUFFER, "clRetainMemObject"),
    release(&BUFFER, 1, "clReleaseMemObject"),
    returns(&MAPPING, "clEnqueueMapBuffer").also(event(9)),
    returns(&MAPPING, "clEnqueueMapImage").also(event(11)),
    release(&MAPPING, 3, "clEnqueueUnmapMemObject").also(event(6)),

    returns(&SHARED_MEMORY, "clSVMAlloc clSVMAllocARM").bytes(Managed, Size::Arg(3)),
    release(&SHARED_MEMORY, 2, "clSVMFree clSVMFreeARM").when(Success::Always),
    rule(Op::EnqueueFree(&SHARED_MEMORY, made(&EVENT, Place::At(8))), "clEnqueueSVMFree clEnqueueSVMFreeARM"),
    rule(Op::Create(made(&SHARED_MAPPING, Place::Arg(4))), "clEnqueueSVMMap clEnqueueSVMMapARM").also(event(8)),
    release(&SHARED_MAPPING, 2, "clEnqueueSVMUnmap clEnqueueSVMUnmapARM").also(event(5)),
    returns(&SHARED_MEMORY, "clHostMemAllocINTEL").bytes(Pinned, Size::Arg(3)),
    returns(&SHARED_MEMORY, "clDeviceMemAllocINTEL").bytes(Device, Size::Arg(4)),
    returns(&SHARED_MEMORY, "clSharedMemAllocINTEL").bytes(Managed, Size::Arg(4)),
    release(&SHARED_MEMORY, 2, "clMemFreeINTEL clMemBlockingFreeINTEL"),

    returns(&SAMPLER, "clCreateSampler clCreateSamplerWithProperties"),
    retain(&SAMPLER, "clRetainSampler"),
    release(&SAMPLER, 1, "clReleaseSampler"),
    returns(&PROGRAM, "clCreateProgramWithSource clCreateProgramWithBinary clCreateProgramWithBuiltInKernels"),
    returns(&PROGRAM, "clCreateProgramWithIL clCreateProgramWithILKHR clLinkProgram"),
    retain(&PROGRAM, "clRetainProgram"),
    release(&PROGRAM, 1, "clReleaseProgram"),
    returns(&KERNEL, "clCreateKernel clCloneKernel"),
    create(&KERNEL, 3, "clCreateKernelsInProgram").quirk(Quirk::ArrayCountedAt(4)),
    retain(&KERNEL, "clRetainKernel"),
    release(&KERNEL, 1, "clReleaseKernel"),
    returns(&COMMAND_BUFFER, "clCreateCommandBufferKHR clRemapCommandBufferKHR"),
    retain(&COMMAND_BUFFER, "clRetainCommandBufferKHR"),
    release(&COMMAND_BUFFER, 1, "clReleaseCommandBufferKHR"),
    returns(&SEMAPHORE, "clCreateSemaphoreWithPropertiesKHR"),
    retain(&SEMAPHORE, "clRetainSemaphoreKHR"),
    release(&SEMAPHORE, 1, "clReleaseSemaphoreKHR"),
    export(5, "clGetSemaphoreHandleForTypeKHR").only_if(3, &[0x2055, 0x2058]),
    returns(&ACCELERATOR, "clCreateAcceleratorINTEL"),
    retain(&ACCELERATOR, "clRetainAcceleratorINTEL"),
    release(&ACCELERATOR, 1, "clReleaseAcceleratorINTEL"),

    returns(&EVENT, "clCreateUserEvent clCreateEventFromGLsyncKHR clCreateEventFromEGLSyncKHR"),
    retain(&EVENT, "clRetainEvent"),
    release(&EVENT, 1, "clReleaseEvent"),
    create(&EVENT, 2, "clEnqueueMarker"),
    create(&EVENT, 4, "clEnqueueMarkerWithWaitList clEnqueueBarrierWithWaitList"),
    create(&EVENT, 5, "clEnqueueTask"),
    create(&EVENT, 6, "clEnqueueCommandBufferKHR clEnqueueAcquireGLObjects clEnqueueReleaseGLObjects"),
    create(&EVENT, 6, "clEnqueueAcquireEGLObjectsKHR clEnqueueReleaseEGLObjectsKHR"),
    create(&EVENT, 6, "clEnqueueAcquireExternalMemObjectsKHR clEnqueueReleaseExternalMemObjectsKHR"),
    create(&EVENT, 6, "clEnqueueAcquireGrallocObjectsIMG clEnqueueReleaseGrallocObjectsIMG"),
    create(&EVENT, 7, "clEnqueueMigrateMemObjects clEnqueueMigrateMemObjectEXT clEnqueueWaitSemaphoresKHR clEnqueueSignalSemaphoresKHR"),
    create(&EVENT, 7, "clEnqueueMemAdviseINTEL clEnqueueMigrateMemINTEL clEnqueueMemsetINTEL"),
    create(&EVENT, 8, "clEnqueueFillImage clEnqueueSVMMemcpy clEnqueueSVMMemFill clEnqueueSVMMigrateMem"),
    create(&EVENT, 8, "clEnqueueSVMMemcpyARM clEnqueueSVMMemFillARM clEnqueueMemFillINTEL clEnqueueMemcpyINTEL"),
    create(&EVENT, 9, "clEnqueueNDRangeKernel clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueCopyBuffer clEnqueueFillBuffer"),
    create(&EVENT, 9, "clEnqueueCopyImage clEnqueueCopyImageToBuffer clEnqueueCopyBufferToImage clEnqueueGenerateMipmapIMG"),
    create(&EVENT, 10, "clEnqueueNativeKernel"),
    create(&EVENT, 11, "clEnqueueReadImage clEnqueueWriteImage"),
    create(&EVENT, 13, "clEnqueueCopyBufferRect"),
    create(&EVENT, 14, "clEnqueueReadBufferRect clEnqueueWriteBufferRect"),

    // The events of clfftEnqueueTransform and of CLBlast come from their nested enqueues.
    create(&PLAN, 1, "clfftCreateDefaultPlan clfftCopyPlan"),
    release_at(&PLAN, "clfftDestroyPlan"),
    rule(Op::ReleaseAll(&PLAN), "clfftTeardown"),
];
