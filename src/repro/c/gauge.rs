//! How a reproducer measures its own growth, with nothing but libc and the driver.

use gputrack_apis::{Ecosystem, Family};
use gputrack_report::{FindingKey, Resource};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Gauge {
    #[default]
    Heap,
    AddressSpace,
    CudaDevice,
    Descriptors,
    Threads,
}

const HEAP: &str = "\
#if !__GLIBC_PREREQ(2, 33)
#define mallinfo2 mallinfo
#endif
static double in_use(void) {
    void *volatile blocks[64 * 32]; /* Fills glibc's thread cache, which counts as in use. */
    for (int i = 0; i < 64 * 32; i++) blocks[i] = malloc(24 + i % 64 * 16);
    for (int i = 0; i < 64 * 32; i++) free(blocks[i]);
    return (double)mallinfo2().uordblks + mallinfo2().hblkhd;
}
";

const CUDA_DEVICE: &str = "\
static double in_use(void) {
    int (*ask)(size_t *, size_t *) = dlsym(dlopen(\"libcuda.so.1\", RTLD_NOW), \"cuMemGetInfo_v2\");
    size_t available = 0, total = 0;
    CHECK(ask ? ask(&available, &total) : 1);
    return total - available;
}
";

const ADDRESS_SPACE: &str = "\
static double in_use(void) {
    double pages = 0;
    FILE *file = fopen(\"/proc/self/statm\", \"r\");
    CHECK(!file || fscanf(file, \"%lf\", &pages) != 1 || fclose(file));
    return pages * getpagesize();
}
";

const ENTRIES: &str = "\
static double in_use(void) {
    double entries = 0;
    DIR *folder = opendir(\"FOLDER\");
    CHECK(!folder);
    while (readdir(folder))
        entries++;
    closedir(folder);
    return entries;
}
";

impl Gauge {
    /// Those that may show a leak, the most direct first.
    pub fn for_leak(key: &FindingKey) -> &'static [Self] {
        let is_cuda = Family::by_name(&key.library).is_some_and(|f| f.ecosystem == Ecosystem::Cuda);
        match key.resource {
            Resource::Host | Resource::Handle => &[Self::Heap],
            Resource::Device | Resource::Managed if is_cuda => {
                &[Self::CudaDevice, Self::Heap, Self::AddressSpace]
            }
            Resource::Device | Resource::Managed => &[Self::Heap, Self::AddressSpace],
            Resource::Mapped | Resource::Pinned => &[Self::AddressSpace, Self::Heap],
            Resource::Fd => &[Self::Descriptors],
            Resource::Thread => &[Self::Threads, Self::AddressSpace],
        }
    }

    pub fn header(self) -> Option<&'static str> {
        match self {
            Self::Heap => Some("malloc.h"),
            Self::AddressSpace => Some("unistd.h"),
            Self::CudaDevice => None,
            Self::Descriptors | Self::Threads => Some("dirent.h"),
        }
    }

    /// Defines `in_use`.
    pub fn code(self) -> String {
        match self {
            Self::Heap => HEAP.to_owned(),
            Self::AddressSpace => ADDRESS_SPACE.to_owned(),
            Self::CudaDevice => CUDA_DEVICE.to_owned(),
            Self::Descriptors => ENTRIES.replace("FOLDER", "/proc/self/fd"),
            Self::Threads => ENTRIES.replace("FOLDER", "/proc/self/task"),
        }
    }

    pub fn unit(self) -> &'static str {
        match self {
            Self::Heap => "B per cycle of heap, with malloc's overhead",
            Self::AddressSpace => "B per cycle of address space",
            Self::CudaDevice => "B per cycle of device memory",
            Self::Descriptors => "descriptors per cycle",
            Self::Threads => "threads per cycle",
        }
    }
}
