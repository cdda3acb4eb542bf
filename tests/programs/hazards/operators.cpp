/* A libfoo that keeps 24 B per call among all the ways to allocate that allocators replace. */
#include "foo/foo.h"
#include "libfoo.h"
#include <cstring>
#include <new>

struct alignas(64) Aligned {
    char bytes[64];
};

template <typename T> static T *used(T *block) {
    lose(block);
    return block;
}

void foo_leak() {
    delete used(new long);
    delete[] used(new (std::nothrow) char[50]);
    delete used(new Aligned);
    free(used(strdup("scratch")));
    free(reallocarray(calloc(3, 5), 100, 7));
    free(aligned_alloc(64, 128));
    lose(new char[10]);
    lose(strdup("seven.."));
    lose(realloc(malloc(2), 6));
}
