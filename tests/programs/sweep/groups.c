/* Usage: groups COUNT LIBRARY...    Loads each library, and opens and closes groups in the last.
 *
 * If STOP_AT is set, and the library's path has that in it, it kills its parent. */
#include "require.h"
#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
    void *nccl = NULL;
    for (int i = 2; i < argc; i++)
        REQUIRE(nccl = dlopen(argv[i], RTLD_NOW));
    struct link_map *loaded;
    OK(dlinfo(nccl, RTLD_DI_LINKMAP, &loaded));
    if (getenv("STOP_AT") && strstr(loaded->l_name, getenv("STOP_AT")))
        return kill(getppid(), SIGKILL);
    int (*start)(void) = dlsym(nccl, "ncclGroupStart"), (*end)(void) = dlsym(nccl, "ncclGroupEnd");
    for (int count = atoi(argv[1]); count > 0; count--) {
        OK(start());
        OK(end());
    }
}
