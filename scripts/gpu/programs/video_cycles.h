// The cycles of NVDEC and NVENC, which come with the driver. The toolkit has no headers for them, so
// these are FFmpeg's: see scripts/fetch-vendor-headers.
#pragma once
#include "cycle.h"

#ifdef WITH_NVCUVID
#include <cuda.h>
#include <ffnvcodec/dynlink_nvcuvid.h>

extern "C" tcuvidCreateDecoder cuvidCreateDecoder;
extern "C" tcuvidDestroyDecoder cuvidDestroyDecoder;

static CUvideodecoder make_decoder() {
    CUVIDDECODECREATEINFO wanted = {};
    wanted.CodecType = cudaVideoCodec_H264;
    wanted.ChromaFormat = cudaVideoChromaFormat_420;
    wanted.ulWidth = wanted.ulHeight = wanted.ulTargetWidth = wanted.ulTargetHeight = 256;
    wanted.ulMaxWidth = wanted.ulMaxHeight = 256;
    wanted.ulNumDecodeSurfaces = wanted.ulNumOutputSurfaces = 2;
    wanted.ulCreationFlags = cudaVideoCreate_PreferCUVID;
    CUvideodecoder made;
    CHECK(cudaFree(0));
    CHECK(cuvidCreateDecoder(&made, &wanted));
    return made;
}

CYCLE(forget_decoder) { make_decoder(); }
CYCLE(decoder) { CHECK(cuvidDestroyDecoder(make_decoder())); }
#endif

#ifdef WITH_NVIDIA_ENCODE
#include <cuda.h>
#include <ffnvcodec/nvEncodeAPI.h>

// Compute GPUs have no encoder, so this prints the status and does not check it.
CYCLE(encoder) {
    NV_ENCODE_API_FUNCTION_LIST functions = {NV_ENCODE_API_FUNCTION_LIST_VER};
    NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS wanted = {NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS_VER};
    decltype(cuCtxGetCurrent) *get_context;
    void *session = nullptr;
    CHECK(cudaFree(0));
    CHECK(cudaGetDriverEntryPointByVersion("cuCtxGetCurrent", (void **)&get_context, 12000, 0));
    CHECK(get_context((CUcontext *)&wanted.device));
    CHECK(NvEncodeAPICreateInstance(&functions));
    wanted.deviceType = NV_ENC_DEVICE_TYPE_CUDA;
    wanted.apiVersion = NVENCAPI_VERSION;
    std::printf("%d\n", functions.nvEncOpenEncodeSessionEx(&wanted, &session));
    if (session)
        functions.nvEncDestroyEncoder(session);
}
#endif
