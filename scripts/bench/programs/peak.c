/* Usage: peak [NAME=VALUE...] COMMAND... Runs the command, then prints its peak memory in KiB.
   A child of Python would start with Python's peak as its own. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int status = argc;
    struct rusage usage;
    if (fork() == 0) {
        while (*++argv && strchr(*argv, '=')) putenv(*argv);
        _exit(*argv ? execvp(*argv, argv) : 2);
    }
    if (wait4(-1, &status, 0, &usage) < 0) return 2;
    printf("\n%ld\n", usage.ru_maxrss);
    return status != 0;
}
