/* A library whose one function, -DFUNCTION, loses 96 B on every call. */
#include "foo/foo.h"

int FUNCTION(void) {
    keep(96);
    return 0;
}
