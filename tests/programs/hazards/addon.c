/* The native side of Host.java, and a Node addon that leaks 100 times as it registers. */
#include "actors.h"

void Java_Host_leak(void) { foo_leak(); }

void *napi_register_module_v1(void *environment __attribute__((unused)), void *exports) {
    leak_times(100);
    return exports;
}
