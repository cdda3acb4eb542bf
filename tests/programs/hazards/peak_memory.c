/* Calls step() 100 times in a child, and prints by how many kB the child's exit raised its peak. */
#include "require.h"
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

void step(void);

int main(void) {
    struct rusage *before =
        mmap(NULL, sizeof *before, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(before != MAP_FAILED);
    pid_t child = fork();
    if (child == 0) {
        for (int call = 0; call < 100; call++)
            step();
        return getrusage(RUSAGE_SELF, before);
    }
    int status;
    struct rusage after;
    REQUIRE(wait4(child, &status, 0, &after) == child && status == 0);
    printf("%ld\n", after.ru_maxrss - before->ru_maxrss);
}
