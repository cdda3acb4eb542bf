/* One of a chain of libraries: its function SELF calls NEXT, from code that is inlined. */
void NEXT(void);

static inline __attribute__((always_inline)) void pass_on(void) { NEXT(); }

void SELF(void) { pass_on(); }
