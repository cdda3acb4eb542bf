/* How the runtime and cuFFT reach the driver: dlopen, dlsym and cuGetProcAddress, with no import.
 * Each library that includes this has a copy of its own, as the real ones do. */
#pragma once
#include "driver_functions.h"
#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>

#define DRIVER_ABI 12000

static struct {
#define POINTER(name, suffix) __typeof__(name##suffix) *name;
    DRIVER_FUNCTIONS(POINTER)
} driver;

static CUcontext primary_context;
static CUresult driver_status = CUDA_ERROR_NO_DEVICE;

static void load_driver(void) {
    /* The real runtime, too, unloads the driver after a first look. */
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        return;
    dlclose(library);
    library = dlopen("libcuda.so.1", RTLD_NOW);

    driver.cuGetProcAddress = dlsym(library, "cuGetProcAddress_v2");
#define LOOK_UP(name, suffix)                                                                      \
    driver.cuGetProcAddress(#name, (void **)&driver.name, DRIVER_ABI, 0, NULL);
    DRIVER_FUNCTIONS(LOOK_UP)

    driver_status = driver.cuInit(0);
    if (driver_status == CUDA_SUCCESS)
        driver_status = driver.cuDevicePrimaryCtxRetain(&primary_context, 0);
}

/* Starts the driver if need be, and gives this thread a context. */
static CUresult enter_driver(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_driver);
    if (driver_status != CUDA_SUCCESS)
        return driver_status;
    CUcontext context;
    driver.cuCtxGetCurrent(&context);
    return context ? CUDA_SUCCESS : driver.cuCtxSetCurrent(primary_context);
}
