// What a cycle is written with: a name to be run by, and a check that stops at the first error.
#pragma once
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <map>
#include <string>

inline std::map<std::string, void (*)()> cycles;

#define CYCLE(name)                                                                                \
    static void name();                                                                            \
    [[maybe_unused]] static const bool name##_listed = cycles.emplace(#name, name).second;         \
    static void name()

// Zero is success in every NVIDIA library.
#define CHECK(call)                                                                                \
    do {                                                                                           \
        if (int status_ = static_cast<int>(call)) {                                                \
            std::fprintf(stderr, "%s:%d: %s gave %d\n", __FILE__, __LINE__, #call, status_);       \
            std::exit(1);                                                                          \
        }                                                                                          \
    } while (0)

constexpr size_t MIB = 1 << 20;

// One MiB of zeroed device memory, the same on every call.
template <typename T> T *scratch() {
    static void *memory;
    if (!memory) {
        CHECK(cudaMalloc(&memory, MIB));
        CHECK(cudaMemset(memory, 0, MIB));
    }
    return static_cast<T *>(memory);
}
