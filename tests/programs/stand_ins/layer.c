/* A library on top of the CUDA runtime, whose function -DFUNCTION forgets an event. With -DINDIRECT
 * it hands that out, as a C++ library does its virtual functions. */
#include <cuda_runtime.h>

__attribute__((noinline)) static int forget_event(void) {
    cudaEvent_t event;
    return cudaEventCreate(&event);
}

#ifdef INDIRECT
void *FUNCTION(void) { return forget_event; }
#else
int FUNCTION(void) { return forget_event() ? 1 : 0; }
#endif
