/* Makes, uses and releases each kind of OpenCL object. */
#define CL_TARGET_OPENCL_VERSION 120
#include "opencl_objects.h"
#include "actor.h"
#include "require.h"
#include <CL/cl.h>
#include <string.h>

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

enum kind { BUFFER, EVENT, USER_EVENT, SAMPLER, QUEUE, PROGRAM, KINDS };

static enum kind kind_of(const struct actor *actor) {
    static const char *const names[KINDS] = {"buffer",  "event", "user_event",
                                             "sampler", "queue", "program"};
    enum kind kind = BUFFER;
    while (strcmp(names[kind], actor->object) != 0)
        REQUIRE(++kind < KINDS);
    return kind;
}

/* Inlined, so that each helper makes the API calls itself. */
__attribute__((always_inline)) static inline void *create(enum kind kind, size_t size) {
    const char *source = "kernel void nothing() {}";
    cl_event event;
    switch (kind) {
    case BUFFER:
        return clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, NULL);
    case EVENT:
        OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &event));
        OK(clFinish(queue));
        return event;
    case USER_EVENT:
        REQUIRE(event = clCreateUserEvent(context, NULL));
        OK(clSetUserEventStatus(event, CL_COMPLETE));
        return event;
    case SAMPLER:
        return clCreateSampler(context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST, NULL);
    case QUEUE:
        return clCreateCommandQueue(context, device, 0, NULL);
    default:
        return clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    }
}

#define DEFINE_HELPER(number)                                                                      \
    static void *helper_##number(enum kind kind, size_t size) { return create(kind, size); }
#define NAME_HELPER(number) helper_##number,

HELPERS(DEFINE_HELPER)

void *make_object(const struct actor *actor, size_t size) {
    static void *(*const helpers[])(enum kind, size_t) = {HELPERS(NAME_HELPER)};
    void *object = helpers[actor->helper](kind_of(actor), size);
    REQUIRE(object);
    return object;
}

static cl_int count_references(enum kind kind, void *object, cl_uint *count) {
    switch (kind) {
    case BUFFER:
        return clGetMemObjectInfo(object, CL_MEM_REFERENCE_COUNT, sizeof *count, count, NULL);
    case EVENT:
    case USER_EVENT:
        return clGetEventInfo(object, CL_EVENT_REFERENCE_COUNT, sizeof *count, count, NULL);
    case SAMPLER:
        return clGetSamplerInfo(object, CL_SAMPLER_REFERENCE_COUNT, sizeof *count, count, NULL);
    case QUEUE:
        return clGetCommandQueueInfo(object, CL_QUEUE_REFERENCE_COUNT, sizeof *count, count, NULL);
    default:
        return clGetProgramInfo(object, CL_PROGRAM_REFERENCE_COUNT, sizeof *count, count, NULL);
    }
}

static cl_int release(enum kind kind, void *object) {
    switch (kind) {
    case BUFFER:
        return clReleaseMemObject(object);
    case EVENT:
    case USER_EVENT:
        return clReleaseEvent(object);
    case SAMPLER:
        return clReleaseSampler(object);
    case QUEUE:
        return clReleaseCommandQueue(object);
    default:
        return clReleaseProgram(object);
    }
}

void use_object(const struct actor *actor, void *object) {
    OK(count_references(kind_of(actor), object, &(cl_uint){0}));
}

void release_object(const struct actor *actor, void *object) {
    OK(release(kind_of(actor), object));
}

void open_context(void) {
    cl_platform_id platform;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    REQUIRE(context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL));
    REQUIRE(queue = clCreateCommandQueue(context, device, 0, NULL));
}

void close_context(void) {
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
}

void do_unrelated_work(long calls) {
    enum { CALLS_PER_SCRATCH_BUFFER = 32 };
    for (long call = 1; call <= calls; call++) {
        cl_uint count;
        OK(clGetContextInfo(context, CL_CONTEXT_NUM_DEVICES, sizeof count, &count, NULL));
        if (call % CALLS_PER_SCRATCH_BUFFER == 0)
            OK(release(BUFFER, create(BUFFER, 4096)));
    }
}
