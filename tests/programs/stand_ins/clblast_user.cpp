// Uses clblast.cpp.
#include "require.h"

namespace clblast {
template <typename T> int Gemm();
template <typename T> int GemmBatched();
int ClearCache();
}

int main() {
    for (int i = 0; i < 50; i++)
        OK(clblast::GemmBatched<float>() || clblast::Gemm<float>());
    return clblast::ClearCache();
}
