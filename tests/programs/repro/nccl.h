/* The part of NCCL that the stand-in has. */
#pragma once
#include <stddef.h>

typedef struct {
    char internal[128];
} ncclUniqueId;

int ncclGetUniqueId(ncclUniqueId *id);
int ncclCommInitRankConfig(void **comm, int ranks, ncclUniqueId id, int rank, void *config);
int ncclAllReduce(const void *send, void *receive, size_t count, int type, int operation,
                  void *comm, void *stream);
int ncclCommDestroy(void *comm);
