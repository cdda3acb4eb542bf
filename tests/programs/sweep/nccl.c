/* A stand-in NCCL whose ncclGroupEnd loses LOST bytes. With LOST below 0, it cannot start a group. */
#include <stdlib.h>

int ncclGetVersion(int *version) {
    *version = 0;
    return 0;
}

int ncclGroupStart(void) { return LOST < 0; }

int ncclGroupEnd(void) {
    size_t lost = LOST > 0 ? LOST : 0;
    if (lost)
        *(volatile char *)malloc(lost) = 1;
    return 0;
}
