// SYCL's own runtime, on OpenCL. Usage: sycl free|forget
#include <cstdio>
#include <cstring>
#include <sycl/queue.hpp>
#include <sycl/usm.hpp>

int main(int, char **argv) {
    sycl::queue queue;
    for (int step = 0; step < 100; step++) {
        int *value = sycl::malloc_shared<int>(1024, queue);
        queue.memcpy(value, &step, sizeof step).wait();
        std::printf("%d\n", *value);
        if (std::strcmp(argv[1], "free") == 0)
            sycl::free(value, queue);
    }
}
