/* Creates many events, then destroys them all. */
#include "require.h"

int cudaEventCreate(void **event), cudaEventDestroy(void *event);

int main(void) {
    static void *events[1000];
    for (int i = 0; i < 1000; i++)
        OK(cudaEventCreate(&events[i]));
    for (int i = 1000; i > 0; i--)
        OK(cudaEventDestroy(events[i - 1]));
    return 0;
}
