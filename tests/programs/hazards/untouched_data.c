/* A library with 128 MiB of data that nothing reads or writes, as vendors' kernels are. */
void foo_leak(void);

char untouched[128 << 20] = {1};

void step(void) { foo_leak(); }
