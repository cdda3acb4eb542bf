//! The variables that go into a bundle, and the values that they may have there.

use super::redactor::Redactor;
use super::secrets::MASK;
use crate::shim;
use gputrack_apis::pools::is_pool_switch;
use gputrack_report::names::file_name;

/// Variables that hold lists of files or folders.
pub const PATHS: &str = "\
    LD_LIBRARY_PATH LD_PRELOAD CUDA_HOME CUDA_PATH OCL_ICD_VENDORS OCL_ICD_FILENAMES \
    OPENCL_VENDOR_PATH OPENCL_LAYERS AMDAPPSDKROOT ROCM_PATH VK_ICD_FILENAMES VK_DRIVER_FILES";

/// Variables that hold numbers and `KEYWORDS`, as the pools' switches also do.
const SETTINGS: &str = "\
    GLIBC_TUNABLES MALLOC_ARENA_MAX MALLOC_CONF CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER \
    CUDA_MODULE_LOADING CUDA_LAUNCH_BLOCKING CUDA_CACHE_DISABLE CUDA_CACHE_MAXSIZE \
    CUDA_FORCE_PTX_JIT CUDA_DEVICE_MAX_CONNECTIONS CUBLAS_WORKSPACE_CONFIG NVIDIA_TF32_OVERRIDE \
    NCCL_DEBUG NCCL_ALGO NCCL_PROTO NCCL_P2P_DISABLE NCCL_IB_DISABLE NCCL_CUMEM_ENABLE \
    PYTORCH_ALLOC_CONF PYTORCH_CUDA_ALLOC_CONF \
    XLA_PYTHON_CLIENT_PREALLOCATE POCL_DEVICES POCL_KERNEL_CACHE RUSTICL_ENABLE \
    HIP_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES HSA_OVERRIDE_GFX_VERSION ZE_AFFINITY_MASK \
    ONEAPI_DEVICE_SELECTOR VK_INSTANCE_LAYERS GPUTRACK_ALL_STACKS GPUTRACK_NO_PATCH GPUTRACK_NO_SCAN
    GPUTRACK_NO_HOLDERS";

const KEYWORDS: &str = "\
    true false yes no on off all none default auto \
    glibc malloc arena_max arena_test mmap_max mmap_threshold trim_threshold top_pad tcache_count \
    tcache_max mxfast perturb hugetlb rtld optional_static_tls \
    background_thread narenas tcache dirty_decay_ms muzzy_decay_ms metadata_thp retain \
    lazy eager pci_bus_id fastest_first version warn info trace \
    ring tree collnet collnetchain collnetdirect nvls nvlstree pat ll ll128 simple \
    backend native cudamallocasync expandable_segments max_split_size_mb max_non_split_rounding_mb \
    garbage_collection_threshold roundup_power2_divisions pinned_use_cuda_host_register \
    pinned_num_register_threads pinned_use_background_threads platform bfc cuda_async \
    cuda_malloc cuda_malloc_async \
    basic pthread cpu gpu fpga cuda hip opencl level0 level_zero llvmpipe radeonsi iris nouveau zink \
    vk_layer_khronos_validation";

/// None for a variable that stays out.
pub fn value(name: &str, value: &str, redactor: &mut Redactor) -> Option<String> {
    if lists(PATHS, name) {
        let separators: &[char] = if name == "LD_PRELOAD" { &[':', ' '] } else { &[':'] };
        // The vendor has no shim, and the program needs none.
        let entries = value.split(separators).filter(|entry| file_name(entry) != shim::FILE_NAME);
        let entries = Vec::from_iter(entries.map(|entry| path(entry, redactor)));
        (!entries.is_empty()).then(|| entries.join(":"))
    } else if lists(SETTINGS, name) || is_pool_switch(name) {
        Some(if is_setting(value) { value } else { MASK }.to_owned())
    } else {
        None
    }
}

fn lists(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}

/// The last name is kept only if it is clearly a file's: a folder's may be the user's.
fn path(entry: &str, redactor: &mut Redactor) -> String {
    let unversioned = file_name(entry).trim_end_matches(|c: char| c == '.' || c.is_ascii_digit());
    let is_file = [".so", ".icd", ".json"].iter().any(|ending| unversioned.ends_with(ending));
    if is_file { redactor.file(entry) } else { redactor.folder(entry) }
}

fn is_setting(value: &str) -> bool {
    let is_number = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit());
    let is_separator = |c| " ,.:;=-^!*[]".contains(c);
    let value = value.to_ascii_lowercase();
    value.split(is_separator).all(|word| is_number(word) || lists(KEYWORDS, word))
}

#[cfg(test)]
mod tests {
    use super::super::identity::Identity;
    use super::*;

    #[test]
    fn a_value_stays_only_as_far_as_it_is_known() {
        let mut redactor = Redactor::new(Identity::default());
        for (name, given, expected) in [
            ("CUBLAS_WORKSPACE_CONFIG", ":4096:8", Some(":4096:8")),
            ("PYTORCH_ALLOC_CONF", "expandable_segments:True", Some("expandable_segments:True")),
            ("CUDA_VISIBLE_DEVICES", "GPU-8932f937-d72c", Some(MASK)),
            ("LD_PRELOAD", "/u/ann/liba.so.1 libb.so", Some("/DIR1/liba.so.1:libb.so")),
            ("LD_LIBRARY_PATH", "/u/ann::/u/ann.soto", Some("/DIR1::/DIR2")),
            ("TF_GPU_ALLOCATOR", "cuda_malloc", Some("cuda_malloc")),
            ("HF_TOKEN", "1", None),
        ] {
            assert_eq!(value(name, given, &mut redactor).as_deref(), expected);
        }
    }
}
