/* Usage: bounded POLICY STEPS SEED. Keeps 1 MiB buffers: 32 at most, or ever more with `lagging`. */
#include "require.h"
#include <cuda_runtime.h>
#include <string.h>

enum { CAPACITY = 32, MIB = 1 << 20 };

static struct entry {
    void *buffer;
    long key, score;
} entries[1 << 16];
static int first, count;

static struct entry *find(long key) {
    for (int at = 0; at < count; at++)
        if (entries[at].key == key) return &entries[at];
    return NULL;
}

static struct entry *weakest(void) {
    struct entry *found = entries;
    for (int at = 0; at < count; at++)
        if (entries[at].score < found->score) found = &entries[at];
    return found;
}

/* The place for a new entry, or none if it is not worth one. */
static struct entry *make_room(const char *policy, long step, long score) {
    if (count < CAPACITY) return &entries[count++];
    struct entry *victim = strcmp(policy, "sample") == 0 ? &entries[rand() % step] : weakest();
    if (victim >= entries + CAPACITY || (strcmp(policy, "best") == 0 && score < victim->score))
        return NULL;
    OK(cudaFree(victim->buffer));
    return victim;
}

int main(int argc, char **argv) {
    REQUIRE(argc == 4);
    const char *policy = argv[1];
    int has_keys = strcmp(policy, "frequent") == 0;
    srand(atoi(argv[3]));
    for (long step = 1; step <= atol(argv[2]); step++) {
        OK(cudaDeviceSynchronize());
        if (strcmp(policy, "lagging") == 0) {
            OK(cudaMalloc(&entries[count++].buffer, MIB));
            if (step % 10 != 1) OK(cudaFree(entries[first++].buffer));
            continue;
        }
        /* A few keys are popular, and most are rare. */
        long key = has_keys ? rand() % (2 << rand() % 16) : step, score = has_keys ? 1 : rand();
        struct entry *entry = find(key);
        if (entry) {
            entry->score++;
        } else if ((entry = make_room(policy, step, score))) {
            *entry = (struct entry){.key = key, .score = score};
            OK(cudaMalloc(&entry->buffer, MIB));
        }
    }
}
