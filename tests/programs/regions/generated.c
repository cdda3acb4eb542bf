/* Usage: generated SEED leaking|healthy. A server whose requests each take a route and then a model, in
 * nested regions. The seed chooses how many there are, which of them leak, and the rest of its habits.
 * It prints each region's name, count and leaked bytes. */
#include "require.h"
#include <cuda_runtime.h>
#include <gputrack.h>
#include <string.h>

enum { REQUESTS = 4000, MOST_ROUTES = 400, MOST_MODELS = 12, MOST_CACHED = 16 };

static struct region {
    char name[16];
    long count, leaked;
} request = {.name = "request"}, cached = {.name = "cached"}, routes[MOST_ROUTES], models[MOST_MODELS];

static void *kept[REQUESTS], *cache[MOST_CACHED];

static int one_of(int count, const int *choices) { return choices[rand() % count]; }

static void begin(struct region *region) {
    gputrack_begin(region->name);
    region->count++;
}

static void print(const struct region *regions, int count) {
    for (int i = 0; i < count; i++)
        printf("%s %ld %ld\n", regions[i].name, regions[i].count, regions[i].leaked);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 3);
    srand(atoi(argv[1]));
    int route_count = one_of(5, (int[]){1, 5, 20, 100, MOST_ROUTES});
    int model_count = one_of(3, (int[]){1, 3, MOST_MODELS});
    int one_in = one_of(3, (int[]){1, 10, 25}), cache_size = one_of(3, (int[]){0, 1, MOST_CACHED});
    int have_all_routes_leaks = rand() % 2, are_sizes_random = rand() % 2, tidies_up = rand() % 2;
    int leaks = strcmp(argv[2], "leaking") == 0, kept_count = 0;
    /* Names with numbers in them would be merged. */
    for (int i = 0; i < route_count; i++)
        sprintf(routes[i].name, "/route_%c%c", 'g' + i % 20, 'g' + i / 20);
    for (int i = 0; i < model_count; i++)
        sprintf(models[i].name, "model_%c", 'g' + i);

    for (int step = 0; step < REQUESTS; step++) {
        int route = rand() % route_count, is_cached = cache_size && step % 5 == 4;
        long size = are_sizes_random ? 500 + rand() % 1000 : 1000;
        struct region *chain[] = {&request, is_cached ? &cached : &routes[route],
                                  &models[rand() % model_count]};
        for (int depth = 0; depth < 3; depth++)
            begin(chain[depth]);
        void *buffer;
        OK(cudaMalloc(&buffer, size));
        OK(cudaDeviceSynchronize());
        if (is_cached) {
            void **slot = &cache[step / 5 % cache_size], *evicted = *slot;
            *slot = buffer;
            buffer = evicted;
        } else if (leaks && step % one_in == 0 && (have_all_routes_leaks || route % 2 == 0)) {
            kept[kept_count++] = buffer;
            buffer = NULL;
            for (int depth = 0; depth < 3; depth++)
                chain[depth]->leaked += size;
        }
        if (buffer)
            OK(cudaFree(buffer));
        for (int depth = 0; depth < 3; depth++)
            gputrack_end();
    }
    while (tidies_up && kept_count)
        OK(cudaFree(kept[--kept_count]));
    print(&request, 1);
    print(&cached, 1);
    print(routes, route_count);
    print(models, model_count);
    return 0;
}
