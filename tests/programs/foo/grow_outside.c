/* Loses 40 MB in its own code, between calls that keep nothing. */
#include "require.h"
#include <string.h>

void foo_frees_everything(long call);

int main(void) {
    for (long call = 0; call < 2000; call++) {
        foo_frees_everything(call);
        REQUIRE(memset(malloc(20000), 1, 20000));
    }
    return 0;
}
