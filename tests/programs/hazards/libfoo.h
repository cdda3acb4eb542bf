/* The API of libfoo.c, which stands in for a GPU library in the hazard tests. */
#pragma once
#ifdef __cplusplus
extern "C" {
#endif

/* Keeps 24 B, and leaves errno alone. */
void foo_leak(void);
/* Keeps 40 B before the callback, and 8 B after it. */
void foo_call_back(void (*callback)(void));
/* Allocates nothing. */
void foo_only_call_back(void (*callback)(void));
/* Makes this many allocations, and keeps none. */
void foo_churn(long allocations);
/* Hands out a block, which is the caller's to free. */
void *foo_give(unsigned long size);
/* Asks the loader for a symbol that is not there. */
void foo_probe(void);

#ifdef __cplusplus
}
#endif
