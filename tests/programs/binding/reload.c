/* Loads libfoo, calls it once and unloads it, 200 times. */
#include "require.h"
#include <dlfcn.h>

int main(void) {
    for (long call = 0; call < 200; call++) {
        void *library = dlopen("libfoo.so", RTLD_NOW);
        REQUIRE(library);
        ((void (*)(long))dlsym(library, "foo_malloc"))(call);
        OK(dlclose(library));
        REQUIRE(!dlopen("libfoo.so", RTLD_NOW | RTLD_NOLOAD));
    }
    return 0;
}
