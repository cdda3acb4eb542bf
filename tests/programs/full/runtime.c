/* Usage: runtime CASE. Fills a device of 4 GiB in one way. */
#include <cuda_runtime.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int cudaLaunchKernel(void), cudaLaunchKernelExC(void);

static const char *wanted;

static int is(const char *name) { return !strcmp(wanted, name); }

#define TRY(buffer, mib) (cudaMalloc(buffer, (size_t)(mib) << 20) == cudaSuccess)
#define NEED(buffer, mib) (TRY(buffer, mib) ? cudaLaunchKernel() : give_up())

static int give_up(void) {
    if (is("killed"))
        raise(SIGKILL);
    exit(1);
}

/* Tells nvml.c what this process and another use, and waits until it has been asked again. */
static void show(unsigned long long own, unsigned long long other) {
    FILE *file = fopen("device.new", "w");
    fprintf(file, "%d %llu %llu\n", getpid(), own << 20, other << 20);
    fclose(file);
    rename("device.new", "device");
    unlink("asked");
    for (struct stat asked = {0}; asked.st_size < 3; usleep(1000))
        stat("asked", &asked);
}

int main(int count, char **words) {
    void *weights, *buffer, *other;
    wanted = words[count - 1];
    NEED(&weights, 100); /* weights */
    for (int step = 0; step < 300; step++) {
        NEED(&buffer, step == 200 && is("long") ? 900 : 300); /* step */
        if (step == 250 && is("peak"))
            NEED(&other, 3900); /* peak */
        if (step == 250 && is("retry") && TRY(&other, 3000) && !TRY(&weights, 1000)) {
            cudaLaunchKernel(); /* as another thread might */
            cudaFree(other);
            NEED(&weights, 1000);
        }
        if (is("search") && TRY(&other, 5000 + step)) /* search */
            abort();
        if (!is("growth") && !is("killed"))
            cudaFree(buffer);
    }
    if (is("local") || is("reserved")) {
        cudaLaunchKernelExC(); /* local */
        show(is("local") ? 2600 : 600, 0);
        cudaLaunchKernel();
    }
    if (is("sudden"))
        raise(SIGKILL);
    if (is("others")) {
        show(600, 7000);
        NEED(&other, 4000);
    }
    return 0;
}
