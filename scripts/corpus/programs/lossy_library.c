/* Stands in for a release of clFFT whose planning takes 1 MB of scratch space, and may lose it.
 * Only a library of a known family can be named as the owner of a leak. */
#include "require.h"
#include <string.h>

enum { SCRATCH_SIZE = 1000000 };

int clfftBakePlan(int loses_scratch) {
    char *scratch = malloc(SCRATCH_SIZE);
    REQUIRE(scratch);
    memset(scratch, 1, SCRATCH_SIZE);
    if (!loses_scratch)
        free(scratch);
    return 0;
}
