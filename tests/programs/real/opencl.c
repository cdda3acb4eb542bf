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

static void *map(cl_mem buffer) {
    void *bytes = clEnqueueMapBuffer(work.queue, buffer, CL_TRUE, CL_MAP_READ, 0, BUFFER_SIZE, 0,
                                     NULL, NULL, NULL);
    REQUIRE(bytes);
    return bytes;
}

static cl_mem image(void) {
    static cl_mem made;
    cl_image_desc size = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 8};
    cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    made = made ? made : clCreateImage(work.context, 0, &format, &size, NULL, NULL);
    return made;
}

static void *map_image(void) {
    void *pixels = clEnqueueMapImage(work.queue, image(), CL_TRUE, CL_MAP_READ, (size_t[3]){0},
                                     (size_t[]){8, 8, 1}, &(size_t){0}, NULL, 0, NULL, NULL, NULL);
    REQUIRE(pixels);
    return pixels;
}

static void unmap(cl_mem memory, void *bytes) {
    OK(clEnqueueUnmapMemObject(work.queue, memory, bytes, 0, NULL, NULL));
    OK(clFinish(work.queue));
}

CYCLE(forget_mapping) { map(work.buffer); }
CYCLE(forget_image_mapping) { map_image(); }
CYCLE(mapping) { unmap(work.buffer, map(work.buffer)); }
CYCLE(image_mapping) { unmap(image(), map_image()); }

CYCLE(release_while_mapped) {
    cl_mem memory = clCreateBuffer(work.context, 0, BUFFER_SIZE, NULL, NULL);
    map(memory);
    OK(clReleaseMemObject(memory));
}

CYCLE(pin_context) {
    struct workspace own = open_workspace();
    cl_event event;
    OK(clEnqueueFillBuffer(own.queue, own.buffer, &(int){7}, 4, 0, BUFFER_SIZE, 0, NULL, &event));
    OK(clFinish(own.queue));
    close_workspace(own);
}
