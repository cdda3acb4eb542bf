// The cycles of NPP, nvJPEG, NVML and cuTENSOR. They print what they compute.
#pragma once
#include "cycle.h"

#ifdef WITH_NPPIAL
#include <nppi_arithmetic_and_logical_operations.h>
#include <thread>

// A region that starts and ends off a boundary, whose edges NPP gives to streams of its own.
CYCLE(npp_add) {
    static const NppStreamContext context = [] {
        cudaDeviceProp device;
        CHECK(cudaGetDeviceProperties(&device, 0));
        NppStreamContext made = {};
        made.nMultiProcessorCount = device.multiProcessorCount;
        made.nMaxThreadsPerMultiProcessor = device.maxThreadsPerMultiProcessor;
        made.nMaxThreadsPerBlock = device.maxThreadsPerBlock;
        made.nSharedMemPerBlock = device.sharedMemPerBlock;
        made.nCudaDevAttrComputeCapabilityMajor = device.major;
        made.nCudaDevAttrComputeCapabilityMinor = device.minor;
        return made;
    }();
    Npp8u *image = scratch<Npp8u>() + 1, pixel;
    CHECK(nppiAddC_8u_C1RSfs_Ctx(image, 512, 1, image, 512, {301, 16}, 0, context));
    CHECK(cudaMemcpy(&pixel, image, 1, cudaMemcpyDeviceToHost));
    std::printf("%d\n", pixel);
}

CYCLE(npp_add_on_new_thread) {
    scratch<Npp8u>();
    std::thread(npp_add).join();
}
#endif

#ifdef WITH_NPPISU
#include <nppi_support_functions.h>

static Npp8u *make_image() {
    int step;
    Npp8u *image = nppiMalloc_8u_C1(1024, 64, &step);
    CHECK(!image);
    std::printf("%d\n", step);
    return image;
}

CYCLE(forget_npp_image) { make_image(); }
CYCLE(npp_image) { nppiFree(make_image()); }
#endif

#ifdef WITH_NVJPEG
#include <nvjpeg.h>

// Encodes a black picture.
static nvjpegEncoderState_t encode() {
    static nvjpegHandle_t library;
    if (!library)
        CHECK(nvjpegCreateSimple(&library));
    nvjpegEncoderState_t state;
    nvjpegEncoderParams_t settings;
    nvjpegImage_t picture = {{scratch<unsigned char>()}, {3 * 64}};
    size_t length;
    CHECK(nvjpegEncoderStateCreate(library, &state, 0));
    CHECK(nvjpegEncoderParamsCreate(library, &settings, 0));
    CHECK(nvjpegEncoderParamsSetSamplingFactors(settings, NVJPEG_CSS_444, 0));
    CHECK(nvjpegEncodeImage(library, state, settings, &picture, NVJPEG_INPUT_RGBI, 64, 64, 0));
    CHECK(cudaStreamSynchronize(0));
    CHECK(nvjpegEncodeRetrieveBitstream(library, state, nullptr, &length, 0));
    CHECK(nvjpegEncoderParamsDestroy(settings));
    std::printf("%zu\n", length);
    return state;
}

CYCLE(forget_jpeg_state) { encode(); }
CYCLE(jpeg) { CHECK(nvjpegEncoderStateDestroy(encode())); }
#endif

#ifdef WITH_NVIDIA_ML
#include <nvml.h>

static nvmlEventSet_t make_event_set() {
    static const nvmlReturn_t started = nvmlInit();
    nvmlDevice_t device;
    nvmlMemory_t memory;
    nvmlEventSet_t set;
    CHECK(started);
    CHECK(nvmlDeviceGetHandleByIndex(0, &device));
    CHECK(nvmlDeviceGetMemoryInfo(device, &memory));
    CHECK(nvmlEventSetCreate(&set));
    std::printf("%llu\n", memory.total);
    return set;
}

CYCLE(forget_event_set) { make_event_set(); }
CYCLE(event_set) { CHECK(nvmlEventSetFree(make_event_set())); }
#endif

#ifdef WITH_CUTENSOR
#include <cutensor.h>

static cutensorTensorDescriptor_t describe_tensor() {
    static cutensorHandle_t library;
    if (!library)
        CHECK(cutensorCreate(&library));
    cutensorTensorDescriptor_t tensor;
    const int64_t extent[] = {8, 8};
    CHECK(cutensorCreateTensorDescriptor(library, &tensor, 2, extent, nullptr, CUDA_R_32F, 128));
    return tensor;
}

CYCLE(forget_tensor) { describe_tensor(); }
CYCLE(tensor) { CHECK(cutensorDestroyTensorDescriptor(describe_tensor())); }
#endif
