/* Usage: call_by_name LIBRARY FUNCTION...    Calls each library's function 100 times. */
#include "require.h"
#include <dlfcn.h>

int main(int argc, char **argv) {
    for (int i = 1; i + 1 < argc; i += 2) {
        int (*function)(long) = dlsym(dlopen(argv[i], RTLD_NOW), argv[i + 1]);
        REQUIRE(function);
        for (int call = 0; call < 100; call++)
            OK(function(1));
    }
}
