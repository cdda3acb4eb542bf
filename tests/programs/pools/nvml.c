/* An NVML with one device of 8 GiB. The file `device` has a process's ID and the bytes that it uses. */
#include <stdio.h>

enum { SUCCESS = 0, INSUFFICIENT_SIZE = 7 };
typedef unsigned long long Bytes;
typedef struct {
    unsigned version;
    Bytes total, reserved, free, used;
} Memory;
typedef struct {
    unsigned pid;
    Bytes used;
    unsigned gpu_instance, compute_instance;
} Process;

static const Bytes TOTAL = 8ULL << 30, OF_OTHERS = 1ULL << 30;

static Process read_process(void) {
    Process process = {0};
    FILE *file = fopen("device", "r");
    if (file && fscanf(file, "%u %llu", &process.pid, &process.used) != 2)
        process = (Process){0};
    if (file)
        fclose(file);
    return process;
}

int nvmlInit_v2(void) { return SUCCESS; }
int nvmlInitWithFlags(void) { return SUCCESS; }
int nvmlShutdown(void) { return SUCCESS; }
int nvmlDeviceGetCount_v2(unsigned *count) { return *count = 1, SUCCESS; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device) { return *device = device, index; }

int nvmlDeviceGetMemoryInfo_v2(__attribute__((unused)) void *device, Memory *memory) {
    Bytes used = OF_OTHERS + read_process().used;
    *memory = (Memory){.total = TOTAL, .free = TOTAL - used, .used = used};
    return SUCCESS;
}

/* Each answer is noted in the file `asked`, so that a program can wait to have been seen. */
int nvmlDeviceGetComputeRunningProcesses_v3(__attribute__((unused)) void *device, unsigned *count,
                                            Process *processes) {
    Process process = read_process();
    *count = 1;
    if (!processes)
        return INSUFFICIENT_SIZE;
    *processes = process;
    FILE *asked = fopen("asked", "a");
    fputc('.', asked);
    return fclose(asked);
}
