/* What a libfoo is written with. Tests add it as a family, with GPUTRACK_LIBRARY=libfoo:foo. */
#pragma once
#include "require.h"

/* A function for repeat.c to call. Calls count from 0. */
#ifdef __cplusplus
#define API(name) extern "C" void foo_##name([[maybe_unused]] long call)
#else
#define API(name) void foo_##name(__attribute__((unused)) long call)
#endif

/* Uses a block so that the compiler keeps it, and stores its address nowhere. */
#define lose(block) ({ __asm__ volatile("" : : "r"(block) : "memory"); })
#define keep(size) lose(malloc(size))
