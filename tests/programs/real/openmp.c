/* OpenMP offload, to the device that LLVM makes of the processor. */
#include "cycles.h"
#include <omp.h>

static int *count_on_device(void) {
    static int total;
    int *counter = omp_target_alloc(4096, 0), on_host = 1;
    REQUIRE(counter);
#pragma omp target is_device_ptr(counter) map(tofrom : total, on_host)
    {
        *counter = total + 1;
        total = *counter;
        on_host = omp_is_initial_device();
    }
    OK(on_host);
    printf("%d\n", total);
    return counter;
}

CYCLE(forget_allocation) { count_on_device(); }
CYCLE(allocation) { omp_target_free(count_on_device(), 0); }

static char *enter_data(void) {
    char *data = calloc(1, 4096);
#pragma omp target enter data map(to : data[0 : 4096])
    return data;
}

CYCLE(forget_data) { enter_data(); }

CYCLE(data) {
    char *entered = enter_data();
#pragma omp target exit data map(release : entered[0 : 4096])
    free(entered);
}
