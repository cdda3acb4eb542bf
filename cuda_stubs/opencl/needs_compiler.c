/* A GPU's set-up: it loads its vendor's compiler from wherever the dynamic linker finds one. */
#include <dlfcn.h>

int set_up_device(void) {
    void *compiler = dlopen("libamdocl12cl64.so", RTLD_NOW);
    return compiler && dlsym(compiler, "aclCompilerInit");
}
