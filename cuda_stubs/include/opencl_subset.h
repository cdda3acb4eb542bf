/* The part of OpenCL that the stand-in loader and runtimes have. */
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef struct _cl_platform_id *cl_platform_id;
typedef struct _cl_device_id *cl_device_id;
typedef struct _cl_context *cl_context;
typedef void cl_notify(const char *, const void *, size_t, void *);

enum { CL_SUCCESS = 0, CL_OUT_OF_RESOURCES = -5, CL_PLATFORM_NOT_FOUND_KHR = -1001 };
#define CL_DEVICE_TYPE_ALL 0xFFFFFFFF

int clGetPlatformIDs(unsigned capacity, cl_platform_id *platforms, unsigned *count);
int clGetDeviceIDs(cl_platform_id platform, uint64_t type, unsigned capacity, cl_device_id *devices,
                   unsigned *count);
cl_context clCreateContext(const intptr_t *properties, unsigned count, const cl_device_id *devices,
                           cl_notify *notify, void *user_data, int *error);
int clReleaseContext(cl_context context);
