/* Usage: model copy|launch|idle MODELS STEPS
 *
 * Makes a model's layers, works with them for so many steps, and drops them without a call. */
#include "require.h"
#include <string.h>

int cudaMalloc(void **, size_t), cudaMemset(void *, int, size_t), cudaDeviceSynchronize(void);
int cudaEventCreate(void **), cudaEventRecord(void *, void *);
int cudaLaunchKernel(void *kernel, long, int, long, int, void **parameters, size_t, void *stream);

/* A step has 128 calls, which is a period that even sampling would fall in with. */
enum { LAYERS = 64, SIZE = 1 << 20 };

static struct layer {
    void *weights, *ready;
} *model[LAYERS];

/* As nvcc writes it. */
__attribute__((noinline)) static void relax(float *values) {
    OK(cudaLaunchKernel(relax, 1, 1, 1, 1, (void *[]){&values}, 0, NULL));
}

static void use(const char *how, struct layer *layer) {
    if (strcmp(how, "idle") == 0) {
        OK(cudaDeviceSynchronize() || cudaDeviceSynchronize());
        return;
    }
    if (strcmp(how, "launch") == 0)
        relax((float *)layer->weights + 16);
    else
        OK(cudaMemset(layer->weights, 0, SIZE));
    OK(cudaEventRecord(layer->ready, NULL));
}

int main(int argc, char **argv) {
    REQUIRE(argc == 4);
    for (int models = atoi(argv[2]); models > 0; models--) {
        for (int i = 0; i < LAYERS; i++) {
            REQUIRE(model[i] = malloc(sizeof *model[i]));
            OK(cudaMalloc(&model[i]->weights, SIZE) || cudaEventCreate(&model[i]->ready));
        }
        for (int steps = atoi(argv[3]); steps > 0; steps--)
            for (int i = 0; i < LAYERS; i++)
                use(argv[1], model[i]);
        for (int i = 0; i < LAYERS; i++) {
            memset(model[i], 0, sizeof *model[i]);
            free(model[i]);
        }
    }
    return 0;
}
