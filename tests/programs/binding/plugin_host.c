/* Usage: plugin_host STEPS PLUGIN...
 *
 * Opens each plugin with the dlopen flags in MODE, lets them step in turn, and prints what each
 * last returned. */
#include "require.h"
#include <dlfcn.h>

int main(int argc, char **argv) {
    int (*steps[argc])(void);
    for (int plugin = 2; plugin < argc; plugin++) {
        void *library = dlopen(argv[plugin], MODE);
        REQUIRE(library && (steps[plugin] = dlsym(library, "take_step")));
    }
    for (int left = atoi(argv[1]); left > 0; left--) {
        for (int plugin = 2; plugin < argc; plugin++) {
            int result = steps[plugin]();
            if (left == 1)
                printf("%d\n", result);
        }
    }
    return 0;
}
