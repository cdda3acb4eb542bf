/* A stand-in for ROCTx. */
static __thread int depth;
static unsigned long ranges;

int roctxRangePushA(const char *name) { return name ? depth++ : -1; }
int roctxRangePop(void) { return --depth; }
unsigned long roctxRangeStartA(const char *name) { return name ? ++ranges : 0; }
void roctxRangeStop(unsigned long range) { (void)range; }
