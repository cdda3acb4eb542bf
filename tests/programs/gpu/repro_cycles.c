/* Correct cycles on CUDA's runtime, its driver and its libraries, for `gputrack repro` to write again. */
#include "cycles.h"
#include <cublas_v2.h>
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <cufft.h>
#include <curand.h>

enum { MIB = 1 << 20 };
static void *memory;
static cudaStream_t stream;

CYCLE(runtime) {
    OK(cudaSetDevice(0));
    OK(cudaMalloc(&memory, MIB));
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
}

CYCLE(graph) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    OK(cudaMemsetAsync(memory, 0, MIB, stream));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&executable, graph, 0));
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaStreamSynchronize(stream));
    OK(cudaGraphExecDestroy(executable));
    OK(cudaGraphDestroy(graph));
}

CYCLE(texture) {
    struct cudaChannelFormatDesc format = {.x = 32, .f = cudaChannelFormatKindFloat};
    struct cudaResourceDesc resource = {.resType = cudaResourceTypeArray};
    struct cudaTextureDesc sampling = {.filterMode = cudaFilterModeLinear, .normalizedCoords = 1};
    cudaTextureObject_t texture;
    OK(cudaMallocArray(&resource.res.array.array, &format, 64, 64, 0));
    OK(cudaCreateTextureObject(&texture, &resource, &sampling, NULL));
    OK(cudaDestroyTextureObject(texture));
    OK(cudaFreeArray(resource.res.array.array));
}

CYCLE(mipmap) {
    struct cudaChannelFormatDesc format = {.x = 32, .f = cudaChannelFormatKindFloat};
    cudaMipmappedArray_t mipmap;
    cudaArray_t level;
    OK(cudaMallocMipmappedArray(&mipmap, &format, (struct cudaExtent){32, 16, 8}, 3, 0));
    OK(cudaGetMipmappedArrayLevel(&level, mipmap, 2));
    OK(cudaFreeMipmappedArray(mipmap));
}

CYCLE(pool) {
    struct cudaMemPoolProps properties = {.allocType = cudaMemAllocationTypePinned,
                                          .location.type = cudaMemLocationTypeDevice};
    static cudaMemPool_t pool;
    void *block;
    if (!pool)
        OK(cudaMemPoolCreate(&pool, &properties));
    OK(cudaMallocFromPoolAsync(&block, MIB, pool, stream));
    OK(cudaFreeAsync(block, stream));
    OK(cudaStreamSynchronize(stream));
}

CYCLE(copy) {
    void *pinned;
    cudaEvent_t copied;
    OK(cudaMallocHost(&pinned, 4096));
    OK(cudaEventCreateWithFlags(&copied, cudaEventDisableTiming));
    OK(cudaMemcpyAsync((char *)memory + 512, pinned, 4096, cudaMemcpyHostToDevice, stream));
    OK(cudaEventRecord(copied, stream));
    OK(cudaEventSynchronize(copied));
    OK(cudaEventDestroy(copied));
    OK(cudaFreeHost(pinned));
}

CYCLE(transform) {
    cufftHandle plan;
    OK(cufftPlanMany(&plan, 1, (int[]){1024}, NULL, 1, 1024, NULL, 1, 1024, CUFFT_C2C, 8));
    OK(cufftSetStream(plan, stream));
    OK(cufftExecC2C(plan, memory, memory, CUFFT_FORWARD));
    OK(cudaStreamSynchronize(stream));
    OK(cufftDestroy(plan));
}

CYCLE(multiply) {
    static cublasHandle_t blas;
    float alpha = 1.5f, beta = 0, *in = memory, *out = in + 64 * 64;
    if (!blas)
        OK(cublasCreate(&blas) || cublasSetStream(blas, stream));
    OK(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_T, 64, 64, 64, &alpha, in, 64, in, 64, &beta, out,
                   64));
    OK(cudaStreamSynchronize(stream));
}

CYCLE(draw) {
    static curandGenerator_t generator;
    if (!generator)
        OK(curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT));
    OK(curandGenerateNormal(generator, memory, 1024, -0.1f, 2));
    OK(cudaDeviceSynchronize());
}

CYCLE(driver) {
    CUdevice device;
    CUcontext context;
    OK(cuInit(0));
    OK(cuDeviceGet(&device, 0));
    OK(cuDevicePrimaryCtxRetain(&context, device));
    OK(cuCtxSetCurrent(context));
}

CYCLE(module) {
    CUmodule module;
    CUfunction function;
    OK(cuModuleLoadData(&module, ".version 7.0\n.target sm_75\n.address_size 64\n"
                                 ".visible .entry confidential() { ret; }\n"));
    OK(cuModuleGetFunction(&function, module, "confidential"));
    OK(cuLaunchKernel(function, 4, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL));
    OK(cuCtxSynchronize());
    OK(cuModuleUnload(module));
}

CYCLE(mapping) {
    CUmemLocation device = {.type = CU_MEM_LOCATION_TYPE_DEVICE};
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = device};
    CUmemAccessDesc access = {.location = device, .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle allocation;
    CUdeviceptr range;
    OK(cuMemAddressReserve(&range, 2 * MIB, 0, 0, 0));
    OK(cuMemCreate(&allocation, 2 * MIB, &properties, 0));
    OK(cuMemMap(range, 2 * MIB, 0, allocation, 0));
    OK(cuMemSetAccess(range, 2 * MIB, &access, 1));
    OK(cuMemUnmap(range, 2 * MIB));
    OK(cuMemRelease(allocation));
    OK(cuMemAddressFree(range, 2 * MIB));
}
