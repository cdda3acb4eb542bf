/* Usage: no_new_code PROGRAM ARGUMENT...
 *
 * Runs a program as systemd's MemoryDenyWriteExecute does: no memory may be both writable and
 * executable, or be made executable later. */
#include "require.h"
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define REFUSE(call, flags)                                                                        \
    LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 4), LOAD(args[2]),                      \
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, flags),                                                \
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, flags, 0, 1),                                          \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)

int main(int argc, char **argv) {
    struct sock_filter rules[] = {
        REFUSE(SYS_mprotect, PROT_EXEC),
        REFUSE(SYS_mmap, PROT_EXEC | PROT_WRITE),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
    REQUIRE(mmap(NULL, 1, PROT_EXEC | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED);
    REQUIRE(argc > 1 && execv(argv[1], argv + 1) == 0);
}
