//! The arguments that say what work a call does. What it keeps the first time that it does that
//! work is start-up: a kernel's code that is loaded, a size that is planned, a device that is opened.

/// Positions count from 1, and are all in registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// A kernel or a device, of which a program has only so many: one pointer, or one integer.
    Kernel(usize),
    Device(usize),
    /// Integers from one position to another.
    Sizes(usize, usize),
    /// A rank, and after it a pointer to so many lengths.
    Lengths(usize),
    /// A pointer to a module's code, which is known by its first bytes.
    Image(usize),
}

/// Each name is the start of some APIs' names, after their family's prefix. The first match counts.
const TABLE: &[(&[&str], &str, Work)] = &[
    (RUNTIMES, "LaunchKernelEx", Work::Kernel(2)),
    (RUNTIMES, "LaunchKernel", Work::Kernel(1)),
    (RUNTIMES, "LaunchCooperativeKernel", Work::Kernel(1)),
    (RUNTIMES, "ModuleLaunchKernel", Work::Kernel(1)),
    (&["hipExt", "hipHcc"], "ModuleLaunchKernel", Work::Kernel(1)),
    (RUNTIMES, "GetKernel", Work::Kernel(2)),
    (RUNTIMES, "GetFuncBySymbol", Work::Kernel(2)),
    (RUNTIMES, "GetSymbol", Work::Kernel(2)),
    (RUNTIMES, "MemcpyToSymbol", Work::Kernel(1)),
    (RUNTIMES, "FuncGetAttributes", Work::Kernel(2)),
    (RUNTIMES, "FuncGetAttribute", Work::Kernel(3)),
    (RUNTIMES, "FuncSet", Work::Kernel(1)),
    (RUNTIMES, "KernelGetFunction", Work::Kernel(2)),
    (RUNTIMES, "OccupancyMaxActiveBlocks", Work::Kernel(2)),
    (RUNTIMES, "ModuleLoadData", Work::Image(2)),
    (RUNTIMES, "ModuleLoadFatBinary", Work::Image(2)),
    (RUNTIMES, "SetDevice", Work::Device(1)),
    (RUNTIMES, "DevicePrimaryCtxRetain", Work::Device(2)),
    (FFTS, "Plan1d", Work::Sizes(2, 4)),
    (FFTS, "Plan2d", Work::Sizes(2, 4)),
    (FFTS, "Plan3d", Work::Sizes(2, 5)),
    (FFTS, "MakePlan1d", Work::Sizes(2, 4)),
    (FFTS, "MakePlan2d", Work::Sizes(2, 4)),
    (FFTS, "MakePlan3d", Work::Sizes(2, 5)),
    (FFTS, "PlanMany", Work::Lengths(2)),
    (FFTS, "MakePlanMany", Work::Lengths(2)),
    (FFTS, "XtMakePlanMany", Work::Lengths(2)),
    (&["cublasS", "cublasD", "cublasC", "cublasZ", "cublasH"], "gemm", Work::Sizes(2, 6)),
    (&["cublas"], "Gemm", Work::Sizes(2, 6)),
];

const RUNTIMES: &[&str] = &["cuda", "cu", "hip"];
const FFTS: &[&str] = &["cufft", "hipfft"];

impl Work {
    pub fn of(api: &str) -> Option<&'static Self> {
        let matches = |(prefixes, name, _): &&(&[&str], &str, Self)| {
            prefixes
                .iter()
                .filter_map(|prefix| api.strip_prefix(prefix))
                .any(|rest| rest.starts_with(name))
        };
        TABLE.iter().find(matches).map(|row| &row.2)
    }

    /// Whether a program can go on finding new work of this kind for ever.
    pub fn is_unbounded(&self) -> bool {
        matches!(self, Self::Sizes(..) | Self::Lengths(_) | Self::Image(_))
    }
}

#[cfg(test)]
mod tests {
    use super::Work;

    #[test]
    fn the_longest_name_of_a_kind_is_found_first() {
        assert_eq!(Work::of("cudaLaunchKernelExC"), Some(&Work::Kernel(2)));
        assert_eq!(Work::of("cuLaunchKernel"), Some(&Work::Kernel(1)));
        assert_eq!(Work::of("cuFuncGetAttribute"), Some(&Work::Kernel(3)));
        assert_eq!(Work::of("cublasSgemmStridedBatched"), Some(&Work::Sizes(2, 6)));
        assert_eq!(Work::of("cudaMalloc"), None);
    }
}
