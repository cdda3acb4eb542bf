//! What a report takes from the environment.

/// Whole names, not prefixes: a vendor's other variables hold addresses, paths and credentials.
const REPORTED: &str = "\
    LD_LIBRARY_PATH LD_PRELOAD GLIBC_TUNABLES MALLOC_ARENA_MAX MALLOC_CONF \
    CUDA_HOME CUDA_PATH CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER CUDA_MODULE_LOADING \
    CUDA_LAUNCH_BLOCKING CUDA_CACHE_DISABLE CUDA_CACHE_MAXSIZE CUDA_FORCE_PTX_JIT \
    CUDA_DEVICE_MAX_CONNECTIONS NVIDIA_VISIBLE_DEVICES \
    CUBLAS_WORKSPACE_CONFIG NVIDIA_TF32_OVERRIDE \
    NCCL_DEBUG NCCL_ALGO NCCL_PROTO NCCL_P2P_DISABLE NCCL_IB_DISABLE NCCL_CUMEM_ENABLE \
    PYTORCH_ALLOC_CONF PYTORCH_CUDA_ALLOC_CONF XLA_PYTHON_CLIENT_ALLOCATOR \
    XLA_PYTHON_CLIENT_PREALLOCATE \
    OCL_ICD_VENDORS OCL_ICD_FILENAMES OPENCL_VENDOR_PATH OPENCL_LAYERS POCL_DEVICES \
    POCL_KERNEL_CACHE RUSTICL_ENABLE AMDAPPSDKROOT \
    ROCM_PATH HIP_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES HSA_OVERRIDE_GFX_VERSION \
    ZE_AFFINITY_MASK ONEAPI_DEVICE_SELECTOR \
    VK_ICD_FILENAMES VK_DRIVER_FILES VK_INSTANCE_LAYERS \
    GPUTRACK_LIBRARY GPUTRACK_ALL_STACKS GPUTRACK_NO_PATCH GPUTRACK_NO_SCAN
    GPUTRACK_NO_HOLDERS";

/// Whether a variable belongs in a report.
pub fn is_reported_variable(name: &str) -> bool {
    (REPORTED.contains(name) && REPORTED.split(' ').any(|reported| reported == name))
        || gputrack_apis::caches::is_capacity(name)
}

/// The rank that a launcher gave the process.
pub fn rank(variable: impl Fn(&str) -> Option<String>) -> Option<u32> {
    // The innermost launcher comes first: srun may start mpirun, and either may start torchrun.
    let torchrun = variable("WORLD_SIZE").or(variable("LOCAL_RANK")).map(|_| "RANK");
    let others = [
        "OMPI_COMM_WORLD_RANK",
        "MV2_COMM_WORLD_RANK",
        "PMIX_RANK",
        "PMI_RANK",
        "PALS_RANKID",
        "SLURM_PROCID",
    ];
    torchrun.into_iter().chain(others).find_map(|name| variable(name)?.trim().parse().ok())
}
