/* Leaks inside a range, through NVTX's own header. */
#include "require.h"
#include <nvtx3/nvToolsExt.h>

int cudaMalloc(void **block, size_t size);

int main(void) {
    for (int i = 0; i < 50; i++) {
        void *block;
        nvtxRangePushA("leaking");
        OK(cudaMalloc(&block, 4096));
        nvtxRangePop();
    }
    return 0;
}
