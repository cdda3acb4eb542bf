/* A stand-in for a profiler that NVTX loads, or that is linked in. */
#include <stdio.h>

enum { CALLBACKS = 1, CORE = 1, PUSH = 9 };

struct callbacks {
    size_t size;
    int (*function_table)(int module, int (****table)(const char *), unsigned *length);
};

static int push(const char *name) { return name && puts("the profiler sees a range") < 0; }

int InitializeInjectionNvtx2(const void *export_table(unsigned)) {
    puts("the profiler has its seat");
    const struct callbacks *callbacks = export_table(CALLBACKS);
    int (***table)(const char *);
    unsigned length;
    return callbacks->function_table(CORE, &table, &length) && (*table[PUSH] = push);
}

int (*InitializeInjectionNvtx2_fnptr)(const void *(unsigned)) = InitializeInjectionNvtx2;
