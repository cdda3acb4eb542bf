// CLBlast's C++ API. Gemm and ClearCache lose memory once, and GemmBatched on every call.
#include "foo/foo.h"

namespace clblast {
template <typename T> int Gemm() {
    static int calls;
    if (!calls++)
        keep(1000);
    return 0;
}

template <typename T> int GemmBatched() {
    keep(77);
    return 0;
}

int ClearCache() {
    keep(500);
    return 0;
}

template int Gemm<float>();
template int GemmBatched<float>();
}
