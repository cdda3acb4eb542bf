/* The Unified Runtime, on its OpenCL adapter. */
#include "cycles.h"
#include <stdbool.h>
#include <sycl/ur_api.h>

enum { SIZE = 4096 };
static ur_context_handle_t context;
static ur_queue_handle_t queue;

CYCLE(start) {
    ur_adapter_handle_t adapter;
    ur_platform_handle_t platform;
    ur_device_handle_t device;
    OK(urLoaderInit(0, NULL));
    OK(urAdapterGet(1, &adapter, NULL));
    OK(urPlatformGet(&adapter, 1, 1, &platform, NULL));
    OK(urDeviceGet(platform, UR_DEVICE_TYPE_ALL, 1, &device, NULL));
    OK(urContextCreate(1, &device, NULL, &context));
    OK(urQueueCreate(context, device, NULL, &queue));
}

static ur_mem_handle_t fill_and_read(void) {
    static int pattern;
    ur_mem_handle_t buffer;
    ur_event_handle_t filled;
    int read;
    pattern++;
    OK(urMemBufferCreate(context, UR_MEM_FLAG_READ_WRITE, SIZE, NULL, &buffer));
    OK(urEnqueueMemBufferFill(queue, buffer, &pattern, sizeof pattern, 0, SIZE, 0, NULL, &filled));
    OK(urEnqueueMemBufferRead(queue, buffer, true, 0, sizeof read, &read, 1, &filled, NULL));
    OK(urEventRelease(filled));
    printf("%d\n", read);
    return buffer;
}

/* These calls take structures by value, ahead of their event. */
static void copy_rectangles(bool releases) {
    static char host[SIZE];
    ur_rect_offset_t start = {0}, below = {.y = 8};
    ur_rect_region_t size = {8, 8, 1};
    ur_mem_handle_t buffer;
    ur_event_handle_t events[3];
    OK(urMemBufferCreate(context, UR_MEM_FLAG_READ_WRITE, SIZE, NULL, &buffer));
    OK(urEnqueueMemBufferWriteRect(queue, buffer, true, start, start, size, 8, 0, 8, 0, host, 0,
                                   NULL, &events[0]));
    OK(urEnqueueMemBufferCopyRect(queue, buffer, buffer, start, below, size, 8, 0, 8, 0, 0, NULL,
                                  &events[1]));
    OK(urEnqueueMemBufferReadRect(queue, buffer, true, below, start, size, 8, 0, 8, 0, host, 0,
                                  NULL, &events[2]));
    for (int i = 0; releases && i < 3; i++)
        OK(urEventRelease(events[i]));
    OK(urMemRelease(buffer));
}

CYCLE(rectangles) { copy_rectangles(true); }
CYCLE(forget_rectangles) { copy_rectangles(false); }
CYCLE(forget_buffer) { fill_and_read(); }
CYCLE(buffer) { OK(urMemRelease(fill_and_read())); }
