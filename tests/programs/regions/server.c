/* A server on OpenCL whose endpoints share one helper. /feed is busy and healthy, though it holds its
 * latest answer. /explain is rare, and in the `leaking` cycle keeps 1 MiB. */
#include "real/opencl_setup.h"
#include <gputrack.h>

static __attribute__((noinline)) cl_mem answer(void) {
    cl_mem buffer;
    gputrack_begin("answer");
    REQUIRE(buffer = clCreateBuffer(work.context, CL_MEM_READ_WRITE, 1 << 20, NULL, NULL));
    OK(clFinish(work.queue));
    gputrack_end();
    return buffer;
}

static void serve(int leaks) {
    static cl_mem latest;
    static unsigned requests;
    int is_rare = ++requests % 50 == 0;
    gputrack_begin(is_rare ? "/explain" : "/feed");
    cl_mem done = answer();
    if (!is_rare) {
        cl_mem earlier = latest;
        latest = done;
        done = earlier;
    }
    if (done && !(is_rare && leaks))
        OK(clReleaseMemObject(done));
    gputrack_end();
}

CYCLE(leaking) { serve(1); }
CYCLE(healthy) { serve(0); }
