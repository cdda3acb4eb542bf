/* A correct OpenCL program that uses much of the API, and has data and a kernel of its own. */
#include "../real/opencl_setup.h"

static const char *parts[] = {"/* confidential ?\?/ \"*/\n",
                              "kernel void secret_sauce(global int *value, int step) {\n"
                              "    *value += step * FACTOR;\n}\n"};
static char data[BUFFER_SIZE] = "confidential";
static cl_kernel kernel;

static cl_program build(void) {
    cl_program program = clCreateProgramWithSource(work.context, 2, parts, NULL, NULL);
    OK(clBuildProgram(program, 1, &device, "-DFACTOR=3", NULL, NULL));
    return program;
}

CYCLE(prepare) {
    cl_program program = build();
    REQUIRE(kernel = clCreateKernel(program, "secret_sauce", NULL));
    OK(clReleaseProgram(program));
    OK(clSetKernelArg(kernel, 0, sizeof work.buffer, &work.buffer));
}

CYCLE(launch) {
    static int step;
    cl_event written, done;
    OK(clEnqueueWriteBuffer(work.queue, work.buffer, CL_FALSE, 0, 64, data, 0, NULL, &written));
    OK(clSetKernelArg(kernel, 1, sizeof step, &step));
    OK(clEnqueueNDRangeKernel(work.queue, kernel, 1, NULL, (size_t[]){1}, NULL, 1, &written, &done));
    OK(clWaitForEvents(1, &done));
    OK(clReleaseEvent(written));
    OK(clReleaseEvent(done));
    step++;
}

CYCLE(map) {
    cl_mem buffer = clCreateBuffer(work.context, CL_MEM_COPY_HOST_PTR, sizeof data, data, NULL);
    cl_mem part = clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, (size_t[]){0, 64}, NULL);
    OK(clRetainMemObject(part));
    void *mapped = clEnqueueMapBuffer(work.queue, part, CL_TRUE, CL_MAP_READ, 0, 64, 0, 0, 0, NULL);
    OK(clEnqueueUnmapMemObject(work.queue, part, mapped, 0, NULL, NULL));
    OK(clFinish(work.queue));
    OK(clReleaseMemObject(part));
    OK(clReleaseMemObject(part));
    OK(clReleaseMemObject(buffer));
}

CYCLE(image) {
    cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 8};
    cl_mem image = clCreateImage(work.context, CL_MEM_READ_ONLY, &format, &shape, NULL, NULL);
    size_t origin[3] = {0}, region[3] = {8, 8, 1};
    OK(clEnqueueWriteImage(work.queue, image, CL_TRUE, origin, region, 0, 0, data, 0, NULL, NULL));
    OK(clReleaseMemObject(image));
}

CYCLE(by_type) {
    cl_platform_id platform;
    cl_device_id own;
    OK(clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL));
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    cl_context context = clCreateContextFromType(properties, CL_DEVICE_TYPE_CPU, NULL, NULL, NULL);
    OK(clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof own, &own, NULL));
    OK(clReleaseCommandQueue(clCreateCommandQueue(context, own, CL_QUEUE_PROFILING_ENABLE, NULL)));
    OK(clReleaseContext(context));
}

CYCLE(refused) { REQUIRE(!clCreateKernel(NULL, "none", NULL)); }
CYCLE(finish) { OK(clReleaseKernel(kernel)); }

CYCLE(own_kernel) {
    static cl_program program;
    program = program ? program : build();
    OK(clReleaseKernel(clCreateKernel(program, "secret_sauce", NULL)));
}
