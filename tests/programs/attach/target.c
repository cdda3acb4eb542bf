/* Usage: target MODE. It works in that way until its input ends, and fails if it is disturbed. */
#include "require.h"
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_int is_over;

static int goes_on(int milliseconds) {
    int ready = poll(&(struct pollfd){.fd = 0, .events = POLLIN}, 1, milliseconds);
    REQUIRE(ready >= 0);
    return !ready;
}

static void ready(void) { REQUIRE(write(1, "ready\n", 6) == 6); }

/* A signal would change none of these: registers, the carry flag and the red zone. */
static void spin(void) {
    long changed = 0;
    errno = EDOM;
#ifdef __x86_64__
    __asm__ volatile("sub $256, %%rsp\n"
                     ".irp r, rax, rdx, rsi, rdi, rbx, r8, r9, r10, r11, r12\n mov $77, %%\\r\n .endr\n"
                     ".irp n, 0, 1, 2, 7, 15\n movq %%rax, %%xmm\\n\n .endr\n"
                     "mov %%rax, -8(%%rsp)\n mov %%rax, -128(%%rsp)\n"
                     "mov $20000, %%ecx\n stc\n 1: dec %%ecx\n jnz 1b\n sbb %0, %0\n inc %0\n"
                     ".irp r, rdx, rsi, rdi, rbx, r8, r9, r10, r11, r12\n"
                     "xor %%rax, %%\\r\n or %%\\r, %0\n .endr\n"
                     ".irp n, 0, 1, 2, 7, 15\n movq %%xmm\\n, %%rdx\n xor $77, %%rdx\n or %%rdx, %0\n .endr\n"
                     ".irp at, -8, -128\n mov \\at(%%rsp), %%rdx\n xor $77, %%rdx\n or %%rdx, %0\n .endr\n"
                     "add $256, %%rsp"
                     : "=&r"(changed)
                     :
                     : "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12",
                       "xmm0", "xmm1", "xmm2", "xmm7", "xmm15", "memory", "cc");
#endif
    REQUIRE(changed == 0 && errno == EDOM);
}

/* Most of its time is spent under malloc's lock. */
static void allocate(void) {
    char *volatile blocks[400];
    for (int i = 0; i < 400; i++)
        REQUIRE((blocks[i] = calloc(1, 2000 + i)) && ++blocks[i][i] == 1);
    for (int i = 0; i < 400; i++)
        free(blocks[i]);
}

static void *work(void *unused) {
    void *memory;
    OK(cudaMalloc(&memory, 4096));
    allocate();
    spin();
    OK(cudaFree(memory));
    return unused;
}

static pthread_t start(void *(*routine)(void *), void *argument) {
    pthread_t thread;
    /* A stack that could be used again would spare the next pthread_create its malloc. */
    pthread_attr_t small;
    OK(pthread_attr_init(&small));
    OK(pthread_attr_setstacksize(&small, 256 << 10));
    OK(pthread_create(&thread, &small, routine, argument));
    return thread;
}

static void load_and_unload(void) {
    void *library = dlopen("libresolv.so.2", RTLD_NOW);
    REQUIRE(library && dlsym(library, "ns_get16"));
    OK(dlclose(library));
}

static void start_and_join(void) { OK(pthread_join(start(work, NULL), NULL)); }

static void fork_and_wait(void) {
    int status, child = fork();
    if (child == 0) {
        allocate();
        _exit(0);
    }
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

void busy(void) {
    for (ready(); goes_on(0);)
        for (int i = 0; i < 50; i++)
            work(NULL);
}

void sleeping(void) {
    for (ready(); goes_on(0);)
        OK(nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL));
}

void reading(void) {
    ready();
    REQUIRE(getchar() == EOF && !ferror(stdin));
}

/* A stop makes this call fail, unless the tracer sees to it. */
void polling(void) {
    struct epoll_event event = {.events = EPOLLIN};
    int events = epoll_create1(0);
    OK(epoll_ctl(events, EPOLL_CTL_ADD, 0, &event));
    ready();
    REQUIRE(epoll_wait(events, &event, 1, -1) == 1);
}

static void *repeat(void *step) {
    for (; !is_over; usleep(2000))
        ((void (*)(void))step)();
    return NULL;
}

void many_threads(void) {
    void (*steps[])(void) = {load_and_unload, start_and_join, fork_and_wait, allocate, spin, spin};
    pthread_t threads[24];
    for (int i = 0; i < 24; i++)
        threads[i] = start(repeat, steps[i % 6]);
    busy();
    is_over = 1;
    for (int i = 0; i < 24; i++)
        OK(pthread_join(threads[i], NULL));
}

static void handle(int number) {
    for (volatile int i = number; i < 100000; i++) {}
}

/* Its handler is often outside libc while malloc's lock is held. */
void in_handlers(void) {
    signal(SIGPROF, handle);
    OK(setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL));
    struct pollfd input = {.fd = 0, .events = POLLIN};
    for (ready(); poll(&input, 1, 0) <= 0;)
        for (int i = 0; i < 50; i++)
            work(NULL);
    OK(setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL));
}

static void confine(unsigned action) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getdents64, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    OK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
               &(struct sock_fprog){4, filter}));
    reading();
}

void under_a_filter_that_kills(void) { confine(SECCOMP_RET_KILL_PROCESS); }
void under_a_filter_that_refuses(void) { confine(SECCOMP_RET_ERRNO | EPERM); }

void as_another_user(void) {
    OK(setgid(65534));
    OK(setuid(65534));
    OK(prctl(PR_SET_DUMPABLE, 1));
    reading();
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    void (*mode)(void) = dlsym(RTLD_DEFAULT, argv[1]);
    sigset_t blocked;
    /* malloc takes its lock only in a process that has had a second thread. */
    start_and_join();
    mode();
    start_and_join();
    load_and_unload();
    fork_and_wait();
    OK(sigprocmask(SIG_BLOCK, NULL, memset(&blocked, 0, sizeof blocked)));
    REQUIRE(!sigismember(&blocked, SIGINT));
    return puts("unharmed") < 0;
}
