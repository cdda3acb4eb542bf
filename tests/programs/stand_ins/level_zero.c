/* Cycles on the stand-in Level Zero. */
#include "cycles.h"
#include <level_zero_subset.h>

static ze_driver_handle_t driver;

CYCLE(start) { OK(zeInit(0) || zeDriverGet(&(uint32_t){1}, &driver)); }
CYCLE(forget_context) { OK(zeContextCreate(driver, NULL, &(ze_context_handle_t){0})); }

CYCLE(extension) {
    zexDriverImportExternalPointer_t *import;
    OK(zeDriverGetExtensionFunctionAddress(driver, "zexDriverImportExternalPointer",
                                           (void **)&import));
    OK(import(driver, &driver, sizeof driver));
}
