/* A stand-in NCCL whose ncclAllReduce loses 160 B. Like the real one, it takes an ID by value and
 * only once, and cannot start a communicator whose other ranks never come, unless told to. */
#include "nccl.h"
#include <stdlib.h>

enum { INVALID_ARGUMENT = 4 };
static char latest_id;

int ncclGetUniqueId(ncclUniqueId *id) {
    *id = (ncclUniqueId){.internal[127] = ++latest_id};
    return 0;
}

int ncclCommInitRankConfig(void **comm, int ranks, ncclUniqueId id, int rank, void *config) {
    if (id.internal[127] != latest_id++ || rank >= ranks || (ranks > 1 && !config))
        return INVALID_ARGUMENT;
    *comm = malloc(64);
    return 0;
}

int ncclAllReduce(const void *send, void *receive, size_t count, int type, int operation,
                  void *comm, void *stream) {
    (void)type, (void)operation, (void)stream;
    if (!send || !receive || !count || !comm)
        return INVALID_ARGUMENT;
    *(volatile char *)malloc(160) = 1;
    return 0;
}

int ncclCommDestroy(void *comm) {
    free(comm);
    return 0;
}
