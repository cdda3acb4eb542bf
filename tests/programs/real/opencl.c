/* Cycles on a real OpenCL runtime. */
#include "opencl_setup.h"

static cl_program build_program(void) {
    /* No built-in function: PoCL would keep a warning about its library's debug information. */
    const char *text = "kernel void count(global int *value) { ++*value; }";
    cl_program built = clCreateProgramWithSource(work.context, 1, &text, NULL, NULL);
    REQUIRE(built);
    OK(clBuildProgram(built, 1, &device, NULL, NULL, NULL));
    return built;
}

static cl_kernel make_kernel(void) {
    static cl_program built;
    built = built ? built : build_program();
    cl_kernel made = clCreateKernel(built, "count", NULL);
    REQUIRE(made);
    OK(clSetKernelArg(made, 0, sizeof work.buffer, &work.buffer));
    return made;
}

static cl_event launch_kernel(void) {
    static cl_kernel made;
    made = made ? made : make_kernel();
    cl_event event;
    OK(clEnqueueNDRangeKernel(work.queue, made, 1, NULL, (size_t[]){1}, NULL, 0, NULL, &event));
    OK(clFinish(work.queue));
    return event;
}

CYCLE(context) { OK(clReleaseContext(clCreateContext(NULL, 1, &device, NULL, NULL, NULL))); }
CYCLE(queue) { OK(clReleaseCommandQueue(clCreateCommandQueue(work.context, device, 0, NULL))); }
CYCLE(buffer) { OK(clReleaseMemObject(clCreateBuffer(work.context, 0, BUFFER_SIZE, NULL, NULL))); }
CYCLE(kernel) { OK(clReleaseKernel(make_kernel())); }
CYCLE(launch) { OK(clReleaseEvent(launch_kernel())); }
CYCLE(program) { OK(clReleaseProgram(build_program())); }
CYCLE(forget_event) { launch_kernel(); }

CYCLE(retain_without_release) {
    cl_mem memory = clCreateBuffer(work.context, 0, BUFFER_SIZE, NULL, NULL);
    OK(clRetainMemObject(memory));
    OK(clReleaseMemObject(memory));
}

CYCLE(pin_context) {
    struct workspace own = open_workspace();
    cl_event event;
    OK(clEnqueueFillBuffer(own.queue, own.buffer, &(int){7}, 4, 0, BUFFER_SIZE, 0, NULL, &event));
    OK(clFinish(own.queue));
    close_workspace(own);
}
