/* OpenCL jobs that are healthy, or that leak once the `plant_leak` cycle has run. */
#include "real/opencl_setup.h"
#include <pthread.h>
#include <stdbool.h>

enum { MIB = 1 << 20 };

static bool leaking;

CYCLE(plant_leak) { leaking = true; }

/* The one call site that most of the jobs share. */
static cl_mem new_buffer(size_t size) {
    cl_mem buffer = clCreateBuffer(work.context, CL_MEM_READ_WRITE, size, NULL, NULL);
    REQUIRE(buffer);
    return buffer;
}

static void release(cl_mem buffer) { OK(clReleaseMemObject(buffer)); }

static void release_or_forget(cl_mem buffer) {
    if (!leaking)
        release(buffer);
}

static void fill(cl_command_queue queue, cl_mem buffer) {
    OK(clEnqueueFillBuffer(queue, buffer, &(int){7}, sizeof(int), 0, 64, 0, NULL, NULL));
    OK(clFinish(queue));
}

CYCLE(large_buffer) { release_or_forget(new_buffer(MIB)); }
CYCLE(medium_buffer) { release_or_forget(new_buffer(100000)); }
CYCLE(small_buffer) { release(new_buffer(256)); }

CYCLE(peak) {
    cl_mem first = new_buffer(256 * MIB), second = new_buffer(256 * MIB);
    release(first);
    release(second);
}

CYCLE(query) {
    OK(clGetContextInfo(work.context, CL_CONTEXT_NUM_DEVICES, 4, &(cl_uint){0}, NULL));
}

/* 10 to 60 buffers. One batch in 50 may lose one. */
CYCLE(batch) {
    static int batches;
    cl_mem buffers[60];
    int count = 10 + rand() % 51;
    for (int index = 0; index < count; index++)
        buffers[index] = new_buffer(BUFFER_SIZE);
    for (int index = 1; index < count; index++)
        release(buffers[index]);
    (++batches % 50 ? release : release_or_forget)(buffers[0]);
}

/* A cache of 64 entries for 256 keys. One eviction in 20 may lose its buffer. */
CYCLE(look_up) {
    static struct {
        int key;
        cl_mem buffer;
    } cache[64];
    static int evictions;
    int key = rand() % 256, index = key % 64;
    if (!cache[index].buffer || cache[index].key != key) {
        if (cache[index].buffer)
            (++evictions % 20 ? release : release_or_forget)(cache[index].buffer);
        cache[index].buffer = new_buffer(1024 * (1 + key));
        cache[index].key = key;
    }
    fill(work.queue, cache[index].buffer);
}

static cl_event events[4096];
static int event_count;

CYCLE(release_events) {
    while (event_count > 0)
        OK(clReleaseEvent(events[--event_count]));
}

/* Keeps its event for profiling. A healthy job releases them in hundreds, a leaking one last. */
CYCLE(profiled_step) {
    REQUIRE(event_count < 4096);
    OK(clEnqueueMarkerWithWaitList(work.queue, 0, NULL, &events[event_count++]));
    OK(clFinish(work.queue));
    if (!leaking && event_count == 100)
        release_events();
}

static void *solve(void *) {
    cl_command_queue queue = clCreateCommandQueue(work.context, device, 0, NULL);
    REQUIRE(queue);
    cl_mem state = clCreateBuffer(work.context, CL_MEM_READ_WRITE, BUFFER_SIZE, NULL, NULL);
    for (int step = 1; step <= 1000; step++) {
        fill(queue, state);
        if (step % 50 == 0)
            release_or_forget(new_buffer(MIB));
    }
    release(state);
    OK(clReleaseCommandQueue(queue));
    return NULL;
}

CYCLE(four_solvers) {
    pthread_t threads[4];
    for (int index = 0; index < 4; index++)
        OK(pthread_create(&threads[index], NULL, solve, NULL));
    for (int index = 0; index < 4; index++)
        OK(pthread_join(threads[index], NULL));
}

#define TEN_TIMES(code) code code code code code code code code code code
#define SEVENTEEN_TIMES(code) TEN_TIMES(code) code code code code code code code

/* 1,700 call sites, each of which keeps its last eight buffers. */
CYCLE(many_paths) {
    static cl_mem kept[8][1700];
    static int round;
    cl_mem *next = kept[round++ % 8];
    SEVENTEEN_TIMES(TEN_TIMES(TEN_TIMES({
        if (*next)
            release(*next);
        REQUIRE(*next++ = clCreateBuffer(work.context, CL_MEM_READ_WRITE, 256, NULL, NULL));
    })))
}
