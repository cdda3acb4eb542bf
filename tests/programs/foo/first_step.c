/* Usage: first_step NAME CALLS even|uneven
 *
 * Calls libfoo's foo_NAME, with other calls in between: equally many, as a loop makes, or not. */
#include "require.h"
#include <dlfcn.h>
#include <string.h>

int main(int argc, char **argv) {
    void *library = dlopen("libfoo.so", RTLD_NOW);
    REQUIRE(library && argc == 4);
    char symbol[64];
    snprintf(symbol, sizeof symbol, "foo_%s", argv[1]);
    void (*function)(long) = dlsym(library, symbol), (*other)(long) = dlsym(library, "foo_nothing");
    for (long call = 0; call < atol(argv[2]); call++) {
        function(call);
        for (int left = strcmp(argv[3], "even") == 0 ? 5 : call * 7 % 13; left > 0; left--)
            other(call);
    }
    return 0;
}
