/* Functions that keep mappings, descriptors and threads, and memory outside any call. */
#include "foo.h"
#include "worker.h"
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/syscall.h>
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

static void *attach_segment(void) {
    int segment = shmget(IPC_PRIVATE, UNIT, 0600);
    void *pages = shmat(segment, NULL, 0);
    REQUIRE(pages != (void *)-1);
    OK(shmctl(segment, IPC_RMID, NULL));
    return pages;
}

API(attaches) { attach_segment(); }

API(loads_a_library) { REQUIRE(dlopen("libplugin.so", RTLD_NOW)); }

API(opens) { REQUIRE(open("/dev/null", O_RDONLY) >= 0); }
API(opens_a_stream) { REQUIRE(fopen("/dev/null", "r")); }
API(duplicates) { REQUIRE(dup(STDIN_FILENO) >= 0); }
API(makes_an_eventfd) { REQUIRE(eventfd(0, 0) >= 0); }
API(makes_a_pipe) { OK(pipe((int[2]){0})); }
API(makes_sockets) { OK(socketpair(AF_UNIX, SOCK_STREAM, 0, (int[2]){0})); }

API(opens_a_temporary_stream) { REQUIRE(tmpfile()); }

/* What openat becomes under _FORTIFY_SOURCE. */
int __openat_2(int folder, const char *path, int flags);
API(opens_fortified) { REQUIRE(__openat_2(AT_FDCWD, "/dev/null", O_RDONLY) >= 0); }

API(opens_a_temporary_file) {
    char name[] = "scratch-XXXXXX";
    REQUIRE(mkostemp(name, O_CLOEXEC) >= 0);
    OK(unlink(name));
}

API(receives) {
    const int passed[] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof passed)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){(char[1]){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    *CMSG_FIRSTHDR(&message) = (struct cmsghdr){CMSG_LEN(sizeof passed), SOL_SOCKET, SCM_RIGHTS};
    __builtin_memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), passed, sizeof passed);
    int ends[2];
    OK(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
    REQUIRE(sendmsg(ends[0], &message, 0) == 1 && recvmsg(ends[1], &message, 0) == 1);
    OK(close(ends[0]) || close(ends[1]));
}

static void *idle(void *forever) {
    while (forever)
        pause();
    return NULL;
}

API(starts_a_thread) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, idle, "forever"));
}

#if __has_include(<threads.h>)
#include <threads.h>

static int idle_in_c11(void *forever) { return idle(forever) ? 0 : 7; }

API(starts_a_c11_thread) { OK(thrd_create(&(thrd_t){0}, idle_in_c11, "forever")); }

API(joins_a_c11_thread) {
    thrd_t thread;
    int result;
    OK(thrd_create(&thread, idle_in_c11, NULL) || thrd_join(thread, &result));
    REQUIRE(result == 7);
}
#endif

static void *say_who(void *id) {
    __atomic_store_n((pid_t *)id, syscall(SYS_gettid), __ATOMIC_RELEASE);
    return NULL;
}

/* Returns once the thread has ended. */
static pthread_t run_a_thread(const pthread_attr_t *attributes) {
    pthread_t thread;
    pid_t id = 0;
    OK(pthread_create(&thread, attributes, say_who, &id));
    while (!__atomic_load_n(&id, __ATOMIC_ACQUIRE) || syscall(SYS_tgkill, getpid(), id, 0) == 0)
        sched_yield();
    return thread;
}

API(never_joins) { run_a_thread(NULL); }

API(gives_all_back) {
    pthread_t thread;
    pthread_attr_t detached;
    OK(pthread_attr_init(&detached));
    OK(pthread_attr_setdetachstate(&detached, PTHREAD_CREATE_DETACHED));
    run_a_thread(&detached);
    OK(pthread_detach(run_a_thread(NULL)));
    OK(shmdt(attach_segment()));
    OK(fclose(tmpfile()));
    OK(munmap(map(UNIT), UNIT));
    OK(close(open("/dev/null", O_RDONLY)));
    OK(fclose(fopen("/dev/null", "r")));
    REQUIRE(open("/dev/null/missing", O_RDONLY) < 0);
    OK(pthread_create(&thread, NULL, idle, NULL));
    OK(pthread_join(thread, NULL));
}

static void lose_a_record(__attribute__((unused)) void *unused) { keep(80); }
API(submits) { on_worker(lose_a_record, NULL); }
