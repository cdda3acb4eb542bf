/* The part of Level Zero that the stand-in has. Zero means success. */
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef struct _ze_driver_handle_t *ze_driver_handle_t;
typedef struct _ze_context_handle_t *ze_context_handle_t;

int zeInit(uint32_t flags);
int zeDriverGet(uint32_t *count, ze_driver_handle_t *drivers);
int zeDriverGetExtensionFunctionAddress(ze_driver_handle_t driver, const char *name,
                                        void **function);
int zeContextCreate(ze_driver_handle_t driver, const void *description,
                    ze_context_handle_t *context);
int zeContextDestroy(ze_context_handle_t context);

/* An extension: not exported, so it is only reached by its address. */
typedef int zexDriverImportExternalPointer_t(ze_driver_handle_t driver, void *pointer, size_t size);
