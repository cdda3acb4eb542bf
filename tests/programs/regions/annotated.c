/* Leaks inside a range of its own and two of a library's, through NVTX's own header. */
#include "require.h"
#include <nvtx3/nvToolsExt.h>

int cudaMalloc(void **block, size_t size);

int main(void) {
    nvtxDomainHandle_t thrust = nvtxDomainCreateA("CCCL");
    nvtxEventAttributes_t sort = {.messageType = NVTX_MESSAGE_TYPE_ASCII, .message.ascii = "sort"};
    for (int i = 0; i < 50; i++) {
        void *block;
        nvtxRangePushA("leaking");
        nvtxDomainRangePushEx(thrust, &sort);
        nvtxRangeId_t started = nvtxDomainRangeStartEx(thrust, &sort);
        OK(cudaMalloc(&block, 4096));
        nvtxDomainRangeEnd(thrust, started);
        nvtxDomainRangePop(thrust);
        nvtxRangePop();
    }
    return 0;
}
