//! HIP, hipFFT and rocFFT.

use super::rows::{Table, create, made, release, row};
use crate::handles::parent::Platform::Hip;
use crate::handles::rule::{ContextOp, Form, Kind, Life, Op, Place, Quirk, Rule, VirtualOp};
use crate::handles::size::Size;
use crate::report::Resource::{Device, Managed, Pinned};

const ON_DEVICE: Life = Life::Context(Hip);

static MEMORY: Kind = Kind::memory().life(ON_DEVICE);
static IMPORTED_POINTER: Kind = Kind::handle("imported pointer").released_as(&MEMORY);
static REGISTERED: Kind = Kind::memory().life(ON_DEVICE);
static IPC_MAPPING: Kind = Kind::handle("mapping").life(ON_DEVICE);
static ADDRESS_RANGE: Kind = Kind::handle("address range");
static POOL: Kind = Kind::handle("pool").life(ON_DEVICE);
static ARRAY: Kind = Kind::handle("array").life(ON_DEVICE);
static MIPMAP: Kind = Kind::handle("array").life(ON_DEVICE);
static STREAM: Kind = Kind::handle("stream").life(ON_DEVICE);
static EVENT: Kind = Kind::handle("event").life(ON_DEVICE);
static MODULE: Kind = Kind::handle("module").life(ON_DEVICE);
static LIBRARY: Kind = Kind::handle("library");
static LINK_STATE: Kind = Kind::handle("link state");
static GRAPH: Kind = Kind::handle("graph");
static GRAPH_EXEC: Kind = Kind::handle("executable graph");
static TEXTURE: Kind = Kind::handle("texture").life(ON_DEVICE);
static SURFACE: Kind = Kind::handle("surface").life(ON_DEVICE);
static EXTERNAL_MEMORY: Kind = Kind::handle("external memory").life(ON_DEVICE);
static SEMAPHORE: Kind = Kind::handle("semaphore").life(ON_DEVICE);
static GRAPHICS: Kind = Kind::handle("graphics resource").life(ON_DEVICE);
/// A pointer on AMD and an int on NVIDIA. The low half is safe to read on both.
static HIPFFT_PLAN: Kind = Kind::handle("plan").form(Form::Int);
static ROCFFT_PLAN: Kind = Kind::handle("rocFFT plan");
static BUFFER: Kind = Kind::handle("buffer");
static DESCRIPTOR: Kind = Kind::handle("descriptor");
static INFO: Kind = Kind::handle("info object");

const fn context(op: ContextOp, names: &'static str) -> Rule {
    row(Op::Context(Hip, op), names)
}

pub(super) static TABLE: Table = Table {
    rules: RULES,
    creates_nothing: "hipCreateChannelDesc hipMemGetAllocationGranularity \
        hipMemGetAllocationPropertiesFromHandle hipGraphAddMemAllocNode \
        hipGraphMemAllocNodeGetParams hipGraphNodeFindInClone hipfftSetAutoAllocation",
    is_complete: true,
};

#[rustfmt::skip]
static RULES: &[Rule] = &[
    create(&MEMORY, 1, "hipMalloc hipExtMallocWithFlags").bytes(Device, Size::Arg(2)),
    create(&MEMORY, 1, "hipMallocPitch hipMemAllocPitch").bytes(Device, Size::Pitch),
    create(&MEMORY, 1, "hipMalloc3D").bytes(Device, Size::Pitch3D),
    create(&MEMORY, 1, "hipMallocManaged").bytes(Managed, Size::Arg(2)),
    create(&MEMORY, 1, "hipHostMalloc hipHostAlloc hipMallocHost hipMemAllocHost").bytes(Pinned, Size::Arg(2)),
    create(&MEMORY, 1, "hipExternalMemoryGetMappedBuffer").bytes(Device, Size::Field(3, 8)),
    create(&MEMORY, 1, "hipMallocAsync hipMallocFromPoolAsync").bytes(Device, Size::Arg(2)).quirk(Quirk::StreamOrdered),
    create(&IMPORTED_POINTER, 1, "hipMemPoolImportPointer"),
    release(&MEMORY, 1, "hipFree hipFreeAsync hipFreeHost hipHostFree"),
    row(Op::Create(made(&REGISTERED, Place::Arg(1))), "hipHostRegister").bytes(Pinned, Size::Arg(2)),
    release(&REGISTERED, 1, "hipHostUnregister"),
    create(&IPC_MAPPING, 1, "hipIpcOpenMemHandle").quirk(Quirk::Counted),
    release(&IPC_MAPPING, 1, "hipIpcCloseMemHandle"),
    create(&POOL, 1, "hipMemPoolCreate hipMemPoolImportFromShareableHandle"),
    release(&POOL, 1, "hipMemPoolDestroy"),

    row(Op::Virtual(VirtualOp::Create), "hipMemCreate"),
    row(Op::Virtual(VirtualOp::Import), "hipMemImportFromShareableHandle"),
    row(Op::Virtual(VirtualOp::Retain), "hipMemRetainAllocationHandle"),
    row(Op::Virtual(VirtualOp::Release), "hipMemRelease"),
    row(Op::Virtual(VirtualOp::Map), "hipMemMap"),
    row(Op::Virtual(VirtualOp::Unmap), "hipMemUnmap"),
    create(&ADDRESS_RANGE, 1, "hipMemAddressReserve"),
    release(&ADDRESS_RANGE, 1, "hipMemAddressFree"),

    create(&ARRAY, 1, "hipMallocArray").bytes(Device, Size::RuntimeArray),
    create(&ARRAY, 1, "hipMalloc3DArray").bytes(Device, Size::RuntimeArray3D),
    create(&ARRAY, 1, "hipArrayCreate").bytes(Device, Size::DriverArray),
    create(&ARRAY, 1, "hipArray3DCreate").bytes(Device, Size::DriverArray3D),
    release(&ARRAY, 1, "hipFreeArray hipArrayDestroy"),
    create(&MIPMAP, 1, "hipMallocMipmappedArray").bytes(Device, Size::RuntimeMipmap),
    create(&MIPMAP, 1, "hipMipmappedArrayCreate").bytes(Device, Size::DriverMipmap),
    release(&MIPMAP, 1, "hipFreeMipmappedArray hipMipmappedArrayDestroy"),

    // A context is only another name for a device, and releasing it frees nothing.
    context(ContextOp::SetDevice, "hipSetDevice"),
    context(ContextOp::SetCurrent, "hipCtxSetCurrent"),
    context(ContextOp::Push, "hipCtxPushCurrent"),
    context(ContextOp::Pop, "hipCtxPopCurrent"),
    context(ContextOp::PushPrimary(3), "hipCtxCreate"),
    context(ContextOp::RetainPrimary(2), "hipDevicePrimaryCtxRetain"),
    context(ContextOp::ResetPrimary, "hipDevicePrimaryCtxReset"),
    context(ContextOp::ResetDevice, "hipDeviceReset"),

    create(&STREAM, 1, "hipStreamCreate hipStreamCreateWithFlags hipStreamCreateWithPriority hipExtStreamCreateWithCUMask"),
    release(&STREAM, 1, "hipStreamDestroy"),
    create(&EVENT, 1, "hipEventCreate hipEventCreateWithFlags hipIpcOpenEventHandle"),
    release(&EVENT, 1, "hipEventDestroy"),
    create(&MODULE, 1, "hipModuleLoad hipModuleLoadData hipModuleLoadDataEx hipModuleLoadFatBinary"),
    release(&MODULE, 1, "hipModuleUnload"),
    create(&LIBRARY, 1, "hipLibraryLoadData hipLibraryLoadFromFile"),
    release(&LIBRARY, 1, "hipLibraryUnload"),
    create(&LINK_STATE, 4, "hipLinkCreate"),
    release(&LINK_STATE, 1, "hipLinkDestroy"),

    create(&GRAPH, 1, "hipGraphCreate hipGraphClone"),
    row(Op::BeginCapture { platform: Hip, to_graph: false }, "hipStreamBeginCapture"),
    row(Op::BeginCapture { platform: Hip, to_graph: true }, "hipStreamBeginCaptureToGraph"),
    row(Op::EndCapture(made(&GRAPH, Place::At(2))), "hipStreamEndCapture"),
    release(&GRAPH, 1, "hipGraphDestroy"),
    create(&GRAPH_EXEC, 1, "hipGraphInstantiate hipGraphInstantiateWithFlags hipGraphInstantiateWithParams"),
    release(&GRAPH_EXEC, 1, "hipGraphExecDestroy"),

    create(&TEXTURE, 1, "hipCreateTextureObject hipTexObjectCreate"),
    release(&TEXTURE, 1, "hipDestroyTextureObject hipTexObjectDestroy"),
    create(&SURFACE, 1, "hipCreateSurfaceObject"),
    release(&SURFACE, 1, "hipDestroySurfaceObject"),
    create(&EXTERNAL_MEMORY, 1, "hipImportExternalMemory"),
    release(&EXTERNAL_MEMORY, 1, "hipDestroyExternalMemory"),
    create(&SEMAPHORE, 1, "hipImportExternalSemaphore"),
    release(&SEMAPHORE, 1, "hipDestroyExternalSemaphore"),
    create(&GRAPHICS, 1, "hipGraphicsGLRegisterBuffer hipGraphicsGLRegisterImage"),
    release(&GRAPHICS, 1, "hipGraphicsUnregisterResource"),

    create(&HIPFFT_PLAN, 1, "hipfftCreate hipfftPlan1d hipfftPlan2d hipfftPlan3d hipfftPlanMany"),
    release(&HIPFFT_PLAN, 1, "hipfftDestroy"),
    create(&BUFFER, 2, "hipfftXtMalloc"),
    release(&BUFFER, 1, "hipfftXtFree"),

    create(&ROCFFT_PLAN, 1, "rocfft_plan_create"),
    release(&ROCFFT_PLAN, 1, "rocfft_plan_destroy"),
    create(&DESCRIPTOR, 1, "rocfft_plan_description_create rocfft_field_create rocfft_brick_create"),
    release(&DESCRIPTOR, 1, "rocfft_plan_description_destroy rocfft_field_destroy rocfft_brick_destroy"),
    create(&INFO, 1, "rocfft_execution_info_create"),
    release(&INFO, 1, "rocfft_execution_info_destroy"),
    create(&BUFFER, 1, "rocfft_cache_serialize"),
    release(&BUFFER, 1, "rocfft_cache_buffer_free"),
];
