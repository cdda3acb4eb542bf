//! Why some functions of the headers have no rule, and some rules no function in the headers.

/// Families, parts of their functions' names, and the reason.
pub type Reasons = &'static [(&'static str, &'static str, &'static str)];

/// These do give the caller a duty. A library is not blamed in a run that repeats one.
#[rustfmt::skip]
pub const UNCOUNTED: Reasons = &[
    ("cuda cudart", "UserObject", "graphs take over its references"),
    ("cuda cudart hip cufft opencl clfft", "Callback AsyncNotification", "a program registers few"),
    ("cuda", "MulticastBind", "a binding is a range, and ends with an object that is counted"),
    ("cuda", "LogicalEndpoint", "the caller chooses its number, from a range"),
    ("cufft", "cufftDevice cufftDescription", "it is for code that runs on the device"),
    ("nvml", "SystemEventSet", "its handle is in a versioned structure"),
    ("unified-runtime", "KernelLaunch WithBinary Exp", "its arguments change between releases, under one name"),
    ("unified-runtime", "WithNativeHandle", "a flag says who owns the object"),
    ("unified-runtime", "LoaderConfig DevicePartition VirtualMem PhysicalMem", "SYCL makes few"),
    ("level-zero", "Ipc BuildLog VirtualMemMap VirtualMemUnmap ReserveCache", "the table is not complete"),
    ("vulkan", "KHR EXT NV INTEL", "it is an extension's, and the table is not complete"),
    ("opengl", "glMap glUnmap", "a buffer has one mapping at most, which ends with it"),
    ("opengl", "Lists", "display lists are named by ranges"),
    ("opengl", "glXCreate glXDestroy FromClientBuffer", "the window system owns it"),
    ("opengl", "ARB EXT KHR OES NV AMD ATI APPLE INTEL MESA SGIX ANDROID WL HI", "it is an extension's, and the table is not complete"),
];

/// These only sound as if they made or released something, or take an array of objects, or lend one.
/// Where that matters to an owner, the reason is in the family's table.
#[rustfmt::skip]
pub const HARMLESS: Reasons = &[
    ("cuda rocsparse", "CtxFromGreenCtx _get_", "it lends an object"),
    ("opencl opengl", "clUnload ReleaseShaderCompiler", "it is a hint"),
    ("clfft nvjpeg level-zero", "BakePlan DecodeBatchedEx zeCommand Link", "it takes an array of objects"),
    ("hip", "hipCtxDestroy hipDevicePrimaryCtxRelease", "a context is only a name for a device"),
    ("nvml", "Freeze ForceGspUnload InstanceDestroy", "it acts on the GPU, for all processes"),
    ("unified-runtime level-zero", "AdapterRelease DeviceRelease zeInit", "there is only one"),
    ("unified-runtime", "SetExtendedDeleter", "it is a setting"),
    ("level-zero vulkan opengl", "Get IsEnabled", "it only asks"),
    ("vulkan", "vkCmd BeginCommandBuffer", "it fills a command buffer"),
    ("vulkan opengl", "Bind Mapped Attach Enable PixelMap Push Begin Mipmap InitNames", "it changes an object's state"),
    ("opengl", "ReleaseTexImage ReleaseThread", "it undoes a binding"),
];

/// Parts of the names of rules that these headers cannot check, being for other releases, for
/// libraries with no headers here, or for graphics interoperability.
pub const NOT_IN_HEADERS: &str = "hipfft rocfft GLRegister EGLSync VDPAU VA_API clRemap \
    cuGraphInstantiate cublasAlloc cublasFree cudaThreadExit AlgorithmDescriptor PersistentRNNPlan \
    CooAoS Csrgemm2 Csrsm2 Csrsv2 hipCreateSurface hipDestroySurface hipGraphInstantiateWithParams \
    hipLibrary hipLink hipModuleLoadFatBinary hipStreamBeginCaptureToGraph zeImageViewCreateExt \
    rocblas_ hipblasLt miopen rocsparse_create_const hipGraphAddMemAlloc hipGraphAddMemFree \
    hipEventRecordWithFlags hipMemGetHandleForAddressRange apMemory2 OES QueriesEXT PipelinesEXT \
    glDeleteSyncAPPLE urEnqueueUSMFreeExp WithBarrierExt __tgt_";
