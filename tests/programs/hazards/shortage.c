/* Takes away what the shim needs, or gets in the way of its files. */
#include "actors.h"
#include "cycles.h"
#include <fcntl.h>
#include <glob.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

static void limit(int resource, rlim_t value) {
    OK(setrlimit(resource, &(struct rlimit){value, value}));
}

CYCLE(leak) { foo_leak(); }
CYCLE(done) { OK(puts("done") < 0 || fflush(stdout)); }
CYCLE(small_files) { limit(RLIMIT_FSIZE, 64 << 10); }
CYCLE(tiny_files) { limit(RLIMIT_FSIZE, 900); }
CYCLE(no_descriptors) { limit(RLIMIT_NOFILE, 3); }
CYCLE(print_next_descriptor) { printf("%d\n", dup(1)); }

CYCLE(close_descriptors) {
    for (int descriptor = 0; descriptor < 256; descriptor++)
        close(descriptor);
}

static void keep_at_new_height(void) {
    static int height;
    volatile char gap[16 * ++height];
    gap[0] = 0;
    keep(16 + gap[0]);
}

/* Enough call paths to make the ledger grow, and enough time for points on the timeline. */
CYCLE(work) {
    for (int i = 0; i < 20000; i++) {
        foo_call_back(keep_at_new_height);
        if (i % 20 == 0)
            usleep(100);
    }
}

static void *leak_once(void *unused) {
    foo_leak();
    return unused;
}

CYCLE(leak_on_a_thread) { join(start(leak_once)); }

/* Every descriptor that the shim may have becomes one of the program's files. */
CYCLE(take_all_descriptors) {
    int data = creat("data", 0600);
    for (int descriptor = data + 1; descriptor < 1024; descriptor++)
        if (fcntl(descriptor, F_GETFD) >= 0)
            REQUIRE(dup2(data, descriptor) == descriptor);
}

CYCLE(delete_ledger) {
    glob_t found;
    char pattern[4096];
    snprintf(pattern, sizeof pattern, "%s/*.%d.ledger", getenv("GPUTRACK_OUT"), getpid());
    OK(glob(pattern, 0, NULL, &found) || unlink(found.gl_pathv[0]));
}

CYCLE(churn) { foo_churn(1); }
CYCLE(bare_exit) { _exit(0); }

/* The child runs the remaining cycles. */
CYCLE(in_a_worker) {
    pid_t child = fork();
    if (child != 0) {
        reap(child);
        exit(0);
    }
}

CYCLE(reuse_stderr) { REQUIRE(close(2) == 0 && creat("data", 0600) == 2); }

/* Leaves SPARE KiB of address space, beyond a heap that is large enough for the program. */
CYCLE(little_memory) {
    free(malloc(100 << 10));
    long pages;
    FILE *sizes = fopen("/proc/self/statm", "r");
    REQUIRE(sizes && fscanf(sizes, "%ld", &pages) == 1 && fclose(sizes) == 0);
    limit(RLIMIT_AS, pages * getpagesize() + (atol(getenv("SPARE")) << 10));
}

/* Blocks that cost the program nothing, since their room is there already. */
enum { MANY = 500000 };
static void *many[MANY];

CYCLE(grow_heap) {
    for (int i = 0; i < MANY; i++)
        many[i] = malloc(16);
    keep(16);
    for (int i = 0; i < MANY; i++)
        free(many[i]);
}

CYCLE(many_blocks) {
    for (int i = 0; i < MANY; i++)
        REQUIRE(many[i] = foo_give(16));
}

/* Overwrites the bytes FROM to TO of this process's own ledger, as a wild pointer might. */
CYCLE(scribble) {
    glob_t found;
    char pattern[4096];
    struct stat file;
    snprintf(pattern, sizeof pattern, "%s/*.ledger", getenv("GPUTRACK_OUT"));
    if (glob(pattern, 0, NULL, &found) != 0)
        return;
    int descriptor = open(found.gl_pathv[0], O_RDWR);
    OK(fstat(descriptor, &file));
    char *ledger = mmap(NULL, file.st_size, PROT_WRITE, MAP_SHARED, descriptor, 0);
    long from = atol(getenv("FROM")), to = atol(getenv("TO"));
    memset(ledger + from, 0xee, to - from);
}

/* Links with the names that this process's files will want, leading to a file of the test's. */
CYCLE(plant_links) {
    char host[256], link[4096];
    OK(gethostname(host, sizeof host) || mkdir(getenv("GPUTRACK_OUT"), 0700));
    const char *endings[] = {"ledger", "2.json", "3.ledger"};
    for (int i = 0; i < 3; i++) {
        snprintf(link, sizeof link, "%s/gputrack.shortage.%s.%d.%s", getenv("GPUTRACK_OUT"), host,
                 getpid(), endings[i]);
        OK(symlink(i < 2 ? "../../precious" : "../../absent", link));
    }
}
