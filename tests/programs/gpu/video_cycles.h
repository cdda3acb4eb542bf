// The cycles of NVDEC and NVENC, which come with the driver. The toolkit has no headers for them, so
// the few fields that matter are declared here. Zero suits the others.
#pragma once
#include "cycle.h"

#ifdef WITH_NVCUVID
struct DecoderSettings {
    unsigned long width, height, decode_surfaces;
    int codec, chroma;
    unsigned long unused[8], target_width, target_height, output_surfaces, rest[7];
};

extern "C" int cuvidCreateDecoder(void **decoder, DecoderSettings *settings);
extern "C" int cuvidDestroyDecoder(void *decoder);

static void *make_decoder() {
    constexpr int H264 = 4, YUV_420 = 1;
    DecoderSettings settings = {256, 256, 2, H264, YUV_420, {}, 256, 256, 2, {}};
    void *made;
    CHECK(cudaFree(0));
    CHECK(cuvidCreateDecoder(&made, &settings));
    return made;
}

CYCLE(forget_decoder) { make_decoder(); }
CYCLE(decoder) { CHECK(cuvidDestroyDecoder(make_decoder())); }
#endif

#ifdef WITH_NVIDIA_ENCODE
constexpr unsigned ENCODER_API = 11 | 1 << 24;
constexpr unsigned layout(unsigned version) { return 7u << 28 | version << 16 | ENCODER_API; }

struct SessionSettings {
    unsigned version = layout(1), is_cuda = 1;
    void *context = nullptr, *unused = nullptr;
    unsigned api = ENCODER_API, rest[381] = {};
};

struct EncoderFunctions {
    unsigned version = layout(2);
    void *before[27] = {};
    int (*destroy)(void *session) = nullptr;
    void *between = nullptr;
    int (*open)(SessionSettings *settings, void **session) = nullptr;
    void *rest[288] = {};
};

extern "C" int NvEncodeAPICreateInstance(EncoderFunctions *functions);

// Compute GPUs have no encoder, so this prints the status and does not check it.
CYCLE(encoder) {
    EncoderFunctions functions;
    SessionSettings settings;
    int (*get_context)(void **);
    void *session = nullptr;
    CHECK(cudaFree(0));
    CHECK(cudaGetDriverEntryPointByVersion("cuCtxGetCurrent", (void **)&get_context, 12000, 0));
    CHECK(get_context(&settings.context));
    CHECK(NvEncodeAPICreateInstance(&functions));
    std::printf("%d\n", functions.open(&settings, &session));
    if (session)
        functions.destroy(session);
}
#endif
