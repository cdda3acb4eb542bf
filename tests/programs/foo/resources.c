/* Functions that keep mappings, descriptors and threads, and memory outside any call. */
#include "foo.h"
#include "worker.h"
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

/* A whole number of pages on every processor. */
enum { UNIT = 65536 };

__attribute__((constructor)) static void register_kernels(void) { keep(5000); }

static char *map(size_t size) {
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(pages != MAP_FAILED);
    return pages;
}

API(maps) { map(UNIT); }
API(unmaps_the_middle) { OK(munmap(map(3 * UNIT) + UNIT, UNIT)); }

API(maps_over) {
    static char *pages;
    pages = pages ? pages : map(UNIT);
    REQUIRE(mmap(pages, UNIT, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == pages);
}

API(remaps) {
    static char *pages;
    pages = call ? mremap(pages, call * UNIT, (call + 1) * UNIT, MREMAP_MAYMOVE) : map(UNIT);
    REQUIRE(pages != MAP_FAILED);
}

API(loads_a_library) { REQUIRE(dlopen("libplugin.so", RTLD_NOW)); }

API(opens) { REQUIRE(open("/dev/null", O_RDONLY) >= 0); }
API(opens_a_stream) { REQUIRE(fopen("/dev/null", "r")); }
API(duplicates) { REQUIRE(dup(STDIN_FILENO) >= 0); }
API(makes_an_eventfd) { REQUIRE(eventfd(0, 0) >= 0); }
API(makes_a_pipe) { OK(pipe((int[2]){0})); }
API(makes_sockets) { OK(socketpair(AF_UNIX, SOCK_STREAM, 0, (int[2]){0})); }

static void *idle(void *forever) {
    while (forever)
        pause();
    return NULL;
}

API(starts_a_thread) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, idle, "forever"));
}

API(gives_all_back) {
    pthread_t thread;
    OK(munmap(map(UNIT), UNIT));
    OK(close(open("/dev/null", O_RDONLY)));
    OK(fclose(fopen("/dev/null", "r")));
    REQUIRE(open("/dev/null/missing", O_RDONLY) < 0);
    OK(pthread_create(&thread, NULL, idle, NULL));
    OK(pthread_join(thread, NULL));
}

static void lose_a_record(__attribute__((unused)) void *unused) { keep(80); }
API(submits) { on_worker(lose_a_record, NULL); }
