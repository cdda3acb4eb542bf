/* The words of NVENC's function table and parameters that the stand-in uses. */
#pragma once

enum { CREATE_BITSTREAM = 15, DESTROY_BITSTREAM = 16, ENCODE = 17, NEWER = 43, WORDS = 44 };
typedef int function(void *encoder, void *argument);
struct bitstream {
    int version, size, heap, reserved;
    void *buffer;
};

int NvEncodeAPICreateInstance(function **table);
