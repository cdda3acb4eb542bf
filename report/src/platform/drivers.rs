//! The files behind the API libraries that are worth naming: ICDs, compilers and the like.

/// Libraries that are released together, and break when taken from two releases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Suite {
    CudaToolkit,
    Rocm,
    AmdOpenCl,
    IntelOpenCl,
}

impl Suite {
    pub fn title(self) -> &'static str {
        match self {
            Self::CudaToolkit => "The CUDA toolkit's",
            Self::Rocm => "ROCm's",
            Self::AmdOpenCl => "AMD's OpenCL",
            Self::IntelOpenCl => "Intel's OpenCL",
        }
    }

    /// The driver, cuDNN, NCCL and the ICD loaders have releases of their own, and are in none.
    pub fn of(library: &str) -> Option<Self> {
        match library {
            "cudart" | "cufft" | "cublas" | "cublaslt" | "cusolver" | "cusparse" | "curand"
            | "nvrtc" | "nvjitlink" | "npp" | "nvjpeg" => Some(Self::CudaToolkit),
            "hip" | "hipfft" | "rocfft" | "rocblas" | "hipblaslt" | "rocsparse" | "miopen"
            | "hsa-runtime" | "amd-comgr" => Some(Self::Rocm),
            "amd-opencl" | "amd-opencl-compiler" => Some(Self::AmdOpenCl),
            "intel-opencl-cpu" | "intel-opencl-fpga" | "intel-opencl-backend" => {
                Some(Self::IntelOpenCl)
            }
            _ => None,
        }
    }
}

/// How a file's name starts, and its name in reports. The first match counts.
static PARTS: &[(&str, &str)] = &[
    ("libnvidia-opencl.", "nvidia-opencl"),
    ("libnvidia-ptxjitcompiler.", "nvidia-ptxjit"),
    ("libnvidia-nvvm.", "nvidia-nvvm"),
    ("libGLX_nvidia.", "nvidia-vulkan"),
    ("libamdocl12cl", "amd-opencl-compiler"),
    ("libamdocl", "amd-opencl"),
    ("libhsa-runtime64", "hsa-runtime"),
    ("libamd_comgr", "amd-comgr"),
    ("amdvlk", "amdvlk"),
    ("libintelocl_emu.", "intel-opencl-fpga"),
    ("libintelocl.", "intel-opencl-cpu"),
    ("libOclCpuBackEnd", "intel-opencl-backend"),
    ("libalteracl.", "intel-fpga-runtime"),
    ("libigdrcl.", "intel-opencl-gpu"),
    ("libze_intel_gpu.", "intel-level-zero"),
    ("libpocl.", "pocl"),
    ("liboclgrind-rt-icd.", "oclgrind"),
    ("libRusticlOpenCL.", "mesa-rusticl"),
    ("libMesaOpenCL.", "mesa-clover"),
    ("libEGL_mesa.", "mesa-egl"),
    ("libGLX_mesa.", "mesa-glx"),
    ("libEGL_nvidia.", "nvidia-egl"),
    ("libvulkan_lvp.", "mesa-lavapipe"),
    ("libvulkan_radeon.", "mesa-radv"),
    ("libvulkan_intel.", "mesa-anv"),
    ("libvulkan_nouveau.", "mesa-nvk"),
];

/// The name in reports of the driver part in this file.
pub fn part(file_name: &str) -> Option<&'static str> {
    by_prefix(PARTS, file_name)
}

fn by_prefix(table: &[(&str, &'static str)], file_name: &str) -> Option<&'static str> {
    table.iter().find(|(start, _)| file_name.starts_with(start)).map(|(_, name)| *name)
}

/// How the Debian packages' names start, for files whose own names do not give their release.
pub fn debian_package(file_name: &str) -> Option<&'static str> {
    let packages = [
        ("libOpenCL.", "ocl-icd-libopencl"),
        ("libpocl.", "libpocl"),
        ("liboclgrind", "liboclgrind"),
        ("libRusticlOpenCL.", "mesa-opencl-icd"),
        ("libMesaOpenCL.", "mesa-opencl-icd"),
        ("libvulkan_", "mesa-vulkan-drivers"),
        ("libigdrcl.", "intel-opencl-icd"),
        ("libEGL", "libegl"),
        ("libGL", "libgl"),
        ("libOpenGL.", "libopengl"),
    ];
    by_prefix(&packages, file_name)
}
