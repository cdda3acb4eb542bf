/* A stand-in for NCCL, or with -DDRIVER for the driver, which keeps a record for as long as a duty
 * is unmet. With -DRUNTIME it is the runtime above that driver. */
#include "duties.h"
#include <fcntl.h>
#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

struct record {
    struct record *next;
};

/* Unlike calloc, malloc hands a freed object's address to the next of its size, as a driver does. */
static inline int make_sized(void **out, size_t size) {
    struct record *record = *out = malloc(size);
    record->next = NULL;
    return 0;
}

static inline int make(void **out) { return make_sized(out, 64); }

static inline int destroy(struct record *list) {
    for (struct record *next; list; list = next) {
        next = list->next;
        free(list);
    }
    return 0;
}

#ifdef DRIVER
int cuStreamBeginCapture(void *stream, int mode) { return 0; }
int cuStreamEndCapture(void *stream, void **graph) { return make(graph); }
int cuMemAllocAsync(void **address, size_t size, void *stream) { return make_sized(address, 200); }
int cuMemFree_v2(void *address) { return destroy(address); }
int cuGraphCreate(void **graph, int flags) { return make(graph); }
int cuGraphInstantiateWithFlags(void **executable, void *graph, long flags) { return make(executable); }
int cuGraphLaunch(void *executable, void *stream) { return 0; }
int cuGraphExecDestroy(void *executable) { return destroy(executable); }
int cuGraphDestroy(void *graph) { return destroy(graph); }

int cuGraphAddEmptyNode(void **node, void *graph, void *after, size_t count) {
    struct record *head = graph, *new = malloc(64);
    new->next = head->next;
    *node = head->next = new;
    return 0;
}

int cuMemExportToShareableHandle(void *handle, long memory, int type, long flags) {
    return (*(int *)handle = open("/dev/null", O_RDONLY)) < 0;
}
#elif defined RUNTIME
int cudaStreamEndCapture(void *stream, void **graph) { return cuStreamEndCapture(stream, graph); }
#else
static void **promised, *communicator;
static struct record *groups;

int ncclGroupStart(void) {
    struct record *group = malloc(64);
    group->next = groups;
    groups = group;
    return 0;
}

int ncclCommSplit(void *whole, int colour, int key, void **part, void *settings) {
    *(promised = part) = NULL;
    return make(&communicator);
}

int ncclGroupEnd(void) {
    *promised = communicator;
    destroy(groups);
    groups = NULL;
    return 0;
}

int ncclCommDestroy(void *communicator) { return destroy(communicator); }
#endif
