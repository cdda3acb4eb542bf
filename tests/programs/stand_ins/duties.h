/* The functions of duties.c. */
#pragma once
#include <stddef.h>

int cuStreamBeginCapture(void *stream, int mode);
int cuStreamEndCapture(void *stream, void **graph);
int cuMemAllocAsync(void **address, size_t size, void *stream);
int cuMemFree_v2(void *address);
int cuGraphCreate(void **graph, int flags);
int cuGraphAddEmptyNode(void **node, void *graph, void *after, size_t count);
int cuGraphInstantiateWithFlags(void **executable, void *graph, long flags);
int cuGraphLaunch(void *executable, void *stream);
int cuGraphExecDestroy(void *executable);
int cuGraphDestroy(void *graph);
int cuMemExportToShareableHandle(void *handle, long memory, int type, long flags);

int ncclGroupStart(void);
int ncclGroupEnd(void);
int ncclCommSplit(void *whole, int colour, int key, void **part, void *settings);
int ncclCommDestroy(void *communicator);
int cudaStreamEndCapture(void *stream, void **graph);
