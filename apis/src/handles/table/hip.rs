//! The HIP runtime. A reset of the device frees its memory, pools and streams, but no event or module.

use super::notation::{Table, create, export, made, release, rule};
use crate::Resource::{Device, Managed, Pinned};
use crate::handles::objects::parent::Platform::Hip;
use crate::handles::rule::size::Size;
use crate::handles::rule::{Also, ContextOp, GraphKinds, GraphOp, Kind, Life, Op, Place, Quirk};
use crate::handles::rule::{Rule, VirtualOp};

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
static EVENT: Kind = Kind::handle("event");
pub(super) static MODULE: Kind = Kind::handle("module");
pub(super) static LIBRARY: Kind = Kind::handle("library");
static LINK_STATE: Kind = Kind::handle("link state");
static GRAPH: Kind = Kind::handle("graph");
static GRAPH_EXEC: Kind = Kind::handle("executable graph");
static TEXTURE: Kind = Kind::handle("texture").life(ON_DEVICE);
static SURFACE: Kind = Kind::handle("surface").life(ON_DEVICE);
static EXTERNAL_MEMORY: Kind = Kind::handle("external memory").life(ON_DEVICE);
static SEMAPHORE: Kind = Kind::handle("semaphore").life(ON_DEVICE);
static GRAPHICS: Kind = Kind::handle("graphics resource").life(ON_DEVICE).mapped_as(&MAPPED);
static MAPPED: Kind = Kind::handle("graphics mapping").life(ON_DEVICE);
static GRAPHS: GraphKinds = GraphKinds { graph: &GRAPH, executable: &GRAPH_EXEC, memory: &MEMORY };

const fn context(op: ContextOp, names: &'static str) -> Rule {
    rule(Op::Context(Hip, op), names)
}

const fn graph(op: GraphOp, names: &'static str) -> Rule {
    rule(Op::Graph(&GRAPHS, op), names)
}

pub(super) static TABLE: Table = Table {
    rules: RULES,
    no_duty: &[
        ("CreateChannelDesc", "it fills in the caller's structure"),
        ("GetAllocation NodeGetParams NodeFindInClone GetMapped GetMipMapped", "it only asks"),
        ("AttachMem BindTexture NodeSetEnabled NodeGetEnabled", "it is a setting"),
        ("hipInit EnablePeerAccess ProfilerStart", "repeating it adds nothing"),
        ("AddDependencies", "it is a part of its graph"),
        ("ExportPointer", "the caller gets plain bytes"),
        ("MapArrayAsync", "the array is counted, and the mapping ends with it"),
    ],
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
    create(&MEMORY, 1, "hipMallocAsync").bytes(Device, Size::Arg(2)).also(Also::InStream(3)),
    create(&MEMORY, 1, "hipMallocFromPoolAsync").bytes(Device, Size::Arg(2)).also(Also::InStream(4)),
    create(&IMPORTED_POINTER, 1, "hipMemPoolImportPointer"),
    release(&MEMORY, 1, "hipFree hipFreeHost hipHostFree"),
    release(&MEMORY, 1, "hipFreeAsync").also(Also::InStream(2)),
    rule(Op::Create(made(&REGISTERED, Place::Arg(1))), "hipHostRegister").bytes(Pinned, Size::Arg(2)),
    release(&REGISTERED, 1, "hipHostUnregister"),
    create(&IPC_MAPPING, 1, "hipIpcOpenMemHandle").quirk(Quirk::Counted),
    release(&IPC_MAPPING, 1, "hipIpcCloseMemHandle"),
    create(&POOL, 1, "hipMemPoolCreate hipMemPoolImportFromShareableHandle"),
    release(&POOL, 1, "hipMemPoolDestroy"),

    rule(Op::Virtual(VirtualOp::Create), "hipMemCreate"),
    rule(Op::Virtual(VirtualOp::Import), "hipMemImportFromShareableHandle"),
    rule(Op::Virtual(VirtualOp::Retain), "hipMemRetainAllocationHandle"),
    rule(Op::Virtual(VirtualOp::Release), "hipMemRelease"),
    rule(Op::Virtual(VirtualOp::Map), "hipMemMap"),
    rule(Op::Virtual(VirtualOp::Unmap), "hipMemUnmap"),
    create(&ADDRESS_RANGE, 1, "hipMemAddressReserve"),
    release(&ADDRESS_RANGE, 1, "hipMemAddressFree"),
    export(1, "hipMemExportToShareableHandle hipMemPoolExportToShareableHandle").only_if(3, &[1]),
    export(1, "hipMemGetHandleForAddressRange").only_if(4, &[1]),

    create(&ARRAY, 1, "hipMallocArray").bytes(Device, Size::RuntimeArray),
    create(&ARRAY, 1, "hipMalloc3DArray").bytes(Device, Size::RuntimeArray3D),
    create(&ARRAY, 1, "hipArrayCreate").bytes(Device, Size::DriverArray),
    create(&ARRAY, 1, "hipArray3DCreate").bytes(Device, Size::DriverArray3D),
    release(&ARRAY, 1, "hipFreeArray hipArrayDestroy"),
    create(&MIPMAP, 1, "hipMallocMipmappedArray").bytes(Device, Size::RuntimeMipmap),
    create(&MIPMAP, 1, "hipMipmappedArrayCreate").bytes(Device, Size::DriverMipmap),
    release(&MIPMAP, 1, "hipFreeMipmappedArray hipMipmappedArrayDestroy"),

    // A context is only another name for a device, and releasing or resetting it frees nothing.
    context(ContextOp::SetDevice, "hipSetDevice"),
    context(ContextOp::SetCurrent, "hipCtxSetCurrent"),
    context(ContextOp::Push, "hipCtxPushCurrent"),
    context(ContextOp::Pop, "hipCtxPopCurrent"),
    context(ContextOp::PushPrimary(3), "hipCtxCreate"),
    context(ContextOp::RetainPrimary(2), "hipDevicePrimaryCtxRetain"),
    context(ContextOp::ResetDevice, "hipDeviceReset"),

    create(&STREAM, 1, "hipStreamCreate hipStreamCreateWithFlags hipStreamCreateWithPriority hipExtStreamCreateWithCUMask"),
    release(&STREAM, 1, "hipStreamDestroy"),
    create(&EVENT, 1, "hipEventCreate hipEventCreateWithFlags hipIpcOpenEventHandle"),
    release(&EVENT, 1, "hipEventDestroy"),
    rule(Op::RecordEvent, "hipEventRecord hipEventRecordWithFlags"),
    rule(Op::WaitForEvent, "hipStreamWaitEvent"),
    create(&MODULE, 1, "hipModuleLoad hipModuleLoadData hipModuleLoadDataEx hipModuleLoadFatBinary"),
    release(&MODULE, 1, "hipModuleUnload"),
    create(&LIBRARY, 1, "hipLibraryLoadData hipLibraryLoadFromFile"),
    release(&LIBRARY, 1, "hipLibraryUnload"),
    create(&LINK_STATE, 4, "hipLinkCreate"),
    release(&LINK_STATE, 1, "hipLinkDestroy"),

    create(&GRAPH, 1, "hipGraphCreate hipGraphClone"),
    rule(Op::BeginCapture { platform: Hip, to_graph: false }, "hipStreamBeginCapture"),
    rule(Op::BeginCapture { platform: Hip, to_graph: true }, "hipStreamBeginCaptureToGraph").also(Also::Extends(&GRAPHS)),
    rule(Op::EndCapture(made(&GRAPH, Place::At(2))), "hipStreamEndCapture"),
    graph(GraphOp::AddNode, "hipGraphAddKernelNode hipGraphAddMemcpyNode hipGraphAddMemsetNode hipGraphAddHostNode"),
    graph(GraphOp::AddNode, "hipGraphAddMemcpyNode1D hipGraphAddMemcpyNodeToSymbol hipGraphAddMemcpyNodeFromSymbol"),
    graph(GraphOp::AddNode, "hipGraphAddChildGraphNode hipGraphAddEmptyNode hipGraphAddEventRecordNode hipGraphAddEventWaitNode"),
    graph(GraphOp::AddAllocation, "hipGraphAddMemAllocNode"),
    graph(GraphOp::AddFree, "hipGraphAddMemFreeNode"),
    graph(GraphOp::DestroyNode, "hipGraphDestroyNode"),
    release(&GRAPH, 1, "hipGraphDestroy"),
    create(&GRAPH_EXEC, 1, "hipGraphInstantiate hipGraphInstantiateWithFlags hipGraphInstantiateWithParams").also(Also::Instantiates(&GRAPHS)),
    graph(GraphOp::Update, "hipGraphExecUpdate"),
    graph(GraphOp::Launch, "hipGraphLaunch"),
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
    create(&MAPPED, 2, "hipGraphicsMapResources").quirk(Quirk::Array(1)),
    rule(Op::ReleaseArray(&MAPPED, 2, 1), "hipGraphicsUnmapResources"),
];
