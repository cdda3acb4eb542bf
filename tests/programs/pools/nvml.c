/* An NVML whose devices have 8 GiB each. The file `device` has a process's ID and the bytes that it
 * uses on the last of them, and may have those of another process.
 *
 * There is one card, unless BUSY_NEIGHBOURS is defined. Then there are two, the second is divided
 * into two MIG instances, and the other two devices fill up at the same time. */
#include <stdint.h>
#include <stdio.h>

enum { SUCCESS = 0, NOT_FOUND = 6, INSUFFICIENT_SIZE = 7 };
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

typedef enum { FIRST_CARD, SECOND_CARD, FIRST_INSTANCE, SECOND_INSTANCE } Name;
typedef uintptr_t Device;
static const char *const UUIDS[] = {"GPU-aaaa-1", "GPU-bbbb-2", "MIG-cccc-3", "MIG-dddd-4"};
#ifdef BUSY_NEIGHBOURS
static const Device CARDS = 2, OWN = SECOND_INSTANCE;
#else
static const Device CARDS = 1, OWN = FIRST_CARD;
#endif
static const Bytes GIB = 1ULL << 30, TOTAL = 8 * GIB;

static Process other = {.pid = 1u << 30};

static Process read_process(void) {
    Process process = {0};
    FILE *file = fopen("device", "r");
    if (file && fscanf(file, "%u %llu %llu", &process.pid, &process.used, &other.used) < 2)
        process = (Process){0};
    if (file)
        fclose(file);
    return process;
}

int nvmlInit_v2(void) { return SUCCESS; }
int nvmlInitWithFlags(void) { return SUCCESS; }
int nvmlShutdown(void) { return SUCCESS; }
int nvmlDeviceGetCount_v2(unsigned *count) { return *count = CARDS, SUCCESS; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, Device *card) { return *card = index, SUCCESS; }

int nvmlDeviceGetUUID(Device device, char *uuid, unsigned room) {
    return snprintf(uuid, room, "%s", UUIDS[device]), SUCCESS;
}

int nvmlDeviceGetMaxMigDeviceCount(__attribute__((unused)) Device card, unsigned *count) {
    return *count = 7, SUCCESS;
}

int nvmlDeviceGetMigDeviceHandleByIndex(Device card, unsigned index, Device *instance) {
    *instance = FIRST_INSTANCE + index;
    return card == SECOND_CARD && index < 2 ? SUCCESS : NOT_FOUND;
}

int nvmlDeviceGetMemoryInfo_v2(Device device, Memory *memory) {
    Bytes own = read_process().used, used = GIB + (device == OWN || !own ? own : 6 * GIB);
    *memory = (Memory){.total = TOTAL, .free = TOTAL - used, .used = used};
    return SUCCESS;
}

/* Each reading is noted in the file `asked`, so that a program can wait to have been seen. */
int nvmlDeviceGetComputeRunningProcesses_v3(Device device, unsigned *count, Process *processes) {
    Process process = read_process();
    *count = device == OWN ? 2 : 0;
    if (!processes)
        return *count ? INSUFFICIENT_SIZE : SUCCESS;
    processes[0] = process, processes[1] = other;
    FILE *asked = fopen("asked", "a");
    fputc('.', asked);
    return fclose(asked);
}
