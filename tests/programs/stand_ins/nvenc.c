/* A stand-in NVENC, which exports only the function that fills its table. Encoding loses 96 B. */
#include "nvenc.h"
#include "foo/foo.h"

#define UNUSED __attribute__((unused))

static int create(UNUSED void *encoder, void *wanted) {
    ((struct bitstream *)wanted)->buffer = malloc(200);
    return 0;
}

static int destroy(UNUSED void *encoder, void *buffer) {
    free(buffer);
    return 0;
}

static int encode(UNUSED void *encoder, UNUSED void *picture) {
    keep(96);
    return 0;
}

int NvEncodeAPICreateInstance(function **table) {
    table[CREATE_BITSTREAM] = create;
    table[DESTROY_BITSTREAM] = destroy;
    table[ENCODE] = encode;
    return 0;
}
