/* Looks for GPU libraries that are not there. */
#include "require.h"
#include <dlfcn.h>

int main(void) {
    REQUIRE(!dlsym(RTLD_DEFAULT, "cudaFree") && dlerror());
    REQUIRE(!dlsym(RTLD_DEFAULT, "clGetPlatformIDs"));
    return 0;
}
