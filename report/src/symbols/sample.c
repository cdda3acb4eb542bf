/* Code to look up: a function that is inlined into another that is inlined. */
#include <stdlib.h>

static inline void *checked(void *block) {
    if (!block)
        abort();
    return block;
}

static inline void *allocate(size_t size) { return checked(malloc(size)); }

void fill(void **blocks, size_t count) {
    for (size_t index = 0; index < count; index++)
        blocks[index] = allocate(index);
}
