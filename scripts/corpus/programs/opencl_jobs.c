/* OpenCL jobs that are healthy, or that leak once the `plant_leak` cycle has run. */
#include "real/opencl_setup.h"
#include <pthread.h>
#include <stdbool.h>
#include <unistd.h>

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

/* Makes no other calls. A leaking job keeps every 50th buffer until the end. */
CYCLE(only_buffers) {
    cl_mem kept[80];
    int count = 0;
    for (int step = 1; step <= 4000; step++) {
        cl_mem buffer = new_buffer(MIB);
        if (leaking && step % 50 == 0)
            kept[count++] = buffer;
        else
            release(buffer);
    }
    for (int index = 0; index < count; index++)
        release(kept[index]);
}

/* Replaces each of a model's weights in turn, after some work on it. A leaking job keeps the old ones. */
CYCLE(conversion) {
    static cl_mem weights[60], converted[60];
    for (int layer = 0; layer < 60; layer++)
        weights[layer] = new_buffer(MIB);
    for (int layer = 0; layer < 60; layer++) {
        for (int step = 0; step < 20; step++)
            fill(work.queue, weights[layer]);
        converted[layer] = clCreateBuffer(work.context, CL_MEM_READ_WRITE, MIB, NULL, NULL);
        fill(work.queue, converted[layer]);
        release_or_forget(weights[layer]);
    }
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

enum { MOST_WORKERS = 96, MOST_STEPS = 300 };
static cl_mem held[MOST_WORKERS][MOST_STEPS];

static void ask_size(cl_mem buffer) {
    OK(clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof(size_t), &(size_t){0}, NULL));
}

/* What the workers still hold is released once all of them are done. */
static void run_workers(int count, void *(*body)(void *)) {
    pthread_t threads[MOST_WORKERS];
    for (long worker = 0; worker < count; worker++)
        OK(pthread_create(&threads[worker], NULL, body, (void *)worker));
    for (int worker = 0; worker < count; worker++)
        OK(pthread_join(threads[worker], NULL));
    for (int worker = 0; worker < count; worker++)
        for (int step = 0; step < MOST_STEPS; step++)
            if (held[worker][step])
                release(held[worker][step]);
}

/* Replaces its estimate until it converges. A leaking one keeps every 25th as well. */
static void *iterate(void *number) {
    long worker = (long)number;
    cl_mem *own = held[worker];
    for (long step = 0; step < 200 + 3 * worker; step++) {
        ask_size(own[step] = new_buffer(BUFFER_SIZE));
        if (step > 0 && !(leaking && (step + worker) % 25 == 0)) {
            release(own[step - 1]);
            own[step - 1] = NULL;
        }
        usleep(200);
    }
    return NULL;
}

/* Makes a workspace for its first large request. A leaking one does so for every 50th after it.
   The first worker only watches. */
static void *serve(void *number) {
    long worker = (long)number, first_large = 3 * worker;
    for (long step = 0; step < MOST_STEPS; step++) {
        usleep(200);
        if (worker == 0) {
            query();
            continue;
        }
        cl_mem request = new_buffer(BUFFER_SIZE);
        ask_size(request);
        if (step == first_large || (leaking && step > first_large && step % 50 == worker % 50))
            REQUIRE(held[worker][step] =
                        clCreateBuffer(work.context, CL_MEM_READ_WRITE, MIB, NULL, NULL));
        release(request);
    }
    return NULL;
}

CYCLE(workers_results) { run_workers(32, iterate); }
CYCLE(workers_workspaces) { run_workers(MOST_WORKERS, serve); }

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
