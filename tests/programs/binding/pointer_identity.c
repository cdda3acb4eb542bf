/* Programs compare API pointers, and pass them to dladdr to find the library's folder. */
#include "require.h"
#include <cuda.h>
#include <dlfcn.h>

static void describe(void *function) {
    Dl_info info;
    REQUIRE(dladdr(function, &info));
    printf("%s in %s\n", info.dli_sname ? info.dli_sname : "no symbol", info.dli_fname);
}

int main(void) {
    void *by_name = dlsym(RTLD_DEFAULT, "cuInit"), *from_driver;
    OK(cuGetProcAddress_v2("cuInit", &from_driver, 12000, 0, NULL));
    REQUIRE(by_name == (void *)cuInit && by_name == from_driver);
    describe(by_name);
    return 0;
}
