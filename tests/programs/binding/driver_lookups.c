/* Forgets events, through each way of asking the driver for a function. */
#include "cycles.h"
#include <cuda.h>
#include <cuda_runtime.h>
#include <dlfcn.h>

static void forget_event(void *create) {
    CUevent event;
    OK(((__typeof__(cuEventCreate) *)create)(&event, 0));
}

static void *exported(const char *name) { return dlsym(dlopen("libcuda.so.1", RTLD_NOW), name); }

static void *ask(void *get_proc_address, const char *name) {
    void *function;
    OK(((__typeof__(cuGetProcAddress_v2) *)get_proc_address)(name, &function, 12000, 0, NULL));
    return function;
}

CYCLE(start) { OK(cudaFree(0)); }

CYCLE(first_version) {
    __typeof__(cuGetProcAddress) *get_proc_address = exported("cuGetProcAddress");
    void *create;
    REQUIRE(get_proc_address("cuNothing", &create, 11030, 0) == CUDA_ERROR_NOT_FOUND);
    OK(get_proc_address("cuEventCreate", &create, 11030, 0));
    forget_event(create);
}

CYCLE(second_version) {
    REQUIRE(ask(exported("cuGetProcAddress_v2"), "cuNothing") == NULL);
    forget_event(ask(exported("cuGetProcAddress_v2"), "cuEventCreate"));
}

CYCLE(asked_for_itself) {
    forget_event(ask(ask(exported("cuGetProcAddress_v2"), "cuGetProcAddress"), "cuEventCreate"));
}

CYCLE(through_the_runtime) {
    void *create;
    OK(cudaGetDriverEntryPoint("cuEventCreate", &create, 0, NULL));
    forget_event(create);
}
