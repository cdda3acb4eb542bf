//! The CUDA runtime and driver. Either can release what the other made, so they share all kinds.

use super::notation::{Table, create, export, made, rule};
use crate::Resource::{Device, Managed, Pinned};
use crate::handles::objects::parent::Platform::Cuda;
use crate::handles::rule::size::Size;
use crate::handles::rule::{Also, ContextOp, GraphKinds, GraphOp, Kind, Life, Op, Place, Quirk};
use crate::handles::rule::{Rule, Success, VirtualOp};

const IN_CONTEXT: Life = Life::Context(Cuda);

pub(in crate::handles) static CONTEXT: Kind = Kind::handle("context").life(Life::Parent);
pub(super) static MEMORY: Kind = Kind::memory().life(IN_CONTEXT);
static POOL_MEMORY: Kind = Kind::memory().released_as(&MEMORY);
static IMPORTED_POINTER: Kind = Kind::handle("imported pointer").released_as(&MEMORY);
static REGISTERED: Kind = Kind::memory().life(IN_CONTEXT);
static IPC_MAPPING: Kind = Kind::handle("mapping").life(IN_CONTEXT);
static ADDRESS_RANGE: Kind = Kind::handle("address range");
static POOL: Kind = Kind::handle("pool");
static ARRAY: Kind = Kind::handle("array").life(IN_CONTEXT);
static MIPMAP: Kind = Kind::handle("array").life(IN_CONTEXT);
static GREEN_CONTEXT: Kind = Kind::handle("green context");
static STREAM: Kind = Kind::handle("stream").life(IN_CONTEXT);
static EVENT: Kind = Kind::handle("event").life(IN_CONTEXT);
pub(super) static MODULE: Kind = Kind::handle("module").life(IN_CONTEXT);
pub(super) static LIBRARY: Kind = Kind::handle("library").life(Life::ContextIfInternal(Cuda));
static LINK_STATE: Kind = Kind::handle("link state").life(IN_CONTEXT);
static GRAPH: Kind = Kind::handle("graph").life(Life::ContextIfInternal(Cuda));
static GRAPH_EXEC: Kind = Kind::handle("executable graph").life(Life::ContextIfInternal(Cuda));
static TEXTURE: Kind = Kind::handle("texture").life(IN_CONTEXT);
static TEXTURE_REFERENCE: Kind = Kind::handle("texture").life(IN_CONTEXT);
static SURFACE: Kind = Kind::handle("surface").life(IN_CONTEXT);
static EXTERNAL_MEMORY: Kind = Kind::handle("external memory").life(IN_CONTEXT);
static SEMAPHORE: Kind = Kind::handle("semaphore").life(IN_CONTEXT);
static GRAPHICS: Kind = Kind::handle("graphics resource").life(IN_CONTEXT).mapped_as(&MAPPED);
static MAPPED: Kind = Kind::handle("graphics mapping").life(IN_CONTEXT);
static GRAPHS: GraphKinds =
    GraphKinds { graph: &GRAPH, executable: &GRAPH_EXEC, memory: &POOL_MEMORY };

/// A release that comes after the driver has shut down, from a destructor, has nothing left to do.
const RELEASED: Success = Success::ZeroOr(4);

const fn release(kind: &'static Kind, names: &'static str) -> Rule {
    super::notation::release(kind, 1, names).when(RELEASED)
}

const fn context(op: ContextOp, names: &'static str) -> Rule {
    rule(Op::Context(Cuda, op), names)
}

const fn graph(op: GraphOp, names: &'static str) -> Rule {
    rule(Op::Graph(&GRAPHS, op), names)
}

/// The ABI of CUDA 3.1 and before, still exported under the plain names, has 32-bit pointers.
const fn create32(names: &'static str) -> Rule {
    rule(Op::Create(made(&MEMORY, Place::At32(1))), names)
}

pub(super) static TABLE: Table = Table {
    rules: RULES,
    no_duty: &[
        ("CreateChannelDesc TensorMap", "it fills in the caller's structure"),
        ("GetAllocation NodeGetParams NodeFindInClone GetMapped GetExportTable", "it only asks"),
        ("SetMapFlags AttachMem NodeSetEnabled NodeGetEnabled", "it is a setting"),
        ("cuInit cudaInitDevice EnablePeerAccess", "repeating it adds nothing"),
        ("ConditionalHandleCreate AddDependencies", "it is a part of its graph"),
        ("ExportPointer", "the caller gets plain bytes"),
        ("MapArrayAsync", "the array is counted, and the mapping ends with it"),
        ("ProcessLock", "it acts on another process"),
    ],
    is_complete: true,
};

#[rustfmt::skip]
static RULES: &[Rule] = &[
    create(&MEMORY, 1, "cudaMalloc cuMemAlloc_v2").bytes(Device, Size::Arg(2)),
    create(&MEMORY, 1, "cudaMallocPitch cuMemAllocPitch_v2").bytes(Device, Size::Pitch),
    create(&MEMORY, 1, "cudaMalloc3D").bytes(Device, Size::Pitch3D),
    create(&MEMORY, 1, "cudaMallocManaged cuMemAllocManaged").bytes(Managed, Size::Arg(2)),
    create(&MEMORY, 1, "cudaMallocHost cudaHostAlloc cuMemAllocHost_v2 cuMemHostAlloc").bytes(Pinned, Size::Arg(2)),
    create(&MEMORY, 1, "cudaExternalMemoryGetMappedBuffer cuExternalMemoryGetMappedBuffer").bytes(Device, Size::Field(3, 8)),
    create(&POOL_MEMORY, 1, "cudaMallocAsync cuMemAllocAsync").bytes(Device, Size::Arg(2)).also(Also::InStream(3)),
    create(&POOL_MEMORY, 1, "cudaMallocFromPoolAsync cuMemAllocFromPoolAsync").bytes(Device, Size::Arg(2)).also(Also::InStream(4)),
    create(&IMPORTED_POINTER, 1, "cudaMemPoolImportPointer cuMemPoolImportPointer"),
    release(&MEMORY, "cudaFree cudaFreeHost cuMemFree_v2 cuMemFreeHost"),
    release(&MEMORY, "cudaFreeAsync cuMemFreeAsync").also(Also::InStream(2)),
    create32("cuMemAlloc").bytes(Device, Size::Arg32(2)),
    create32("cuMemAllocPitch").bytes(Device, Size::Pitch32),
    create(&MEMORY, 1, "cuMemAllocHost").bytes(Pinned, Size::Arg32(2)),
    rule(Op::Release(&MEMORY, Place::Arg32(1)), "cuMemFree").when(RELEASED),

    rule(Op::Create(made(&REGISTERED, Place::Arg(1))), "cudaHostRegister cuMemHostRegister").bytes(Pinned, Size::Arg(2)),
    release(&REGISTERED, "cudaHostUnregister cuMemHostUnregister"),
    create(&IPC_MAPPING, 1, "cudaIpcOpenMemHandle cuIpcOpenMemHandle").quirk(Quirk::Counted),
    release(&IPC_MAPPING, "cudaIpcCloseMemHandle cuIpcCloseMemHandle"),
    create(&POOL, 1, "cudaMemPoolCreate cuMemPoolCreate cudaMemPoolImportFromShareableHandle cuMemPoolImportFromShareableHandle"),
    release(&POOL, "cudaMemPoolDestroy cuMemPoolDestroy"),

    rule(Op::Virtual(VirtualOp::Create), "cuMemCreate"),
    rule(Op::Virtual(VirtualOp::Import), "cuMemImportFromShareableHandle cuMulticastCreate"),
    rule(Op::Virtual(VirtualOp::Retain), "cuMemRetainAllocationHandle"),
    rule(Op::Virtual(VirtualOp::Release), "cuMemRelease").when(RELEASED),
    rule(Op::Virtual(VirtualOp::Map), "cuMemMap"),
    rule(Op::Virtual(VirtualOp::Unmap), "cuMemUnmap").when(RELEASED),
    create(&ADDRESS_RANGE, 1, "cuMemAddressReserve"),
    release(&ADDRESS_RANGE, "cuMemAddressFree"),
    export(1, "cuMemExportToShareableHandle cuMemPoolExportToShareableHandle cudaMemPoolExportToShareableHandle").only_if(3, &[1]),
    export(1, "cuMemGetHandleForAddressRange").only_if(4, &[1]),

    create(&ARRAY, 1, "cudaMallocArray").bytes(Device, Size::RuntimeArray),
    create(&ARRAY, 1, "cudaMalloc3DArray").bytes(Device, Size::RuntimeArray3D),
    create(&ARRAY, 1, "cuArrayCreate_v2").bytes(Device, Size::DriverArray),
    create(&ARRAY, 1, "cuArray3DCreate_v2").bytes(Device, Size::DriverArray3D),
    create(&ARRAY, 1, "cuArrayCreate cuArray3DCreate"),
    release(&ARRAY, "cudaFreeArray cuArrayDestroy"),
    create(&MIPMAP, 1, "cudaMallocMipmappedArray").bytes(Device, Size::RuntimeMipmap),
    create(&MIPMAP, 1, "cuMipmappedArrayCreate").bytes(Device, Size::DriverMipmap),
    create(&MIPMAP, 1, "cudaExternalMemoryGetMappedMipmappedArray cuExternalMemoryGetMappedMipmappedArray"),
    release(&MIPMAP, "cudaFreeMipmappedArray cuMipmappedArrayDestroy"),

    create(&CONTEXT, 1, "cuCtxCreate").quirk(Quirk::Pushed),
    rule(Op::Retain(&CONTEXT, Place::At(1)), "cuCtxAttach"),
    release(&CONTEXT, "cuCtxDestroy cuCtxDetach"),
    create(&GREEN_CONTEXT, 1, "cudaGreenCtxCreate cuGreenCtxCreate"),
    release(&GREEN_CONTEXT, "cudaExecutionCtxDestroy cuGreenCtxDestroy"),
    context(ContextOp::SetDevice, "cudaSetDevice"),
    context(ContextOp::SetCurrent, "cuCtxSetCurrent"),
    context(ContextOp::Push, "cuCtxPushCurrent"),
    context(ContextOp::Pop, "cuCtxPopCurrent"),
    context(ContextOp::RetainPrimary(2), "cuDevicePrimaryCtxRetain"),
    context(ContextOp::ReleasePrimary, "cuDevicePrimaryCtxRelease"),
    context(ContextOp::ResetPrimary, "cuDevicePrimaryCtxReset"),
    context(ContextOp::ResetDevice, "cudaDeviceReset cudaThreadExit"),

    create(&STREAM, 1, "cudaStreamCreate cudaStreamCreateWithFlags cudaStreamCreateWithPriority cudaExecutionCtxStreamCreate"),
    create(&STREAM, 1, "cuStreamCreate cuStreamCreateWithPriority cuGreenCtxStreamCreate"),
    release(&STREAM, "cudaStreamDestroy cuStreamDestroy"),
    create(&EVENT, 1, "cudaEventCreate cudaEventCreateWithFlags cudaIpcOpenEventHandle cudaEventCreateFromEGLSync"),
    create(&EVENT, 1, "cuEventCreate cuIpcOpenEventHandle cuEventCreateFromEGLSync"),
    release(&EVENT, "cudaEventDestroy cuEventDestroy"),
    rule(Op::RecordEvent, "cudaEventRecord cudaEventRecordWithFlags cuEventRecord cuEventRecordWithFlags"),
    rule(Op::WaitForEvent, "cudaStreamWaitEvent cuStreamWaitEvent"),

    // Functions, kernels and a library's modules are parts of these, and have no rules.
    create(&MODULE, 1, "cuModuleLoad cuModuleLoadData cuModuleLoadDataEx cuModuleLoadFatBinary"),
    release(&MODULE, "cuModuleUnload"),
    create(&LIBRARY, 1, "cudaLibraryLoadData cudaLibraryLoadFromFile cuLibraryLoadData cuLibraryLoadFromFile"),
    release(&LIBRARY, "cudaLibraryUnload cuLibraryUnload"),
    create(&LINK_STATE, 4, "cuLinkCreate"),
    release(&LINK_STATE, "cuLinkDestroy"),

    // The graphs inside nodes are parts of these.
    create(&GRAPH, 1, "cudaGraphCreate cudaGraphClone cuGraphCreate cuGraphClone"),
    rule(Op::BeginCapture { platform: Cuda, to_graph: false }, "cudaStreamBeginCapture cuStreamBeginCapture"),
    rule(Op::BeginCapture { platform: Cuda, to_graph: true }, "cudaStreamBeginCaptureToGraph cuStreamBeginCaptureToGraph").also(Also::Extends(&GRAPHS)),
    rule(Op::BeginCapture { platform: Cuda, to_graph: true }, "cudaStreamBeginRecaptureToGraph cuStreamBeginRecaptureToGraph"),
    rule(Op::EndCapture(made(&GRAPH, Place::At(2))), "cudaStreamEndCapture cuStreamEndCapture"),
    graph(GraphOp::AddNode, "cudaGraphAddKernelNode cudaGraphAddMemcpyNode cudaGraphAddMemsetNode cudaGraphAddHostNode"),
    graph(GraphOp::AddNode, "cudaGraphAddMemcpyNode1D cudaGraphAddMemcpyNodeToSymbol cudaGraphAddMemcpyNodeFromSymbol"),
    graph(GraphOp::AddNode, "cudaGraphAddChildGraphNode cudaGraphAddEmptyNode cudaGraphAddEventRecordNode cudaGraphAddEventWaitNode"),
    graph(GraphOp::AddNode, "cudaGraphAddExternalSemaphoresSignalNode cudaGraphAddExternalSemaphoresWaitNode"),
    graph(GraphOp::AddNode, "cuGraphAddKernelNode cuGraphAddMemcpyNode cuGraphAddMemsetNode cuGraphAddHostNode"),
    graph(GraphOp::AddNode, "cuGraphAddChildGraphNode cuGraphAddEmptyNode cuGraphAddEventRecordNode cuGraphAddEventWaitNode"),
    graph(GraphOp::AddNode, "cuGraphAddExternalSemaphoresSignalNode cuGraphAddExternalSemaphoresWaitNode cuGraphAddBatchMemOpNode"),
    graph(GraphOp::AddAllocation, "cudaGraphAddMemAllocNode cuGraphAddMemAllocNode"),
    graph(GraphOp::AddFree, "cudaGraphAddMemFreeNode cuGraphAddMemFreeNode"),
    // The runtime moved this one's parameters without renaming it, so they are read from the driver's call.
    graph(GraphOp::AddNode, "cudaGraphAddNode"),
    graph(GraphOp::AddAny(5), "cuGraphAddNode"),
    graph(GraphOp::AddAny(6), "cuGraphAddNode_v2 cuGraphAddNode_v3"),
    graph(GraphOp::DestroyNode, "cudaGraphDestroyNode cuGraphDestroyNode"),
    release(&GRAPH, "cudaGraphDestroy cuGraphDestroy"),
    create(&GRAPH_EXEC, 1, "cudaGraphInstantiate cudaGraphInstantiateWithFlags cudaGraphInstantiateWithParams").also(Also::Instantiates(&GRAPHS)),
    create(&GRAPH_EXEC, 1, "cuGraphInstantiate cuGraphInstantiateWithFlags cuGraphInstantiateWithParams").also(Also::Instantiates(&GRAPHS)),
    graph(GraphOp::Update, "cudaGraphExecUpdate cuGraphExecUpdate"),
    graph(GraphOp::Launch, "cudaGraphLaunch cuGraphLaunch"),
    release(&GRAPH_EXEC, "cudaGraphExecDestroy cuGraphExecDestroy"),

    create(&TEXTURE, 1, "cudaCreateTextureObject cuTexObjectCreate"),
    release(&TEXTURE, "cudaDestroyTextureObject cuTexObjectDestroy"),
    create(&TEXTURE_REFERENCE, 1, "cuTexRefCreate"),
    release(&TEXTURE_REFERENCE, "cuTexRefDestroy"),
    create(&SURFACE, 1, "cudaCreateSurfaceObject cuSurfObjectCreate"),
    release(&SURFACE, "cudaDestroySurfaceObject cuSurfObjectDestroy"),
    create(&EXTERNAL_MEMORY, 1, "cudaImportExternalMemory cuImportExternalMemory"),
    release(&EXTERNAL_MEMORY, "cudaDestroyExternalMemory cuDestroyExternalMemory"),
    create(&SEMAPHORE, 1, "cudaImportExternalSemaphore cuImportExternalSemaphore"),
    release(&SEMAPHORE, "cudaDestroyExternalSemaphore cuDestroyExternalSemaphore"),
    create(&GRAPHICS, 1, "cudaGraphicsGLRegisterBuffer cudaGraphicsGLRegisterImage cudaGraphicsEGLRegisterImage"),
    create(&GRAPHICS, 1, "cuGraphicsGLRegisterBuffer cuGraphicsGLRegisterImage cuGraphicsEGLRegisterImage"),
    create(&GRAPHICS, 1, "cudaGraphicsVDPAURegisterOutputSurface cudaGraphicsVDPAURegisterVideoSurface"),
    create(&GRAPHICS, 1, "cuGraphicsVDPAURegisterOutputSurface cuGraphicsVDPAURegisterVideoSurface"),
    release(&GRAPHICS, "cudaGraphicsUnregisterResource cuGraphicsUnregisterResource"),
    create(&MAPPED, 2, "cudaGraphicsMapResources cuGraphicsMapResources").quirk(Quirk::Array(1)),
    rule(Op::ReleaseArray(&MAPPED, 2, 1), "cudaGraphicsUnmapResources cuGraphicsUnmapResources"),
];
