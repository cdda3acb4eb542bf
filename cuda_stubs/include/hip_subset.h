/* The parts of HIP, rocFFT and hipFFT that the stand-ins have. Zero means success. */
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef struct ihipEvent_t *hipEvent_t;
int hipMalloc(void **address, size_t size);
int hipFree(void *address);
int hipEventCreate(hipEvent_t *event);
int hipEventDestroy(hipEvent_t event);
int hipGetProcAddress(const char *name, void **function, int version, uint64_t flags, int *status);

typedef struct rocfft_plan_t *rocfft_plan;
int rocfft_plan_create(rocfft_plan *plan, int placement, int transform_type, int precision,
                       size_t dimensions, const size_t *lengths, size_t transforms,
                       const void *description);
int rocfft_plan_destroy(rocfft_plan plan);

typedef struct hipfftHandle_t *hipfftHandle;
enum { HIPFFT_C2C = 0x29 };
int hipfftPlan1d(hipfftHandle *plan, int length, int type, int batch);
int hipfftDestroy(hipfftHandle plan);
