/* A stand-in Level Zero loader and driver. Its one extension loses 48 B on every call. */
#include <level_zero_subset.h>
#include <stdlib.h>
#include <string.h>

enum { ZE_RESULT_ERROR_UNINITIALIZED = 0x78000001, ZE_RESULT_ERROR_INVALID_ARGUMENT = 0x78000004 };

static ze_driver_handle_t the_driver;

int zeInit(uint32_t flags) {
    if (!the_driver)
        the_driver = malloc(1024);
    return 0;
}

int zeDriverGet(uint32_t *count, ze_driver_handle_t *drivers) {
    *count = 1;
    if (drivers)
        drivers[0] = the_driver;
    return the_driver ? 0 : ZE_RESULT_ERROR_UNINITIALIZED;
}

int zeContextCreate(ze_driver_handle_t driver, const void *description,
                    ze_context_handle_t *context) {
    *context = malloc(512);
    return 0;
}

int zeContextDestroy(ze_context_handle_t context) {
    free(context);
    return 0;
}

static int import_external_pointer(ze_driver_handle_t driver, void *pointer, size_t size) {
    *(volatile char *)malloc(48) = 0;
    return 0;
}

int zeDriverGetExtensionFunctionAddress(ze_driver_handle_t driver, const char *name,
                                        void **function) {
    if (strcmp(name, "zexDriverImportExternalPointer") != 0)
        return ZE_RESULT_ERROR_INVALID_ARGUMENT;
    *function = (void *)import_external_pointer;
    return 0;
}
